"""Every argument has the type and size that its kernel declares, however that is spelled."""

from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest

import autotune
from autotune.errors import StudyError
from autotune.model import Config
from autotune.targets.device.arguments.type_dependencies import dependencies_of
from autotune.targets.opencl import signatures
from autotune.targets.opencl.compiler import OpenCLCompiler
from tests.targets.device.languages import SELECTOR

HEADER = """
#if WIDE
typedef double base;
#else
typedef float base;
#endif
typedef base real;
"""
KERNEL = """
#include "types.h"
#define COUNT long int
typedef float4 quad;
typedef half stored;
typedef unsigned short int small;
typedef enum { OFF, ON } mode;
typedef struct { float x, y, z; } point;
kernel void k(global float *y, const real a, COUNT n, unsigned u, small s, mode m, float2 z,
              global const volatile quad *restrict v, global const stored *h, constant point *p,
              global const uint *bits, global const uchar *bytes, global const float3 *triples) {
    y[0] = a + n + (u >> 31) + s + m + z.x + ERROR;
}
"""
ARGS = {
    **{"y": "y", "a": "float32(0.5)", "n": "int64(2)", "u": "int32(7)", "s": "uint16(3)"},
    **{"m": "int32(1)", "z": "complex64(0)", "v": "float32", "h": "float16", "p": "float32"},
    **{"bits": "int32", "bytes": "float64", "triples": "float32"},
}
RIGHT = {"WIDE": 0, "ERROR": 0}


@pytest.fixture
def typed(project, worker_for):
    project.write("types.h", HEADER)
    project.write("k.cl", KERNEL)
    project.write("r.py", "def total():\n    return {'y': [6.5]}")

    def start(reference="r.py:total", device=None, **changes):
        dtypes = ("uint8", "int32", "int64", "float16", "float32", "float64")
        buffers = "\n".join(f'{d} = {{ dtype = "{d}", shape = 12 }}' for d in dtypes)
        study = f"""
            [parameters]
            WIDE = [0, 1]
            ERROR = [0, 1]
            [baseline]
            WIDE = 0
            ERROR = 0
            [problem]
            two = 2
            [opencl]
            source = "k.cl"
            reference = "{reference}"
            [opencl.buffers]
            y = {{ dtype = "float32", shape = 1, role = "output" }}
            packed = {{ dtype = "float32", shape = [4, 3] }}
            five = {{ dtype = "float32", shape = 5 }}\n{buffers}
            [[opencl.launches]]
            kernel = "k"
            global = 1
            args = {list((ARGS | changes).values())}
        """
        return worker_for(study, *filter(None, [device]))

    return start


def test_right_types_and_deliberate_views_raise_no_warning(typed):
    outcome = typed(reference="baseline").first(RIGHT)
    assert (outcome.status, outcome.warnings) == ("ok", ())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a": "int32(1)"}, r"`real a` \(that is, float\).*pass float32"),
        ({"n": "float64(2)"}, "`long n`.*pass int64"),
        ({"s": "float16(3)"}, r"`small s` \(that is, ushort\).*pass uint16"),
        ({"m": "float32(1)"}, "`mode m`.*pass u?int32"),
        ({"z": "float64(0)"}, "`float2 z`.*pass complex64"),
        ({"v": "float64"}, r"`quad\* v` \(that is, float4\).*holds float64"),
        ({"h": "float32"}, r'`stored\* h`.*dtype = "float16"'),
        ({"bits": "int64"}, "holds int64"),
        ({"v": "two"}, "pass a buffer's name"),
        ({"n": 2.5}, "2.5 is not a whole number"),
        ({"u": -1}, "uint32 cannot hold -1"),
        ({"u": "2**32"}, "uint32 cannot hold 4294967296"),
        ({"a": 1e39}, r"float32 cannot hold 1e\+39"),
        ({"a": 1e-60}, "float32 cannot hold 1e-60"),
    ],
)
def test_an_argument_that_does_not_fit_is_refused_with_its_cause(typed, change, message):
    with pytest.raises(StudyError, match=message):
        typed(**change).first(RIGHT)


def test_what_may_be_meant_is_named_if_nothing_shows_that_it_is(typed):
    odd = {"bits": "float32", "p": "float64", "triples": "packed", "v": "uint8", "u": "int32(-1)"}
    said = " ".join(typed(reference="baseline", **odd).first(RIGHT).warnings)
    assert "`uint u`, cannot hold -1, which arrives as 4294967295" in said
    assert "`uint* bits`, is given `float32`, which holds float32" in said
    assert "(that is, 12 bytes), is made of float32, but `float64` holds float64" in said
    assert "takes 4 numbers for each 3, but `packed`" in said
    assert "(that is, float4), is given `uint8`" in said


def test_a_view_is_named_beside_a_wrong_result_but_not_beside_a_right_one(typed):
    assert typed(bits="float32", p="five").first(RIGHT).warnings == ()
    reason = typed(bits="float32", p="five", n="int64(9)").first(RIGHT).reason
    assert "does not divide the 20 bytes of `five`" in reason
    assert "`uint* bits`, is given `float32`" in reason


def test_a_scalar_without_a_type_takes_the_one_that_each_configuration_declares(typed):
    worker = typed(a="1 / two", n="two", u=7, s="max(two, 3)", m="true and 1")
    assert [worker.measure(RIGHT | {"WIDE": wide}).status for wide in (0, 1)] == ["ok", "ok"]


def test_a_type_that_a_parameter_chooses_rejects_only_its_own_configurations(typed):
    outcome = typed().first(RIGHT | {"WIDE": 1})
    assert outcome.status == "launch_failed"
    assert "`real a` (that is, double)" in outcome.reason


def test_binaries_are_checked_without_a_build_for_each(typed, cpu, monkeypatch):
    """PoCL plays a GPU whose driver tells a kernel's arguments only after a build from source."""
    worker = typed(device=replace(cpu, type="gpu"))
    assert worker.first(RIGHT).status == "ok"
    others = [RIGHT | {"ERROR": 1}, RIGHT | {"WIDE": 1}]
    worker.replacement().service.build([Config(config) for config in others], alone=False)
    built, compile, tell = [], OpenCLCompiler.compile, signatures._declarations

    def counted(*arguments):
        built.append(compile(*arguments))
        return built[-1]

    def tell_after_a_build(kernel, suffix):
        return tell(kernel, suffix) if kernel.get_info(cl.kernel_info.PROGRAM) in built else ()

    monkeypatch.setattr(OpenCLCompiler, "compile", counted)
    monkeypatch.setattr(signatures, "_declarations", tell_after_a_build)
    worker = worker.replacement()
    assert (worker.measure(others[0]).status, built) == ("wrong", [])
    assert "(that is, double)" in worker.measure(others[1]).reason


@pytest.mark.parametrize(
    ("source", "deciding"),
    [
        ("typedef T real; kernel void k(real a) { typedef float row[WG]; }", {"T"}),
        (
            "#if P\n#define R int\n#elif Q\n#define R long\n#endif\nkernel void k(R a) {}",
            {"P", "Q"},
        ),
        ("kernel void k(int n\n#if P\n, int m\n#endif\n) {\n#if Q\n#endif\n}", {"P"}),
        ("#if P\nkernel void k(int a)\n#else\nkernel void k(float a)\n#endif\n{}", {"P"}),
        ("struct s { T v[Q]; };\nkernel void k(global struct s *a) {}", {"T", "Q"}),
        ("#define C(a, b) a##b\ntypedef T r4;\nkernel void k(C(r, P) a) {}", {"T", "P"}),
        ("#define D(t) typedef t real;\nD(T)\nkernel void k(real a) { WG; }", {"T"}),
        ("#define K(n) kernel void n##k\nK()(T a) {}\n", {"T"}),
        ("#if P\n#include Q\n#endif\nkernel void k(real a) {}", {"P", "Q"}),
        ("__attribute__((reqd_work_group_size(WG, 1, 1))) kernel void k(int n) {}", set()),
    ],
)
def test_only_macros_that_can_change_a_type_call_for_a_new_answer(source, deciding):
    macros = dict.fromkeys(("T", "P", "Q", "WG"), "1")
    assert dependencies_of(source).of_kernel("k", macros) & macros.keys() == deciding


def test_tune_kernel_converts_plain_numbers(project):
    x = np.arange(1, 9, dtype=np.float32)
    result = autotune.tune_kernel(
        "typedef T real;\nkernel void k(global float *y, global float *x, real a, uchar on) {"
        "y[get_global_id(0)] = on * a * x[get_global_id(0)]; }",
        {"y": np.empty_like(x), "x": x, "a": 2.5, "on": True},
        {"T": ["int", "double"]},
        global_size=8,
        reference=lambda x, a: {"y": a * x},
        device=SELECTOR,
    )
    assert result.config == {"T": "double"}
    assert "2.5 is not a whole number" in result.trials().set_index("T").reason["int"]
