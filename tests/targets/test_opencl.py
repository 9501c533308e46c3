import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest

import autotune
from autotune.api import setup
from autotune.api.loading import load_study
from autotune.api.options import Options
from autotune.errors import RunError, StudyError
from autotune.formats.c_types import C_TYPES
from autotune.model import Config, Request
from autotune.targets.device.text import file_scope_names, may_use
from autotune.tuning.progress import Silent
from autotune.workers.evaluator import Ready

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


@contextmanager
def evaluator_of(study, **options):
    with setup.set_up(load_study(study), Options(device="cpu", **options), Silent()) as ready:
        yield ready.evaluator


def measure(evaluator, **config):
    (outcome,) = evaluator.measure(Request(Config(config)))
    return outcome


def next_finished(evaluator):
    while isinstance(event := evaluator.poll(1.0), Ready):
        evaluator.start(Request(event.config))
    return event


def test_a_winner_passes_fifty_fresh_launches_in_more_than_one_process(shift):
    result = autotune.run("study.toml", device="cpu")
    assert (result.verdict, result.to_dict()["counts"]) == ("baseline", {"ok": 1, "wrong": 1})
    assert result.export() == "-DERROR=0 -DFAST=1\n"
    assert "#define FAST 1\n" in result.export(format="header")
    with closing(sqlite3.connect("study.sqlite")) as database:
        query = "SELECT count(*), count(DISTINCT worker) FROM samples WHERE stage = 'confirm'"
        launches, workers = database.execute(query).fetchone()
    assert launches >= 50
    assert workers > 1


def test_the_baseline_can_be_the_reference(shift):
    shift.edit("study.toml", "reference.py:shifted", "baseline")
    counts = autotune.run("study.toml", device="cpu", confirm=False).to_dict()["counts"]
    assert counts == {"ok": 1, "wrong": 1}


@pytest.mark.parametrize(
    ("file", "old", "new", "error", "message"),
    [
        ("study.toml", ', "local(64)"', "", StudyError, "takes 3 arguments"),
        ("study.toml", "float32(2)", "int32(2)", StudyError, r"`float by`.*pass float32"),
        ("study.toml", '"float32", shape', '"float64", shape', StudyError, "holds float64"),
        ("study.toml", 'kernel = "shift"', 'kernel = "shif"', StudyError, "did you mean `shift`"),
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
    assert "pyopencl[pocl]" in shift.autotune("run", "study.toml", env=nothing, status=2).stderr


def test_every_type_is_compared_on_the_device(project):
    names = list(C_TYPES)
    arguments = [
        f"__global {C_TYPES[t]} *out_{t}, __global const {C_TYPES[t]} *in_{t}" for t in names
    ]
    copies = [
        f"vstore_half(vload_half(i, in_{t}) + (which == {n} && i == 2), i, out_{t});"
        if t == "float16"
        else f"out_{t}[i] = in_{t}[i] + ({C_TYPES[t]})(which == {n} && i == 2);"
        for n, t in enumerate(names)
    ]
    body = "const int i = get_global_id(0);" + "".join(copies)
    project.write("copy.cl", f"__kernel void copy(int which, {', '.join(arguments)}) {{ {body} }}")
    project.write(
        "r.py",
        "def same(**given):\n    return {'out' + n[2:]: given[n] for n in given if n[0] == 'i'}",
    )
    buffers = "".join(
        f'in_{t} = {{ dtype = "{t}", shape = 5 }}\n'
        f'out_{t} = {{ dtype = "{t}", shape = 5, role = "output" }}\n'
        for t in names
    )
    args = ["int32(bad)", *(f"{way}_{t}" for t in names for way in ("out", "in"))]
    study = project.write(
        "study.toml",
        f'[parameters]\nbad = [-1]\n[opencl]\nsource = "copy.cl"\nreference = "r.py:same"\n'
        f"[opencl.buffers]\n{buffers}[[opencl.launches]]\n"
        f'kernel = "copy"\nglobal = 5\nargs = {args}',
    )
    with evaluator_of(study) as evaluator:
        reasons = [measure(evaluator, bad=n).reason for n in range(-1, len(names))]
    assert reasons[0] is None
    assert [reason.partition(" =")[0] for reason in reasons[1:]] == [f"out_{t}[2]" for t in names]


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


def test_builders_share_builds_and_a_bad_member_spoils_only_itself(shift, monkeypatch):
    """PoCL is passed off as a GPU, since only there are binaries handed between processes."""
    choose = setup.choose_all
    monkeypatch.setattr(setup, "choose_all", lambda *a: [replace(choose(*a)[0], type="gpu")])
    with evaluator_of("study.toml", jobs=1) as evaluator:
        statuses = {}
        for batch in (["0", "1", "0.0f"], ["nonsense", "-0"]):
            evaluator.submit([Config({"ERROR": e, "FAST": True}) for e in batch], 0)
            while not statuses.keys() >= set(batch):
                if finished := next_finished(evaluator):
                    statuses[finished.config["ERROR"]] = finished.outcome.status
        shared = list(evaluator._builds._assignment.work.glob("*.shared.program"))
    assert statuses == {
        "0": "ok",
        "1": "wrong",
        "0.0f": "ok",
        "nonsense": "build_failed",
        "-0": "ok",
    }
    assert len(shared) == 3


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
