"""A temporary folder that is mounted noexec."""

import subprocess

import pytest

from autotune.errors import RunError
from autotune.model import Status
from autotune.targets.host import noexec_advice
from tests.targets.programs import Bench


@pytest.fixture
def noexec(project):
    folder = project.path / "noexec"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "noexec", "tmpfs", folder]).returncode:
        pytest.skip("this user may not mount a file system")
    (folder / "work").mkdir()
    project.script("exit 0")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize(
    "table",
    [
        'build = ["cp", "app", "built"]\nprogram = ["./built"]',
        'files = { copy = "app" }\nprogram = ["sh", "-c", "./copy"]',
        'files = { copy = "app" }\nsetup = ["./copy"]\nprogram = ["true"]',
        'files = { copy = "app" }\nprogram = ["true"]\nexpect = [{ compare = ["./copy"] }]',
        'files = { copy = "app" }\nprogram = ["true"]\nservice = { start = ["./copy", "{port}"] }',
        # The loader only warns, and the program succeeds without the library.
        'build = ["cc", "-shared", "-xc", "/dev/null", "-o", "l.so"]\n'
        'program = ["env", "LD_PRELOAD=./l.so", "true"]',
    ],
    ids=["built", "copied", "setup", "compare", "service", "library"],
)
def test_the_folder_is_named_and_no_configuration_is_blamed(project, noexec, table):
    with pytest.raises(RunError, match=f"{noexec} is mounted noexec.*Set TMPDIR"):
        Bench(project, table, work=noexec / "work").measure()


def test_programs_that_lie_elsewhere_work_and_fail_as_usual(project, noexec):
    table = 'program = ["sh", "-c", "echo /secret: Permission denied >&2; exit {k}"]'
    bench = Bench(project, table, work=noexec / "work")
    assert [bench.measure(k).status for k in (0, 1)] == [Status.OK, Status.CRASHED]


def test_a_drivers_cache_there_is_explained(project, noexec):
    def log(folder):
        (folder / "k.so").touch()
        return f"dlopen failed with '{folder}/k.so: failed to map segment from shared object'."

    assert noexec_advice(log(noexec / "work")).startswith(f"{noexec} is mounted noexec")
    assert noexec_advice(log(project.path)) == ""
