"""Buffers whose padding or order depends on the parameters are checked as their logical arrays."""

from dataclasses import replace

import numpy as np
import pytest

from autotune.errors import RunError, StudyError
from tests.manual.pages import ROOT, blocks_of

# The parameters are arguments and not macros, so that all these tests share one build.
SOURCE = """
#define EACH(i, n) for (int i = 0; i < (n); i++)

kernel void pitched(global float *y, global float *x, int h, int w, int pitch, int fault) {
    EACH(r, h) EACH(c, fault == 1 ? pitch : w) y[r * pitch + c] = 2 * x[r * pitch + c];
    if (fault == 2) y[(h - 1) * pitch + w - 1] += 1;
    if (fault == 3) y[h * pitch] = 0;
    if (fault == 4) x[w] = 0;
    if (fault == 5) y[0] = 2 * x[0] + 0 * x[w];
    if (fault == 6) EACH(i, h * w) y[i] = 2 * x[i / w * pitch + i % w];
}

kernel void part(global float *y, global const float *x, int first, int end) {
    for (int i = first; i < end; i++) y[i] = 2 * x[i];
}

// Element c of point i lies at i * point + c * member.
kernel void strided(global float *y, global const float *x, int n, int point, int member) {
    EACH(i, n) EACH(c, 3) y[i * point + c * member] = (c + 1) * x[i * point + c * member];
}

kernel void gather(global float *y, global const float *from, int n, int point, int member) {
    EACH(i, n) EACH(c, 3) y[3 * i + c] = from[i * point + c * member];
}

kernel void sums(global float *y, global const float *x, int n, int parts, int written) {
    EACH(p, written) { y[p] = 0; for (int i = p; i < n; i += parts) y[p] += x[i]; }
}

kernel void vectors(global float3 *y, global const float3 *x, int n) { EACH(i, n) y[i] = 2 * x[i]; }

typedef struct { float mass; char kind; short count; } Body;
kernel void bodies(global float *y, global const Body *x, int n) {
    EACH(i, n) y[i] = x[i].mass * x[i].count + x[i].kind;
}
"""
FUNCTIONS = """
import numpy as np

def doubled(x): return {"y": 2 * x}
def scaled(x): return {"y": x * [1, 2, 3]}
def scaled_in_place(y): return {"y": y * [1, 2, 3]}
def summed(x): return {"y": x.sum(dtype="float64")}
def weighed(x): return {"y": x["mass"] * x["count"] + x["kind"]}
def close(actual, expected): return bool(np.allclose(actual["y"], expected["y"]))
def asks_for_a_parameter(x, P): return {}

def turned(array, P): return array.T if P else array
def noted(array, P):
    with open(__file__ + ".calls", "a") as calls: calls.write(f"{P}\\n")
    return turned(array, P)
def total(y): return y.sum()
def ramp(n): return np.arange(1, 3 * n + 1, dtype="float32").reshape(n, 3)
def turned_ramp(n, P): return turned(ramp(n), P)
def scaled_ramp(n): return scaled(ramp(n))
DRAWS = np.random.default_rng(0)
def noise(n): return DRAWS.random(n)
def pair(n): return dict.fromkeys(["x", "count"], noise(n))
def listed(n): return list(range(1, n + 1))
def from_count(count): return {"y": 2 * count}
def spoils_its_input(actual, expected, x):
    x[...] = 0
    return close(actual, expected)
def picky(array, P): return [array, array.T][P]
def bodies(n):
    members = np.dtype([("mass", "f4"), ("kind", "i1"), ("count", "i2")], align=True)
    return np.array([(i / 4, i % 3, i + 1) for i in range(n)], members)
"""


@pytest.fixture
def start(project, worker_for):
    def worker(buffers, launches, reference="f.py:doubled", more="", values=(0, 1, 2, 8), **where):
        project.write("k.cl", SOURCE)
        project.write("f.py", FUNCTIONS)
        listed = ", ".join(f"{{ global = 1, local = 1, {launch} }}" for launch in launches)
        tables = "\n".join(f"buffers.{name} = {{ {keys} }}" for name, keys in buffers.items())
        return worker_for(
            f"""
            parameters = {{ P = {list(values)}, F = [0, 1, 2, 3, 4, 5, 6] }}
            baseline = {{ P = 1, F = 0 }}
            problem = {{ n = 11, h = 3, w = 5 }}
            checks = [{{ n = 4, w = 7 }}]
            [opencl]
            source = "k.cl"
            reference = "{reference}"
            cache = "warm"
            launches = [{listed}]
            {tables}
            {more}
        """,
            **where,
        )

    return worker


def reason(worker, p, fault=0, status="wrong", **request):
    outcome = worker.measure({"P": p, "F": fault}, **request)
    assert outcome.status == status, outcome.reason
    return outcome.reason


def passes(worker, *values, fault=0):
    """The audit shows each check spoiled results, so a check that cannot fail would warn."""
    for p in values:
        outcome = worker.first({"P": p, "F": fault})
        assert (outcome.status, outcome.reason) == ("ok", None)
        assert not [warning for warning in outcome.warnings if not warning.startswith("F has no")]


PADDED = 'dtype = "float32", shape = ["h", "w + P"], logical_shape = ["h", "w"]'
PITCHED = {"x": PADDED, "y": f'{PADDED}, role = "output"'}
BY_PITCH = ['kernel = "pitched", args = ["y", "x", "h", "w", "w + P", "F"]']
POINTS = 'dtype = "float32", shape = ["n", 3]'
STRIDES = '"n", "1 if P else 3", "n if P else 1"'
BOTH_WAYS = 'to_device = "f.py:turned", from_device = "f.py:turned"'
TURNED = 'dtype = "float32", shape = ["3 if P else n", "n if P else 3"], logical_shape = ["n", 3]'
AOS_OR_SOA = {
    "x": f'{POINTS}, to_device = "f.py:turned"',
    "y": f'{TURNED}, role = "output", from_device = "f.py:turned"',
}
BY_STRIDES = [f'kernel = "strided", args = ["y", "x", {STRIDES}]']
PLAIN = {
    "x": 'dtype = "float32", shape = "n"',
    "y": 'dtype = "float32", shape = "n", role = "output"',
}


@pytest.mark.parametrize("reference", ["f.py:doubled", "baseline"])
def test_every_pitch_answers_to_one_reference(start, reference):
    worker = start(PITCHED, BY_PITCH, reference)
    passes(worker, 1, 0, 8, 1)
    assert reason(worker, 2, status="ok", input=1) is None
    assert reason(worker, 8, fault=2).startswith("y[2, 4] = ")
    assert reason(worker, 2, fault=6).startswith("y[1, 0] = ")


def test_padding_weakens_no_guard(start):
    worker = start(PITCHED, BY_PITCH)
    passes(worker, 2, fault=1)  # The padding of an output is the kernel's to write.
    assert reason(worker, 2, fault=4).startswith("changed its input: x[0, 5] = 0")
    passes(worker, 8, 2)
    assert "The padding of `x` is poisoned" in reason(worker, 2, fault=5)
    assert reason(worker, 2, fault=3).startswith("wrote outside a buffer: y[21], but it has 21")


def test_a_kernel_may_read_padding_that_has_a_value(start):
    passes(start({**PITCHED, "x": f"{PADDED}, padding = 0"}, BY_PITCH), 2, fault=5)


def test_a_layout_that_is_too_small_fails_only_its_configuration(start):
    worker = start(PITCHED, BY_PITCH, values=[-1, 1])
    assert "does not fit into (3, 4)" in reason(worker, -1, status="launch_failed")
    passes(worker, 1)


@pytest.mark.parametrize("more", ["", 'compare = "f.py:close"'])
def test_functions_choose_between_structs_and_arrays(start, more):
    passes(start(AOS_OR_SOA, BY_STRIDES, "f.py:scaled", more), 0, 1, 0)
    ignoring = ['kernel = "strided", args = ["y", "x", "n", 3, 1]']
    worker = start(AOS_OR_SOA, ignoring, "f.py:scaled", more)
    passes(worker, 0)
    assert reason(worker, 1).startswith("f.py:close returned False" if more else "y[0, 1] = ")


@pytest.mark.parametrize(("memory", "made"), [(2**30, "01"), (2**20, "0101")])
def test_a_layout_is_made_once_if_there_is_room_to_keep_it(start, project, cpu, memory, made):
    device = replace(cpu, limits={**cpu.limits, "global_mem_size": memory})
    buffers = {**AOS_OR_SOA, "x": f'{POINTS}, to_device = "f.py:noted"'}
    passes(start(buffers, BY_STRIDES, "f.py:scaled", device=device), 0, 0, 1, 0, 1)
    assert project.lines("f.py.calls") == list(made)


def test_an_inout_buffer_goes_both_ways(start):
    buffers = {"y": f'{TURNED}, role = "inout", {BOTH_WAYS}'}
    launch = f'kernel = "strided", args = ["y", "y", {STRIDES}]'
    passes(start(buffers, [launch], "f.py:scaled_in_place"), 0, 1)


def test_a_launch_that_is_not_timed_converts_a_layout_back(start):
    buffers = {
        "x": AOS_OR_SOA["x"],
        "t": 'dtype = "float32", shape = "3 * n", role = "scratch"',
        "y": f'{POINTS}, role = "output"',
    }
    launches = [
        f'kernel = "strided", args = ["t", "x", {STRIDES}]',
        f'kernel = "gather", args = ["y", "t", "n - F", {STRIDES[5:]}], timed = false',
    ]
    worker = start(buffers, launches, "f.py:scaled")
    passes(worker, 0, 1)
    assert "kernel:gather" not in worker.measure({"P": 1, "F": 0}).timed[0].measurements
    assert "(3 of 33 differ); it was never written" in reason(worker, 1, fault=1)


def test_partial_results_are_combined_before_they_are_compared(start):
    partial = 'dtype = "float32", shape = "P", role = "output", from_device = "f.py:total"'
    launch = 'kernel = "sums", args = ["y", "x", "n", "P", "P - F"]'
    worker = start({**PLAIN, "y": partial}, [launch], "f.py:summed", values=[1, 2, 8])
    passes(worker, 1, 8, 2)
    assert reason(worker, 8, fault=1).startswith("y[0] = nan")


def test_a_fill_may_depend_on_a_parameter(start):
    buffers = {**AOS_OR_SOA, "x": 'fill = "f.py:turned_ramp"'}
    passes(start(buffers, BY_STRIDES, "f.py:scaled_ramp"), 0, 1)
    with pytest.raises(StudyError, match="cannot ask for `x`, because it depends on `P`"):
        passes(start(buffers, BY_STRIDES, "f.py:scaled"), 0)


@pytest.mark.parametrize(("fill", "status"), [("noise", "wrong"), ("pair", "ok"), ("listed", "ok")])
def test_a_fill_is_called_for_each_buffer_unless_it_gives_them_by_name(start, fill, status):
    filled = f'{PLAIN["x"]}, fill = "f.py:{fill}"'
    takes_the_other = ['kernel = "part", args = ["y", "x", 0, "n"]']
    worker = start({**PLAIN, "x": filled, "count": filled}, takes_the_other, "f.py:from_count")
    reason(worker, 1, status=status)


def test_a_fill_that_a_parameter_chooses_gets_the_parameters_that_it_names(start, project):
    project.write("0.py", FUNCTIONS)
    buffers = {**AOS_OR_SOA, "x": 'fill = "{F}.py:turned_ramp"'}
    worker = start(buffers, BY_STRIDES, "f.py:scaled_ramp")
    passes(worker, 0, 1)
    assert "1.py" in reason(worker, 1, fault=1, status="launch_failed")


def test_a_comparison_that_works_in_place_spoils_no_later_layout(start):
    passes(start(PITCHED, BY_PITCH, more='compare = "f.py:spoils_its_input"'), 1, 2)


def test_a_function_that_fails_for_one_layout_fails_only_that(start):
    buffers = {**AOS_OR_SOA, "x": f'{POINTS}, to_device = "f.py:picky"'}
    worker = start(buffers, BY_STRIDES, "f.py:scaled")
    assert "to_device failed: IndexError" in reason(worker, 2, status="launch_failed")
    passes(worker, 1)


@pytest.mark.parametrize("fill", ["x.npy", "all.npz", "f.py:ramp"])
def test_a_shape_and_a_type_follow_from_the_fill(start, project, fill):
    values = np.asfortranarray(np.arange(1, 13).reshape(4, 3).astype(">f4"))
    np.save(project.path / "x.npy", values)
    np.savez(project.path / "all.npz", other=[1], x=values)
    output = 'dtype = "float32", shape = ["x_shape_0", "x_shape_1"], role = "output"'
    launch = 'kernel = "part", args = ["y", "x", "0 * P", "x_size - F"]'
    worker = start({"x": f'fill = "{fill}"', "y": output}, [launch], values=[1])
    passes(worker, 1)
    assert reason(worker, 1, fault=1).startswith("y[10, 2]" if "ramp" in fill else "y[3, 2]")


def test_a_vector_of_three_is_padded_to_four(start):
    buffers = {name: keys.replace("float32", "float3") for name, keys in PLAIN.items()}
    worker = start(buffers, ['kernel = "vectors", args = ["y", "x", "n - F"]'], values=[1])
    passes(worker, 1)
    assert reason(worker, 1, fault=1).startswith("y[10, 0] = nan")


def test_an_input_may_be_an_array_of_structs(start):
    buffers = {**PLAIN, "x": 'fill = "f.py:bodies"'}
    launch = 'kernel = "bodies", args = ["y", "x", "x_size"]'
    passes(start(buffers, [launch], "f.py:weighed", values=[1]), 1)


def test_a_border_that_is_left_alone_points_to_inout(start):
    launch = ['kernel = "part", args = ["y", "x", "P", "n - 1"]']
    with pytest.raises(RunError, match=r"never wrote 2 of the 11 .* border .* role = \"inout\""):
        passes(start(PLAIN, launch, "baseline"), 1)
    assert 'role = "inout"' in reason(start(PLAIN, launch), 1)
    worker = start(
        {**PLAIN, "y": 'dtype = "float", shape = "n", role = "inout"'}, launch, "baseline"
    )
    passes(worker, 1)
    assert reason(worker, 0).startswith("y[0] = ")


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ('dtype = "float32", shape = "n + P"', "without a `logical_shape`"),
        ('dtype = "float32", logical_shape = "n + P"', "logical_shape: cannot depend on"),
        ('shape = "n"', "`dtype` is missing"),
        ('dtype = "REAL", shape = "n"', "a parameter goes in braces"),
        ('dtype = "flaot4", shape = "n"', "unknown type `flaot4`"),
        (f'{POINTS}, from_device = "f.py:turned"', 'no use with role = "input"'),
        (f'{POINTS}, role = "inout", to_device = "f.py:turned"', "goes both ways"),
        (f'{PLAIN["x"]}, to_device = "f.py:truned"', "no function `truned`"),
        ('dtype = "float32", shape = "x_size"', "need a `dtype`, and a `logical_shape`"),
        ('dtype = "int8", shape = 20, logical_shape = "n", padding = 300', "cannot hold padding"),
    ],
)
def test_a_mistake_in_a_buffer_is_named(start, x, message):
    with pytest.raises(StudyError, match=message):
        passes(start({**PLAIN, "x": x}, ['kernel = "part", args = ["y", "x", 0, "n"]']), 1)


def test_the_reference_cannot_depend_on_a_parameter(start):
    with pytest.raises(StudyError, match="cannot ask for `P`, because it is a parameter"):
        passes(start(PITCHED, BY_PITCH, "f.py:asks_for_a_parameter"), 1)


@pytest.mark.parametrize("study", ["on_the_host.toml", "on_the_device.toml"])
def test_the_examples_of_the_manual_pass(project, worker_for, study):
    blocks = blocks_of(ROOT / "docs/buffers.md")
    files = {block.file_name: block.text for block in blocks if block.file_name}
    for name, text in files.items():
        project.write(name, text)
    worker = worker_for(files[study])
    for soa in (False, True):
        outcome = worker.first({"SOA": soa})
        assert (outcome.status, outcome.reason, outcome.warnings) == ("ok", None, ())
