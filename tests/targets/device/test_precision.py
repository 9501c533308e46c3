"""A parameter may choose a buffer's type. All types are then held to one tolerance."""

import ml_dtypes
import numpy as np
import pytest

from autotune.errors import StudyError
from autotune.study.fingerprint import study_parts
from autotune.targets.device.buffers.guarded import marker
from autotune.targets.device.buffers.precision import rounded
from autotune.targets.device.checking.mixed_precision import on_device
from autotune.targets.device.checking.tolerance import Tolerance

# The width of a number is an argument, so that all these tests share one build.
SOURCE = """
float load(global const uchar *from, int i, int kind) {
    if (kind == 0) return ((global const float *)from)[i];
    if (kind == 1) return vload_half(i, (global const half *)from);
    return as_float((uint)((global const ushort *)from)[i] << 16);
}
void store(global uchar *to, int i, int kind, float value) {
    if (kind == 0) ((global float *)to)[i] = value;
    if (kind == 1) vstore_half(value, i, (global half *)to);
    if (kind == 2) ((global ushort *)to)[i] = (as_uint(value) + 0x8000) >> 16;
}
kernel void k(global uchar *y, global const uchar *x, int n, int kind, int fault) {
    for (int i = 0; i < n - (fault == 1); i++)
        store(y, i, kind, load(x, i, kind) * (fault == 2 && i == 7 ? 3.3f : 3));
}
"""
TYPES = ["float", "half", "bfloat16"]


@pytest.fixture
def start(project, worker_for):
    def worker(more="", dtype="{T}", x="", reference="f.py:right", types=TYPES, based=True):
        project.write("k.cl", SOURCE)
        project.write("f.py", "def right(x): return {'y': 3 * x.astype('float64')}")
        kind = "(T == 'half') + 2 * (T == 'bfloat16')"
        baseline = f'baseline = {{ T = "{types[0]}", F = 0 }}' if based else ""
        return worker_for(f"""
            parameters = {{ T = {types}, F = [0, 1, 2] }}
            {baseline}
            [opencl]
            source = "k.cl"
            reference = "{reference}"
            cache = "warm"
            buffers.x = {{ dtype = "{dtype}", shape = 101 {x} }}
            buffers.y = {{ dtype = "{dtype}", shape = 101, role = "output" }}
            launches = [{{ kernel = "k", global = 1, args = ["y", "x", 101, "{kind}", "F"] }}]
            {more}
        """)

    return worker


def holds_the_line(worker, type):
    outcome = worker.first({"T": type, "F": 0})
    assert (outcome.status, outcome.reason) == ("ok", None)
    assert not any("trusted" in warning for warning in outcome.warnings)
    assert "(1 of 101 differ); it was never written" in worker.measure({"T": type, "F": 1}).reason
    assert worker.measure({"T": type, "F": 2}).reason.startswith("y[7] = ")


def test_a_lower_precision_earns_no_looser_tolerance(start):
    worker = start()
    [warning] = worker.first({"T": "float", "F": 0}).warnings
    assert "which float16 and bfloat16 will hardly meet" in warning
    for type in TYPES[1:]:
        outcome = worker.measure({"T": type, "F": 0})
        assert outcome.status == "wrong"
        assert "set `rtol` to the error that you accept" in outcome.reason


@pytest.mark.parametrize("reference", ["f.py:right", "baseline"])
def test_a_stated_tolerance_admits_the_types_that_meet_it(start, reference):
    worker = start("rtol = 2e-3", reference=reference)
    holds_the_line(worker, "float")
    holds_the_line(worker, "half")
    assert worker.measure({"T": "bfloat16", "F": 0}).status == "wrong"
    holds_the_line(start("rtol = 2e-2", reference=reference), "bfloat16")


@pytest.mark.parametrize("order", [TYPES[:2], TYPES[1::-1]])
def test_a_lower_precision_that_runs_first_does_not_set_the_tolerance(start, project, order):
    np.save(project.path / "x.npy", np.r_[np.linspace(1, 2, 71), np.linspace(1e-9, 2e-9, 30)])
    worker = start("rtol = 2e-2", x=', fill = "x.npy"', based=False)
    statuses = {type: worker.first({"T": type, "F": 0}).status for type in order}
    assert statuses == {"float": "ok", "half": "wrong"}  # As halves, the small values are 0.


def test_old_trials_are_outdated_if_other_types_change_the_default_tolerance(start):
    def parts(*more, **study):
        own = start(*more, **study).assignment
        return study_parts(own.target.table, {}, own.folder, {}, {})

    half = ["half"]
    assert parts(types=half, based=False) != parts(types=[*half, "float"], based=False)
    assert parts(types=half) != parts(types=["float", *half])
    assert parts(types=half) == parts(types=[*half, "float"])
    assert parts("rtol = 0.01", types=half) == parts("rtol = 0.01", types=["float", *half])


def test_a_tolerance_that_passes_a_wrong_result_is_pointed_out(start):
    [warning] = start("rtol = 0.5").first({"T": "half", "F": 0}).warnings
    assert "is too large for these values" in warning


@pytest.mark.parametrize("type", TYPES[1:])
def test_a_fixed_narrow_type_has_its_own_default_tolerance(start, type):
    holds_the_line(start(dtype=type, types=[type]), type)


def test_bfloat16_is_read_from_a_file(start, project):
    np.save(project.path / "x.npy", np.linspace(1, 2, 101).astype(ml_dtypes.bfloat16))
    holds_the_line(start(dtype="bfloat16", x=', fill = "x.npy"', types=TYPES[2:]), "bfloat16")


def test_a_type_that_cannot_hold_the_input_fails_alone(start, project):
    np.save(project.path / "x.npy", np.linspace(1, 1e5, 101))
    worker = start("rtol = 2e-2", x=', fill = "x.npy"')
    outcome = worker.measure({"T": "half", "F": 0})
    assert outcome.status == "launch_failed"
    assert "float16 cannot hold x[66] = " in outcome.reason
    assert worker.measure({"T": "bfloat16", "F": 0}).status == "ok"


@pytest.mark.parametrize(("dtype", "least"), [(np.uint16, 1000), (ml_dtypes.bfloat16, 126)])
def test_the_guards_of_two_buffers_seldom_hold_the_same(dtype, least):
    """If they do, a copy that runs past the end of both is not seen."""
    markers = np.concatenate([marker(np.dtype(dtype), f"x{n**3}") for n in range(10_000)])
    assert len(set(markers)) >= least
    with np.errstate(invalid="ignore"):
        assert dtype is np.uint16 or np.isnan(markers.view(dtype)).all()


def test_the_choices_must_hold_the_same_count_of_numbers(start):
    with pytest.raises(StudyError, match="`float` and `float4` do not hold the same count"):
        start(types=["float", "float4"]).first({"T": "float", "F": 0})


@pytest.mark.parametrize(("scalar", "rtol"), [("float16", 5e-3), ("bfloat16", 4e-2)])
def test_comparing_with_a_rounded_reference_passes_nothing_more(scalar, rtol):
    rng = np.random.default_rng(0)
    expected, tolerance = rng.uniform(1, 100, 20_000), Tolerance(rtol, rtol)
    got = rounded(expected * (1 + rng.uniform(-2, 2, expected.size) * rtol), scalar)
    narrowed = on_device(expected, scalar, tolerance)
    passed = ~narrowed.exceeded(got, rounded(expected, scalar))
    assert passed.any()
    assert not tolerance.exceeded(got, expected)[passed].any()
    assert on_device(expected, scalar, Tolerance(rtol / 10)) is None
