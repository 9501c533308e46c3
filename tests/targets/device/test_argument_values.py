"""Vectors, structs, offsets and null pointers reach a real kernel as the study writes them."""

import numpy as np
import pytest
from pyopencl import cltypes

from autotune.api.by_value import argument_text
from autotune.errors import StudyError

SOURCE = """
typedef struct { char tag; float scale; } inner;
typedef struct { uchar on; inner in[2]; float3 at; short steps[3]; ulong count; } outer;
typedef struct __attribute__((packed)) { char tag; int count; float scale; } tight;
typedef struct { int count; float scale __attribute__((aligned(16))); } roomy;
typedef struct { int kind; union { char letter; float scale; } as; } either;
typedef struct { int size; float weights[150]; } filter;
#define OUT(...) { const float all[] = {__VA_ARGS__}; \\
    for (int i = 0; i < 16; i++) y[i] = i < sizeof(all) / 4 ? all[i] : 0; }
kernel void vectors(global float *y, int2 a, float3 b, uchar4 c, int16 d, float2 z, short3 e,
    float16 f)
    OUT(a.x, a.y, b.x, b.y, b.z, c.x, c.w, d.s0, d.sf, z.x, z.y, e.z, f.sf)
kernel void nested(global float *y, outer s)
    OUT(s.on, s.in[0].tag, s.in[0].scale, s.in[1].tag, s.in[1].scale, s.at.x, s.at.y, s.at.z,
        s.steps[0], s.steps[1], s.steps[2], s.count)
kernel void odd(global float *y, tight t, roomy r)
    OUT(t.tag, t.count, t.scale, r.count, r.scale)
kernel void rare(global float *y, either e, filter f)
    OUT(e.kind, e.as.scale, f.size, f.weights[0], f.weights[148], f.weights[149])
kernel void pointers(global float *y, global const float *a, global const float *b)
    OUT(a[0], b ? b[0] : -1)
kernel void poke(global float *y, global float *a, int i) { a[i] = 0; OUT(0) }
"""
VECTORS = ["int2(1, 2)", "float3(3)", "uchar4(4)", "int16(5)", "complex64(6, 7)", "short3(8)"]
VECTORS += ["float16(1e9)"]
OUTER = "struct(200, [struct(-2, 0.5), struct(3, 4)], [5, 6, 7], [8] * 3, 2**40)"
OUTER_SEEN = [200, -2, 0.5, 3, 4, 5, 6, 7, 8, 8, 8, 2**40]
TIGHT, ROOMY = "struct(int8(1), int32(2), float32(3))", "struct(int32(4), float32(5))"


@pytest.fixture
def launch(project, worker_for):
    project.write("k.cl", SOURCE)
    np.save(project.path / "x.npy", np.arange(4096, dtype=np.float32))

    def start(kernel, args, seen=(), more=""):
        np.savez(project.path / "y.npz", y=np.pad(np.float32(seen), (0, 16 - len(seen))))
        return worker_for(f"""
            [parameters]
            SKIP = [0, 1]
            [baseline]
            SKIP = 0
            [problem]
            n = 3
            {more}
            [opencl]
            source = "k.cl"
            reference = "y.npz"
            rtol = 0
            [opencl.buffers]
            y = {{ dtype = "float32", shape = 16, role = "output" }}
            x = {{ dtype = "float32", shape = 4096, fill = "x.npy" }}
            [[opencl.launches]]
            kernel = "{kernel}"
            global = 1
            args = {["y", *args]}
        """)

    return start


@pytest.mark.parametrize(
    ("kernel", "args", "seen"),
    [
        ("vectors", VECTORS, [1, 2, 3, 3, 3, 4, 4, 5, 5, 6, 7, 8, 1e9]),
        (
            "vectors",
            [
                *("[n, max(n, 9) + SKIP]", "float3(1 / 2, n, -n)", "uchar4(1, 2, 3, 255)"),
                *(f"int16{tuple(range(1000, 1016))}", "float2(n)", [1, 2, -3]),
                f"float16{tuple(range(16))}",
            ],
            [3, 9, 0.5, 3, -3, 1, 255, 1000, 1015, 3, 0, -3, 15],
        ),
        ("nested", [OUTER], OUTER_SEEN),
        ("odd", [TIGHT, ROOMY], [1, 2, 3, 4, 5]),
        (
            "odd",
            [f"{TIGHT[:-1]}, pack=1)", "struct(int32(4), struct(float32(5), align=16))"],
            [1, 2, 3, 4, 5],
        ),
        (
            "rare",
            ["struct(int32(1), union(float32(2.5)))", "struct(n, [0.5] * 149, 9)"],
            [1, 2.5, 3, 0.5, 0.5, 9],
        ),
        ("pointers", ["x", "x"], [0, 0]),
        ("pointers", ["offset(x, 1024 * n)", "NULL"], [3072, -1]),
        ("pointers", ["offset(x, 2048)", "offset(x, 1024)"], [2048, 1024]),
    ],
)
def test_the_kernel_sees_what_the_study_wrote(launch, device, kernel, args, seen):
    if kernel == "odd" and "rusticl" in device.platform:
        pytest.skip("rusticl misreads a packed struct")
    outcome = launch(kernel, args, seen).measure({"SKIP": 0}, proven=False)
    assert (outcome.status, outcome.reason or "") == ("ok", "")


@pytest.mark.parametrize(
    ("kernel", "args", "message"),
    [
        ("vectors", ["int32(1)", *VECTORS[1:]], r"`int2 a`.*pass int2\(…, …\)"),
        ("vectors", ["float2(1, 2)", *VECTORS[1:]], "number 1 is declared int32, not float32"),
        ("vectors", ["short4(1)", *VECTORS[1:]], "4 numbers for 2"),
        ("vectors", ["[1, 2.5]", *VECTORS[1:]], "in number 2, 2.5 is not a whole number"),
        ("vectors", [VECTORS[0], "float4(1)", *VECTORS[2:]], r"pass float3\(…, …, …\)"),
        ("vectors", ["NULL", *VECTORS[1:]], "pass int2"),
        ("nested", [OUTER.replace("200", "-1")], "uint8 cannot hold -1"),
        ("nested", [OUTER.replace("-2", "200")], "int8 cannot hold 200"),
        (
            "nested",
            ["struct(1, 2)"],
            r"2 numbers for 12; pass struct\(uint8\(…\), int8\(…\), float32\(…\), .*uint64\(…\)\)",
        ),
        ("odd", ["struct(int8(1), float32(2), int32(3))", ROOMY], "2 is declared int32, not float"),
        ("odd", [f"{TIGHT[:-1]}, pack=2)", ROOMY], "10 bytes for 9"),
        (
            "odd",
            [TIGHT, f"{ROOMY[:-1]}, align=32)"],
            "no number is given for the float32 at byte 16",
        ),
        ("rare", ["struct(1, 2)", "struct(1)"], r"struct\(int32\(…\), \[float32\(…\)\] \* 150\)"),
        ("pointers", ["offset(x, 1)", "x"], "can start a buffer only at a multiple of"),
        ("pointers", ["offset(x, 8192)", "x"], "`x` has 4,096 elements"),
        ("pointers", ["offset(x, -1024)", "x"], "the offset is -1,024"),
        ("odd", ["struct(1, x, 3)", ROOMY], "declared int32, so it cannot take the buffer `x`"),
        ("pointers", [0, "x"], "or NULL"),
    ],
)
def test_what_the_kernel_would_misread_is_refused(launch, kernel, args, message):
    with pytest.raises(StudyError, match=message):
        launch(kernel, args).first({"SKIP": 0})


def test_a_value_named_null_keeps_its_meaning(launch):
    with pytest.raises(StudyError, match="does not take `NULL`"):
        launch("pointers", ["x", "NULL"], more="NULL = 1").first({"SKIP": 0})


def test_an_offset_that_a_parameter_chooses_rejects_only_its_own_configurations(launch):
    worker = launch("pointers", ["offset(x, 1024 + SKIP)", "x"], [1024, 0])
    outcome = worker.first({"SKIP": 1})
    assert outcome.status == "launch_failed"
    assert "the offset is 1,025 elements" in outcome.reason
    assert worker.first({"SKIP": 0}).status == "ok"


@pytest.mark.parametrize(("index", "harmed"), [(-1025, "x[-1]"), (3072, "x[4096]"), (0, "x[1024]")])
def test_the_checks_cover_the_whole_buffer_behind_an_offset(launch, index, harmed):
    outcome = launch("poke", ["offset(x, 1024)", index]).first({"SKIP": 0})
    assert outcome.status == "wrong"
    assert harmed in outcome.reason


def test_a_single_value_for_float2_is_named_beside_a_wrong_result(launch):
    args = [*VECTORS[:4], "float2(6)", *VECTORS[5:]]
    outcome = launch("vectors", args, [1, 2, 3, 3, 3, 4, 4, 5, 5, 6, 6, 8, 1e9]).first({"SKIP": 0})
    assert "write float2(6, 0) or float2(6, 6)" in outcome.reason


def test_a_struct_that_pyopencl_matched_to_the_device_is_taken(launch):
    inner = np.dtype([("tag", "i1"), ("scale", "f4")], align=True)
    fields = {"on": "u1", "in": (inner, 2), "at": cltypes.float3, "steps": ("i2", 3), "count": "u8"}
    layout = {"offsets": [0, 4, 32, 48, 56], "itemsize": 64}
    outer = np.dtype({"names": list(fields), "formats": list(fields.values()), **layout})
    value = np.array((200, [(-2, 0.5), (3, 4)], (5, 6, 7, 99), 8, 2**40), outer)[()]
    outcome = launch("nested", [argument_text(value)], OUTER_SEEN).first({"SKIP": 0})
    assert (outcome.status, outcome.reason or "") == ("ok", "")
