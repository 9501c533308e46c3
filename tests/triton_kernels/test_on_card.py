"""What the interpreter cannot show. `make test-gpu` runs these with `TEST_DEVICE=gpu`."""

import pytest
import torch
import triton
import triton.language as tl

import autotune
from tests.triton_kernels import kernels
from tests.triton_kernels.kernels import blocks, double, doubled, randn, stored_trials, with_fault

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(kernels.DEVICE == "cpu", reason="these need TEST_DEVICE=gpu"),
]


def test_a_tuned_kernel_is_captured_in_a_graph_and_an_untuned_one_says_so(database):
    kernel = autotune.triton(blocks(256, 512), ["n"])(double)
    x, other = randn(1024), randn(2048)
    doubled(kernel, x)
    graph = torch.cuda.CUDAGraph()
    with pytest.warns(RuntimeWarning, match="untuned in a CUDA graph"), torch.cuda.graph(graph):
        y, z = doubled(kernel, x), doubled(kernel, other)
    x += 1
    graph.replay()
    assert torch.equal(y, 2 * x)
    assert torch.equal(z, 2 * other)
    assert len(kernel.cache) == kernels.count_searches(database) == 1


# PyTorch 2.11 cannot leave an argument of a kernel at its default, under any autotuner.
COMPILED = autotune.triton(blocks(256, 512, FAULT=0), ["n"])(double)


def test_torch_compile_takes_the_kernel():
    def twice(x):
        y, n = torch.empty_like(x), x.numel()
        COMPILED[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, y, n)
        return y + 1

    x = randn(1000)
    assert torch.equal(torch.compile(twice, fullgraph=True)(x), 2 * x + 1)


def test_bfloat16_on_a_side_stream_is_checked():
    kernel = autotune.triton(with_fault(kernels.PARTIAL), ["n"])(double)
    with torch.cuda.stream(torch.cuda.Stream()), pytest.warns(RuntimeWarning, match="never"):
        x = randn(1 << 20, dtype=torch.bfloat16).abs() + 1
        assert torch.equal(doubled(kernel, x, 2 * x), 2 * x)


def test_tiles_that_do_not_fit_are_skipped(database):
    @triton.jit
    def product(a, c, k, DEPTH: tl.constexpr):
        rows, depth = tl.arange(0, 64), tl.arange(0, DEPTH)
        result = tl.zeros((64, 64), tl.float32)
        for start in range(0, k, DEPTH):
            left = tl.load(a + rows[:, None] * k + start + depth[None, :])
            right = tl.load(a + (start + depth[:, None]) * 64 + rows[None, :])
            result = tl.dot(left, right, result)
        tl.store(c + rows[:, None] * 64 + rows[None, :], result)

    configs = [triton.Config({"DEPTH": depth}, num_stages=8) for depth in (256, 16, 32, 64)]
    a, c = randn(64, 4096, dtype=torch.float16), torch.empty(64, 64, device="cuda")
    autotune.triton(configs, ["k"])(product)[(1,)](a, c, 4096)
    (_, status, reason), *others = stored_trials(database)
    assert (status, reason.split(":")[0]) == ("launch_failed", "OutOfResources")
    assert [status for _, status, _ in others] == ["ok"] * 3
