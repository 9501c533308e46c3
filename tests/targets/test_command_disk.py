"""A full disk stops the run, and is never held against a configuration."""

import resource
import shutil
import subprocess
import sys

import pytest

from autotune.errors import RunError
from autotune.targets.reads import why_unavailable
from tests.targets.programs import Bench

APP = 'program = ["./app"]\nflags = ["{k}"]\nexpect = [{}]\n'
FILL = "head -c 2000000 /dev/zero"


@pytest.fixture
def small_disk(project):
    """A folder on a disk of 1 MiB. It is mounted for one process only, and reached through that."""
    (folder := project.path / "small").mkdir()
    if not shutil.which("unshare"):
        pytest.skip("this needs Linux")
    script = 'mount -t tmpfs -o size=1m,nr_inodes=200 none "$0" && echo ready && read line'
    words = ["unshare", "-rm", "sh", "-c", script, folder]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("a disk cannot be mounted here")
        yield type(folder)(f"/proc/{holder.pid}/root{folder}")


@pytest.mark.parametrize(
    "script",
    [
        f"{FILL}; true",
        f"{FILL} >&2; true",
        f"{FILL} > out 2>&-; true",
        f"{FILL} > scratch || rm scratch",
        "exec 2>&-; for i in $(seq 300); do true > $i; done; true",
        *[f"{FILL} > scratch 2>&-; wc -c < scratch; rm scratch"] * (not why_unavailable()),
    ],
)
def test_a_run_that_fills_the_disk_is_neither_recorded_nor_judged(project, small_disk, script):
    project.script(script)
    bench = Bench(project, APP, small_disk)
    with pytest.raises(RunError, match=f"{project.path}.*TMPDIR"):
        bench.measure()
    assert not bench.backend._expectations.knows(0)


@pytest.mark.parametrize(
    "line", ['build = ["./fill"]', 'reference = ["./fill"]', 'files = { in = "large" }']
)
def test_a_build_a_reference_or_an_input_that_does_not_fit_stops_the_run(project, small_disk, line):
    project.script("true")
    project.script(f"{FILL} > product || (rm product; false)", name="fill")
    project.write("large/data", "x" * 2_000_000)
    with pytest.raises(RunError, match="TMPDIR"):
        Bench(project, APP + line, small_disk).measure()


def test_what_fits_on_a_small_disk_is_judged_as_usual(project, small_disk):
    project.script("seq 1000; echo $(($1 == 1)); exit $(($1 == 2))")
    bench = Bench(project, APP, small_disk)
    assert [bench.measure(k).status for k in range(4)] == ["ok", "wrong", "crashed", "ok"]


def test_a_programs_complaint_about_a_quota_is_believed(project):
    project.script('[ $1 = 0 ] || { echo "write: Disk quota exceeded" >&2; exit 1; }')
    bench = Bench(project, APP)
    assert bench.measure(0).status == "ok"
    with pytest.raises(RunError, match="write: Disk quota exceeded"):
        bench.measure(1)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems stop at another size")
def test_output_that_ends_at_the_limit_on_file_size_is_not_recorded(project):
    project.script(f"{FILL} 2>&-; true")
    bench, before = Bench(project, APP), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, before[1]))
    try:
        with pytest.raises(RunError, match="ulimit -f"):
            bench.measure()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
