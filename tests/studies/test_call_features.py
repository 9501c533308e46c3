"""What a call of `tune_kernel` can say, each measured on a real device."""

import ml_dtypes
import numpy as np
import pytest
from pyopencl import cltypes

import autotune
from tests.api.calls import worker_for_call
from tests.targets.device.conftest import device as device

X = np.random.default_rng(0).random(64, np.float32)
ARGS = {"y": np.empty_like(X), "x": X}
SCALE = """
kernel void scale(global float *y, global const float *x) {
    y[get_global_id(0)] = K * x[get_global_id(0)];
}"""


def doubled(x):
    return {"y": 2 * x}


@pytest.fixture
def worker(device):
    def start(source=SCALE, args=ARGS, parameters=None, **keywords):
        keywords = {"global_size": 64, "reference": doubled} | keywords
        return worker_for_call(device, source, args, parameters or {"K": [2, 3]}, **keywords)

    return start


def passes(outcome):
    assert outcome.status == "ok", outcome.reason
    return outcome


def test_a_closure_compares_without_a_reference(worker):
    total = 2 * X.sum()

    def compare(actual, x):
        assert x.shape == (8, 8)
        return bool(np.isclose(actual["y"].sum(), total)) or "the sum is off"

    args = ARGS | {"x": X.reshape(8, 8)}
    with worker(args=args, reference=None, roles={"y": "output"}, compare=compare) as one:
        passes(one.measure({"K": 2}))
        wrong = one.measure({"K": 3})
    assert wrong.status == "wrong"
    assert "the sum is off" in wrong.reason


def test_launches_share_a_scratch_buffer_and_one_is_not_timed(worker):
    launches = [{"args": ["t", "x"], "timed": False}, {"args": ["y", "t"]}]
    buffers = {"t": {"dtype": np.float32, "shape": "x_size"}}
    with worker(
        launches=launches, buffers=buffers, reference=lambda x: {"y": 4 * x}, cache="cold"
    ) as one:
        assert passes(one.measure({"K": 2})).timed[0].measurements["work_items"] == 64
        assert [launch.timed for launch in one.assignment.target.table.launches] == [False, True]


def test_a_plan_function_writes_launches_as_the_call_does(worker):
    def plan(STEPS, x_size):
        steps = [{"args": ["t", "x"]}, {"args": ["y", "t"]}] if STEPS == 2 else [{}]
        return {"launches": steps, "scratch": {"t": {"dtype": np.float32, "shape": x_size}}}

    space = {"K": [2], "STEPS": [1, 2]}
    with worker(parameters=space, launches=plan, reference=lambda x: {"y": 4 * x}) as one:
        passes(one.measure({"K": 2, "STEPS": 2}))
        assert one.measure({"K": 2, "STEPS": 1}).status == "wrong"


def test_a_function_a_file_and_text_are_joined(worker, tmp_path):
    (tmp_path / "twice.cl").write_bytes(b"// \xe9\nfloat twice(float v) { return 2 * v; }")

    def generate(OUTER, config):
        assert config == {"OUTER": OUTER}
        return SCALE.replace("K * x[get_global_id(0)]", f"{OUTER}(x[get_global_id(0)])")

    pieces = [tmp_path / "twice.cl", "float same(float v) { return v; }", generate]
    with worker(pieces, parameters={"OUTER": ["twice", "same"]}, join=True) as one:
        passes(one.measure({"OUTER": "twice"}))
        assert one.measure({"OUTER": "same"}).status == "wrong"


def test_values_offsets_and_null_reach_the_kernel_and_a_check_changes_them(worker):
    source = """
    typedef struct { char tag; float gain; int shift[2]; } Settings;
    kernel void k(global float *y, global const float *x, global const float *none,
                  Settings s, int2 v, float2 z, float least) {
        const int i = get_global_id(0), shift = K == 2 ? s.shift[1] : -3;
        if (none || least != -INFINITY) return;
        y[i] = s.gain * x[i] + shift + s.tag + v.x - v.y + z.x * z.y;
    }"""
    settings = np.dtype([("tag", "i1"), ("gain", "f4"), ("shift", "i4", 2)], align=True)

    def by_value(shift, z):
        struct = np.array((7, 0.1, [0, shift]), settings)[()]
        return {"s": struct, "v": cltypes.make_int2(shift, 9), "z": z, "least": np.float32("-inf")}

    def right(x, none, s, v, z, least):
        assert (none, least) == (None, -np.inf)
        rest = s["shift"][1] + s["tag"] + v["x"] - v["y"] + z.real * z.imag
        return {"y": s["gain"] * x[32:] + rest}

    args = {"y": X[32:], "x": X, "none": None, **by_value(-3, 1 + 2j)}
    launches = [
        {"args": ["y", "offset(x, 32)", "none", "s", "v", "z", "least"], "global_size": "y_size"}
    ]
    checks = [by_value(5, 3 - 1j)]
    with worker(source, args, launches=launches, reference=right, checks=checks) as one:
        for input in (0, 1):
            passes(one.measure({"K": 2}, input=input))
        passes(one.measure({"K": 3}))
        assert one.measure({"K": 3}, input=1).status == "wrong"


def test_an_array_of_another_library_is_copied(worker, device):
    import pyopencl.array

    queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
    with worker(args=ARGS | {"x": pyopencl.array.to_device(queue, X)}) as one:
        passes(one.measure({"K": 2}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"args": ARGS | {"n": 1}}, "takes 2 arguments"),
        ({"args": {"y": X, "x": X.astype(float)}}, "float64"),
        ({"compare": lambda actual: None}, "compare: must return True"),
        ({"compare": lambda actuals: True}, "did you mean `actual`"),
        ({"compare": lambda: 1 / 0}, r"compare failed: ZeroDivisionError.*test_call_features.py"),
        ({"launches": lambda: [{"lokal": 1}]}, "launches: the function returned"),
        ({"launches": lambda: 1 / 0}, "launches failed: ZeroDivisionError"),
        ({"launches": [{}, {"kernel": "scales"}]}, "launches, launch 2"),
        ({"timed": False}, "remove `timed=False`"),
        ({"kernel": "scales"}, "kernel: .*did you mean `scale`"),
    ],
)
def test_what_a_worker_finds_is_said_in_the_words_of_the_call(worker, changes, message):
    with pytest.raises(autotune.AutotuneError, match=message) as raised, worker(**changes) as one:
        one.first({"K": 2})
    assert not any(word in str(raised.value) for word in ("opencl", "pickled", "[1]", "autotune-"))


def test_a_buffer_is_padded_and_laid_out_by_the_parameters(worker):
    source = """
    kernel void k(global float *y, global const float *x) {
        const int column = get_global_id(0), row = get_global_id(1);
        y[row * (16 + PAD) + column] = 2 * x[column * 4 + (PAD == 9 ? 0 : row)];
    }"""
    args = {"y": np.empty((4, 16), np.float32), "x": X.reshape(4, 16)}
    buffers = {"y": {"shape": [4, "16 + PAD"]}, "x": {"to_device": lambda x: x.T}}
    with worker(source, args, {"PAD": [0, 3, 9]}, global_size=(16, 4), buffers=buffers) as one:
        passes(one.first({"PAD": 3}))
        assert one.measure({"PAD": 9}).status == "wrong"


def test_an_array_is_an_image_where_a_header_declares_one(worker, tmp_path):
    (tmp_path / "picture.h").write_text("#define PICTURE read_only image2d_t\n")
    (tmp_path / "k.cl").write_text("""
    #include "picture.h"
    kernel void k(global float *y, PICTURE x, sampler_t edges) {
        const int i = get_global_id(0);
        y[i] = 2 * read_imagef(x, edges, (int2)(i % 16 + 1, i / 16)).x;
    }""")
    args = ARGS | {"x": X.reshape(4, 16), "edges": "sampler(EDGE)"}
    with worker(
        tmp_path / "k.cl",
        args,
        {"EDGE": ["clamp_to_edge", "clamp"]},
        reference=lambda x: {"y": 2 * x[:, [*range(1, 16), 15]]},
    ) as one:
        passes(one.first({"EDGE": "clamp_to_edge"}))
        assert one.measure({"EDGE": "clamp"}).status == "wrong"


def test_arrays_of_structs_vectors_and_bfloat16(worker):
    source = """
    typedef struct { char tag; float value; } Item;
    kernel void k(global float3 *y, global const Item *items, global const ushort *halves,
                  global const float4 *fours) {
        const int i = get_global_id(0);
        y[i] = (float3)(K * items[i].value + items[i].tag, as_float(halves[i] << 16), fours[i].w);
    }"""
    items = np.zeros(64, np.dtype([("tag", "i1"), ("value", "f4")], align=True))
    items["tag"], items["value"] = 1, X

    def right(items, halves, fours):
        y = np.zeros(64, cltypes.float3)
        y["x"], y["y"], y["z"] = 2 * items["value"] + 1, halves, fours[:, 3]
        return {"y": y}

    args = {"y": np.empty(64, cltypes.float3), "items": items}
    args |= {"halves": X.astype(ml_dtypes.bfloat16), "fours": np.outer(X, X[:4])}
    with worker(source, args, reference=right, buffers={"fours": {"dtype": "float4"}}) as one:
        passes(one.first({"K": 2}))
        assert one.measure({"K": 3}).status == "wrong"


def test_text_finds_its_headers_from_the_working_folder(worker, project):
    project.write("here.h", "#define HERE 1")
    project.write("more/there.h", "#define THERE 1")
    source = '#include "here.h"\n#include <there.h>\n' + SCALE.replace("K", "K * HERE * THERE")
    with worker(source, options=["-Imore"]) as one:
        read = passes(one.measure({"K": 2})).read
    assert {str(project.path / name) for name in ("here.h", "more/there.h")} <= read
