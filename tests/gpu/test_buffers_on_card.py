"""Padding, layouts and precision that depend on a parameter, each on the real card."""

import pytest

pytestmark = pytest.mark.gpu

DOUBLED = "def right(x): return {'y': 2 * x}"


def study(values, x, y, launch, more=""):
    return f"""
        parameters = {{ P = {values}, FAULT = [0, 1, 2, 3] }}
        problem = {{ h = 33, w = 61 }}
        [cuda]
        source = "k.cu"
        reference = "reference.py:right"
        cache = "warm"
        buffers.x = {{ {x} }}
        buffers.y = {{ {y}, role = "output" }}
        launches = [{{ kernel = "k", args = ["y", "x", "h", "w"], {launch} }}]
        {more}
    """


def passes(worker, value):
    outcome = worker.first({"P": value, "FAULT": 0})
    assert (outcome.status, outcome.reason) == ("ok", None)
    assert not any("trusted" in warning for warning in outcome.warnings)


def reason(worker, value, fault):
    outcome = worker.measure({"P": value, "FAULT": fault})
    assert outcome.status == "wrong"
    return outcome.reason


def test_a_pitch_depends_on_a_parameter(cuda_worker):
    source = """
    __global__ void k(float *y, const float *x, int h, int w) {
        const int i = blockIdx.x * (w + P) + threadIdx.x;
        const bool is_last = blockIdx.x == h - 1 && threadIdx.x == w - 1;
        if (!(FAULT == 1 && is_last)) y[i] = 2 * x[i + (FAULT == 2 && is_last)];
        if (FAULT == 3 && is_last) y[h * (w + P)] = 0;
    }"""
    padded = 'dtype = "float32", shape = ["h", "w + P"], logical_shape = ["h", "w"]'
    worker = cuda_worker(source, study([0, 3], padded, padded, 'grid = "h", block = "w"'), DOUBLED)
    for pitch in (3, 0, 3):
        passes(worker, pitch)
    assert "(1 of 2,013 differ); it was never written" in reason(worker, 3, 1)
    assert "The padding of `x` is poisoned" in reason(worker, 3, 2)
    assert reason(worker, 3, 3).startswith("wrote outside a buffer: y[2112]")


def test_functions_transpose_a_layout(cuda_worker):
    source = """
    __global__ void k(float *y, const float *x, int h, int w) {
        const int r = blockIdx.x, c = threadIdx.x, i = P && !FAULT ? c * h + r : r * w + c;
        y[i] = r * x[i];
    }"""
    functions = """
def right(x, h): return {'y': np.arange(h)[:, None] * x}
def turned(array, P): return array.T if P else array"""
    x = 'dtype = "float32", shape = ["h", "w"], to_device = "reference.py:turned"'
    y = 'dtype = "float32", shape = ["w if P else h", "h if P else w"]'
    y += ', from_device = "reference.py:turned"'
    worker = cuda_worker(source, study([0, 1], x, y, 'grid = "h", block = "w"'), functions)
    passes(worker, 0)
    passes(worker, 1)
    assert reason(worker, 1, 1).startswith("y[0, ")


def test_precision_is_a_parameter(cuda_worker):
    source = """
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    __global__ void k(P *y, const P *x, int h, int w) {
        const int i = blockIdx.x * w + threadIdx.x;
        if (FAULT != 1 || i != 7) y[i] = P(float(x[i]) * (FAULT == 2 && i == 7 ? 2.3f : 2));
    }"""
    types, typed = ["float", "__half", "__nv_bfloat16"], 'dtype = "{P}", shape = "h * w"'
    parts = types, f'{typed}, fill = "uniform"', typed, 'grid = "h", block = "w"'
    worker = cuda_worker(source, study(*parts, more="rtol = 0.02"), DOUBLED)
    for type in types:
        passes(worker, type)
        assert "never written" in reason(worker, type, 1)
        assert reason(worker, type, 2).startswith("y[7] = ")
    strict = cuda_worker(source, study(*parts), DOUBLED)
    passes(strict, "float")
    assert "set `rtol` to the error that you accept" in reason(strict, "__half", 0)


@pytest.mark.parametrize(
    ("type", "doubled"),
    [
        ("float3", "make_float3(2 * v.x, 2 * v.y, 2 * v.z)"),
        ("uchar4", "make_uchar4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w)"),
        ("__nv_bfloat16", "v + v"),
        ("__nv_bfloat162", "v + v"),
    ],
)
def test_a_buffer_holds_vectors_or_bfloat16(cuda_worker, type, doubled):
    source = f"""
    {"#include <cuda_bf16.h>" * ("bfloat" in type)}
    __global__ void k({type} *y, const {type} *x, int h, int w) {{
        const auto v = x[blockIdx.x];
        y[blockIdx.x] = FAULT && blockIdx.x == h - 1 ? v : {doubled};
    }}"""
    typed = f'dtype = "{type}", shape = "h"'
    worker = cuda_worker(
        source, study([1], typed, typed, 'grid = "x_shape_0", block = "P"'), DOUBLED
    )
    passes(worker, 1)
    assert reason(worker, 1, 1).startswith("y[32")
