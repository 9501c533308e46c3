"""A half-precision matrix product with 128 configurations, for benchmarks.triton_matmul."""

import torch
import triton
import triton.language as tl

CONFIGS = [
    triton.Config({"ROWS": rows, "COLUMNS": columns, "DEPTH": depth}, warps, stages)
    for rows in (16, 32, 64, 128)
    for columns in (32, 64, 128, 256)
    for depth in (64, 128)
    for warps in (4, 8)
    for stages in (3, 4)
]


@triton.autotune(configs=CONFIGS, key=["M", "N", "K"])
@triton.jit(do_not_specialize=["M"])
def product(a, b, c, M, N, K, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr):
    y, x = tl.swizzle2d(
        tl.program_id(1), tl.program_id(0), tl.num_programs(1), tl.num_programs(0), 8
    )
    i = y * ROWS + tl.arange(0, ROWS)[:, None]
    j = x * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, K, DEPTH):
        k = start + tl.arange(0, DEPTH)
        from_a = tl.load(a + i * K + k[None, :], mask=(i < M) & (k[None, :] < K), other=0.0)
        from_b = tl.load(b + k[:, None] * N + j, mask=(k[:, None] < K) & (j < N), other=0.0)
        sums += tl.dot(from_a, from_b)
    tl.store(c + i * N + j, sums, mask=(i < M) & (j < N))


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    c = a.new_empty(a.shape[0], b.shape[1])

    def grid(meta: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(meta["N"], meta["COLUMNS"]), triton.cdiv(meta["M"], meta["ROWS"])

    product[grid](a, b, c, *c.shape, a.shape[1])
    return c
