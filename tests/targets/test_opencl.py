import numpy as np
import pytest

import autotune
from autotune.errors import RunError, StudyError
from autotune.model import Config
from autotune.targets.device.building.text import file_scope_names, may_use
from tests.targets.device.faulty import evaluator_of, measure, next_finished

KERNEL = """
typedef struct { float by; } step_t;
enum { ONE = 1 };
__constant float bias[] = {0.0f};
#define APPLY(v) add(v, step)
float add(float v, step_t step) { return v + step.by + bias[0]; }

__kernel void shift(__global float *x, const float by, __local float *unused) {
    const step_t step = {by * ONE};
#if FAST
    x[get_global_id(0)] = APPLY(x[get_global_id(0)]) + ERROR;
#endif
}
"""
STUDY = """
[parameters]
ERROR = [0, 1]
FAST = [true]
[baseline]
ERROR = 0
FAST = true
[problem]
n = 64
[opencl]
source = "shift.cl"
reference = "reference.py:shifted"
[opencl.buffers]
x = { dtype = "float32", shape = "n", role = "inout" }
[[opencl.launches]]
kernel = "shift"
global = "n"
local = 16
args = ["x", "float32(2)", "local(64)"]
"""


@pytest.fixture
def shift(project):
    project.write("shift.cl", KERNEL)
    project.write("reference.py", "def shifted(x):\n    x += 2\n    return {'x': x}")
    project.write("study.toml", STUDY)
    return project


def test_the_baseline_can_be_the_reference(shift):
    shift.edit("study.toml", "reference.py:shifted", "baseline")
    counts = autotune.run("study.toml", device="cpu", confirm=False).to_dict()["counts"]
    assert counts == {"ok": 1, "wrong": 1}


@pytest.mark.parametrize(
    ("file", "old", "new", "error", "message"),
    [
        ("study.toml", "n = 64", "n = 1_000_000_000_000", StudyError, "x.shape: needs 4,000,"),
        ("shift.cl", "float v, step_t", "float FAST, step_t", RunError, "share its name"),
        ("reference.py", ": x}", ": x[1:]}", StudyError, r"shape \(63,\)"),
        ("reference.py", "shifted(x)", "shifted(x, m)", StudyError, "unknown `m`"),
        ("reference.py", "x += 2", "1 / 0", RunError, r"ZeroDivisionError.*line 2"),
        ("reference.py", "x += 2", "x += 3", RunError, r"the baseline .* wrong: x\[0\]"),
    ],
)
def test_a_study_that_does_not_fit_its_kernel_stops_at_once(shift, file, old, new, error, message):
    shift.edit(file, old, new)
    with pytest.raises(error, match=message):
        autotune.run("study.toml", device="cpu")
    assert autotune.open_result("study.toml").verdict == "none"


def test_without_a_driver_the_message_says_what_to_install(shift):
    nothing = {
        "OCL_ICD_VENDORS": str(shift.write("none.icd", "libnone.so")),
        "OCL_ICD_FILENAMES": "",
    }
    message = shift.autotune("run", "study.toml", env=nothing, status=2).stderr
    assert "pyopencl[pocl]" in message
    assert "none.icd names a driver that cannot be loaded: libnone.so" in message


def test_inputs_and_results_can_come_from_files(shift):
    np.save("x.npy", np.array([np.nan, np.inf, *range(62)]))
    np.savez("y.npz", x=np.load("x.npy") + 2)
    shift.edit("study.toml", '"inout"', '"inout", fill = "x.npy"')
    shift.edit("study.toml", "reference.py:shifted", "y.npz")
    with evaluator_of("study.toml") as evaluator:
        outcomes = [measure(evaluator, ERROR=e, FAST=True) for e in (0, 1)]
    assert [o.reason for o in outcomes] == [
        None,
        "x[2] = 3.0000, expected 2.0000 (62 of 64 differ)",
    ]


def test_a_build_has_a_deadline_of_its_own(shift):
    doubling = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(60))
    shift.edit("shift.cl", "typedef", f"#define M0\n{doubling}#if ERROR\nM60\n#endif\ntypedef")
    shift.edit("study.toml", "[opencl]", '[search]\nbuild_timeout = "1s"\n[opencl]')
    with evaluator_of("study.toml", jobs=1) as evaluator:
        evaluator.submit([Config({"ERROR": 1, "FAST": True})], 0)
        outcome = shift.wait_for(lambda: next_finished(evaluator)).outcome
    assert (outcome.status, outcome.reason) == ("timeout", "the build was stopped after 1 s")


def test_what_a_source_declares_and_uses():
    assert file_scope_names(KERNEL) == {"step_t", "ONE", "bias", "add", "shift"}
    assert [may_use(f"#pragma unroll {n}", "unroll") for n in (4, "unroll")] == [False, True]
    assert not may_use("// WG\nint x;", "WG")
    assert may_use("#define CAT(a, b) a##b\nint x = CAT(TILE_, X);", "TILE_X")
