"""Several problems on targets that really run."""

import signal
import subprocess

import pytest

import autotune
from tests.tuning.shapes import dispatcher

PROGRAM = """
[parameters]
k = [1, 4, 8, 9, 16]
[baseline]
k = 1
[[problems]]
input = ["4", "16"]
[search]
max_configs = 1
[command]
build = ["./build", "{k}"]
program = ["./app", "{input}"]
flags = ["{k}"]
files = { "in.dat" = "{input}.dat" }
time = { pattern = 'took (\\S+)' }
[[command.expect]]
pattern = 'answer (\\d+)'
"""


@pytest.fixture
def program(project):
    """k = 8 is the best for both together, but is wrong on one. The next best is k = 4."""
    project.script('echo "$1" >> "$HERE/builds.log"; echo "$1" > built', "build")
    project.script("""
        n=$(cat in.dat); k=$(cat built); answer=$n; sleep 0.02
        [ -e "$HERE/hold" ] && [ $k = 9 ] && touch "$HERE/held" && sleep 600
        [ $k$n = 816 ] && answer=0
        [ -e "$HERE/broken" ] && [ $k$n = 416 ] && answer=0
        case $k in 8) t=1;; 4) t=2;; $n) t=1;; *) t=9;; esac
        echo "took $t answer $answer"
    """)
    for n in (4, 16):
        project.write(f"{n}.dat", str(n))
    project.write("study.toml", PROGRAM)
    return project


def test_a_program_gets_one_command_line_for_all_its_inputs(program):
    assert "the baseline passes on 2" in program.autotune("check", "study.toml").stdout
    (program.path / "builds.log").unlink()
    result = autotune.run("study.toml")
    assert result.export() == "4\n"
    assert sorted(map(int, program.lines("builds.log"))) == [1, 4, 8, 9, 16]
    trials = program.json("trials", "study.toml")
    assert {t["status"] for t in trials if t["config"] == {"k": 8}} == {"wrong"}
    assert {t["problem"]["input"] for t in trials} == {"4", "16"}

    program.write("broken", "")
    failed = program.json("verify", "study.toml", status=1)
    assert [one["passed"] for one in failed["problems"]] == [True, False]
    assert "was wrong" in program.autotune("export", "study.toml", status=1).stderr


def test_a_build_that_reads_a_problems_file_is_made_for_each(program):
    program.script('echo "$1" >> "$HERE/builds.log"; echo "$1" > built; cat in.dat', "build")
    autotune.run("study.toml", trials=1, confirm=False)
    assert program.lines("builds.log") == ["1", "1"]


def test_a_killed_run_keeps_its_trials(program):
    program.write("hold", "")
    run = program.start("run", "study.toml", "--strategy", "exhaustive")
    program.wait_for((program.path / "held").exists)
    run.send_signal(signal.SIGKILL)
    run.communicate()
    (program.path / "hold").unlink()
    before = autotune.open_result("study.toml").to_dict()
    assert (before["state"], before["counts"]["ok"] >= 4) == ("killed", True)
    assert autotune.run("study.toml", time="60s").config == {"k": 4}


KERNEL = """
__kernel void twice(__global float *out, __global const float *in, const int n) {
    const int first = get_global_id(0) * ITEMS;
    // With 4 items it leaves out the end, unless 4 divides the size.
    for (int i = first; i < first + ITEMS && i < (ITEMS == 4 ? n / 4 * 4 : n); i++) {
        volatile float x = in[i];
        for (int wait = 0; wait < (ITEMS == 4 ? 0 : 300 / ITEMS); wait++) x = x * 1;
        out[i] = 2 * x;
    }
}
"""
KERNEL_STUDY = """
[parameters]
ITEMS = [1, 2, 4]
[baseline]
ITEMS = 1
[[problems]]
n = [4096, 16384, 1000000000000]
[opencl]
source = "twice.cl"
reference = "baseline"
[opencl.buffers]
out = { dtype = "float32", shape = ["n"], role = "output" }
values = { dtype = "float32", shape = ["n"] }
[[opencl.launches]]
kernel = "twice"
global = ["ceil(n / ITEMS / 64) * 64"]
local = [64]
args = ["out", "values", "int(n)"]
"""


def test_a_kernel_that_is_wrong_only_between_the_sizes_is_not_dispatched(project):
    project.write("twice.cl", KERNEL)
    project.write("study.toml", KERNEL_STUDY)
    result = autotune.run("study.toml", device="cpu")
    assert any(text.startswith("Left out n=1000000000000: ") for text in result.warnings)
    assert {"ITEMS": 4} not in result.to_dict()["configs"]
    assert result.trials().query("ITEMS == 4")["reason"].str.contains("n=8193").all()
    result.export("dispatch.h", format="dispatch-c")
    project.write(
        "a.c", '#include "dispatch.h"\nint main() { return autotune_choose(5000)->ITEMS; }'
    )
    subprocess.run(["cc", "a.c"], check=True)
    assert subprocess.run(["./a.out"]).returncode == dispatcher(result)(n=5000)["ITEMS"]
