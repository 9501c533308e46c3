"""A program's peak memory is its own, and the way that it is started changes nothing else."""

import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autotune.model import Status
from autotune.targets.command.process import Program, Streams, run_program
from tests.targets.programs import Bench, spares_children

MIB = 2**20
HOG = """
    #include <stdlib.h>
    #include <string.h>
    int main(int count, char **words) {
        size_t size = (size_t)atoi(words[1]) << 20;
        return !memset(malloc(size + 1), 1, size);
    }
"""


def output_of(folder, argv, environment):
    streams = Streams(folder / "stdout", folder / "stderr")
    with spares_children:
        run_program(Program(argv, folder, environment, streams, 60, MIB), lambda: None)
    return streams.stdout.read_bytes()


@pytest.mark.parametrize("command", ['"./hog", "{k}"', '"sh", "-c", "$HERE/hog {k}; :"'])
def test_peak_memory_is_the_programs_own_whether_or_not_it_is_watched(project, command):
    subprocess.run(["cc", project.write("hog.c", HOG), "-o", "hog"], check=True)
    bench = Bench(project, f"program = [{command}]")
    for k in (0, 4, 9):
        # Another input's first run is watched, and its second is not.
        samples = bench.measure(k, input=1, min_runs=2, max_runs=2).samples
        assert [k < s.measurements["peak_memory_bytes"] / MIB < k + 3 for s in samples] == [1, 1]


def test_the_shell_that_starts_a_program_is_not_among_its_files(project):
    read = Bench(project, 'program = ["true", "{k}"]').measure(input=1).read
    assert any(path.endswith("/true") for path in read)
    assert os.path.realpath("/bin/sh") not in read


TEXT = st.text("a=$'\"\\ \n*;{}é-", max_size=6)
NAMES = st.sampled_from(["PLAIN", "LD_NOTE", "a.b", "BASH_FUNC_f%%", "x-y"])


@settings(max_examples=20)
@given(st.lists(TEXT, max_size=3), st.dictionaries(NAMES, TEXT))
def test_words_and_variables_reach_the_program_unchanged(tmp_path_factory, words, variables):
    folder = tmp_path_factory.mktemp("it's a folder")
    printed = output_of(folder, ["printf", "%s\\0", "first", *words], variables)
    assert printed.decode().split("\0")[1:-1] == words
    entries = output_of(folder, ["env", "-0"], variables).decode().split("\0")
    assert {f"{name}={text}" for name, text in variables.items()} <= set(entries)


def test_the_program_leads_its_group_and_inherits_no_ignored_signal_or_descriptor(tmp_path):
    script = "import os; print(os.getpgid(0) == os.getpid(), os.listdir('/proc/self/fd'))"
    assert (
        output_of(tmp_path, [sys.executable, "-Sc", script], {}) == b"True ['0', '1', '2', '3']\n"
    )
    ignored = ["grep", "SigIgn", "/proc/self/status"]
    assert output_of(tmp_path, ignored, {}) == subprocess.check_output(ignored)


def test_a_program_that_cannot_start_is_told_from_one_that_exits_with_127(project):
    project.write("app", "#!/no/such/interpreter\n", executable=True)
    assert Bench(project, 'program = ["./app"]').measure().status is Status.LAUNCH_FAILED
    assert Bench(project, 'program = ["sh", "-c", "exit 127"]').measure().status is Status.CRASHED
