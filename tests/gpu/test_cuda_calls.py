"""`tune_kernel` on CUDA source, with the arrays of the libraries that CUDA's users hold."""

import numpy as np
import pytest

import autotune
from tests.api.calls import worker_for_call

pytestmark = pytest.mark.gpu

X = np.random.default_rng(0).random(4096, np.float32)
ADD = """
__global__ void add(float *c, const float *a, const float *b, int n) {
    const int i = blockIdx.x * block_size_x + threadIdx.x;
    if (i < n) c[i] = a[i] + SIGN * b[i];
}"""


def passes(outcome):
    assert outcome.status == "ok", outcome.reason
    return outcome.timed[0]


def test_a_call_in_kernel_tuners_words_finds_a_right_winner_and_resumes(tmp_path):
    def tune():
        return autotune.tune_kernel(
            ADD,
            {"c": np.empty_like(X), "a": X, "b": X[::-1], "n": np.int32(X.size)},
            {"block_size_x": [64, 128], "SIGN": [1, -1]},
            problem_size="n",
            reference=lambda a, b: {"c": a + b},
            checks=[{"c": X[:99], "a": X[:99], "b": X[1:100], "n": np.int32(99)}],
            metrics={"bytes_per_s": "12 * n / time_s"},
            db=tmp_path / "add.sqlite",
        )

    first = tune()
    trials = first.trials()
    assert first.config["SIGN"] == 1
    assert trials.status.tolist() == ["ok" if sign == 1 else "wrong" for sign in trials.SIGN]
    assert (trials.bytes_per_s.dropna() > 0).sum() == 2
    assert tune().trials().started_at.tolist() == trials.started_at.tolist()


def test_a_template_with_shared_memory_constants_a_struct_and_null(card):
    source = """
    struct Range { short first; float gain; };
    __constant__ float taps[3];
    template <int BLOCK>
    __global__ void mirror(float *y, const float *x, const float *none, Range range) {
        extern __shared__ float kept[];
        const int i = blockIdx.x * BLOCK + threadIdx.x;
        kept[threadIdx.x] = x[i];
        __syncthreads();
        if (!none) y[i] = range.gain * kept[BLOCK - 1 - threadIdx.x] + taps[range.first];
    }"""
    struct = np.array((2, 1.5), np.dtype([("first", "i2"), ("gain", "f4")], align=True))
    with worker_for_call(
        card,
        source,
        {"y": X, "x": X + 1, "none": None, "span": struct},
        {"P": [64, 128]},
        kernel="mirror<P>",
        grid="x_size // P",
        block="P",
        shared="4 * P",
        constants={"taps": np.float32([1, 2, 3])},
        reference=lambda x, taps: {"y": 1.5 * x.reshape(-1, 64)[:, ::-1].ravel() + taps[2]},
    ) as worker:
        assert passes(worker.first({"P": 64})).measurements["work_groups"] == 64
        assert worker.measure({"P": 128}).status == "wrong"


def added(card, c, a, b, reference):
    args, space = {"c": c, "a": a, "b": b, "n": X.size}, {"block_size_x": [64], "SIGN": [1, -1]}
    with worker_for_call(card, ADD, args, space, problem_size="n", reference=reference) as worker:
        passes(worker.first({"block_size_x": 64, "SIGN": 1}))
        assert worker.measure({"block_size_x": 64, "SIGN": -1}).status == "wrong"


def test_cupy_arrays_are_arguments_and_results(card):
    cupy = pytest.importorskip("cupy")
    a, b, c = cupy.asarray(X), cupy.asarray(X[::-1].copy()), cupy.asarray(0 * X)
    added(card, c, a, b, lambda a, b: {"c": cupy.add(a, b, out=a)})
    assert (a.get() == X).all()
    assert not c.get().any()


def test_torch_tensors_are_arguments_and_results(card):
    torch = pytest.importorskip("torch")
    a = torch.tensor(X, device="cuda", requires_grad=True).reshape(64, 64)
    added(card, torch.empty_like(a), a, a.T, lambda a, b: {"c": a.add_(b)})
    assert (a.detach().cpu().numpy().ravel() == X).all()


def test_bfloat16_tensors_and_a_scalar_of_them(card):
    torch = pytest.importorskip("torch")
    source = """
    #include <cuda_bf16.h>
    __global__ void scale(__nv_bfloat16 *y, const __nv_bfloat16 *x, __nv_bfloat16 a) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        y[i] = __float2bfloat16(K * __bfloat162float(a) * __bfloat162float(x[i]));
    }"""
    x = torch.tensor(X, device="cuda").bfloat16()
    with worker_for_call(
        card,
        source,
        {"y": torch.empty_like(x), "x": x, "a": torch.tensor(1.5, dtype=torch.bfloat16)},
        {"K": [1, 2]},
        grid="x_size // 64",
        block=64,
        reference=lambda x, a: {"y": a * x},
    ) as worker:
        passes(worker.first({"K": 1}))
        assert worker.measure({"K": 2}).status == "wrong"


def test_an_array_is_a_texture(card):
    source = """
    __global__ void flip(float *y, cudaTextureObject_t x) {
        y[blockIdx.x * 128 + threadIdx.x] = K * tex2D<float>(x, threadIdx.x, 31 - blockIdx.x);
    }"""
    args = {"y": X.reshape(32, 128), "x": X.reshape(32, 128)}
    with worker_for_call(
        card, source, args, {"K": [1]}, grid=32, block=128, reference=lambda x: {"y": x[::-1]}
    ) as worker:
        passes(worker.first({"K": 1}))
