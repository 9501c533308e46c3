"""Recordings of kernels that do not exist, so that the search is not fitted to one real matrix.

Each follows a simple model of a GPU. A configuration also has a lasting luck of its own and some on
each shape, which no model of the tuner's can foresee.
"""

import csv
import math
import random
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path

PROCESSORS = 108
SIZES = [1, 4, 8, 12, 16, 24, 32, 48, 64, 100, 128, 200, 256, 384, 512, 777, 1024, 2048, 3000, 4096]


def tiles(
    M: int,
    N: int,
    K: int,
    rows: int,
    columns: int,
    depth: int,
    warps: int,
    buffers: int,
    split: int,
) -> float | None:
    """A matrix product. Small tiles fill the device, and large ones load less."""
    if (rows + columns) * depth * buffers > 16_000:
        return None
    waves = math.ceil(math.ceil(M / rows) * math.ceil(N / columns) * split / PROCESSORS)
    work = rows * columns + 40 * (rows + columns) * (1.3 - 0.3 * buffers)
    misfit = 1 + 0.08 * math.log2(rows * columns / warps / 1024) ** 2
    return waves * work * (1 + 4 / depth) * misfit * K / split * (0.93 + 0.07 * split) + 4e5


def row_sums(
    M: int, N: int, K: int, threads: int, rows: int, vector: int, unroll: int, way: str
) -> float | None:
    """Sums of M rows of N elements of K bytes. Which way is best depends on the rows' length."""
    if threads * rows > 1024:
        return None
    groups = math.ceil(M / rows) * (8 if way == "atomic" else 1)
    steps = math.ceil(N / threads / vector / unroll / (8 if way == "atomic" else 1)) * unroll
    step = (1 + vector * K / 16) * (1 + 1 / unroll) * max(1, threads * rows / 256)
    finish = {"tree": 3 * math.log2(threads), "shuffle": 5 + threads / 24, "atomic": 40}[way]
    return math.ceil(groups / PROCESSORS / 2) * (steps * step + finish) + 25


Kernel = tuple[
    Callable[..., float | None], Sequence[tuple[int, int]], Mapping[str, Sequence[object]]
]
KERNELS: dict[str, Kernel] = {
    "tiles": (
        tiles,
        [(512, 2048), (2048, 512), (8192, 1024)],
        {
            "rows": [8, 16, 32, 64, 128, 256],
            "columns": [16, 32, 64, 128, 256],
            "depth": [8, 16, 32],
            "warps": [2, 4, 8],
            "buffers": [1, 2],
            "split": [1, 2, 4],
        },
    ),
    "row-sums": (
        row_sums,
        [(1000, 4), (16384, 2), (200_000, 4)],
        {
            "threads": [32, 64, 128, 256, 512, 1024],
            "rows": [1, 2, 4, 8],
            "vector": [1, 2, 4, 8],
            "unroll": [1, 2, 4],
            "way": ["tree", "shuffle", "atomic"],
        },
    ),
}


def write(name: str, folder: Path) -> Path:
    (kernel, others, parameters), rng = KERNELS[name], random.Random(name)
    path = folder / f"{name}.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["M", "N", "K", *parameters, "status", "time_s"])
        for values in product(*parameters.values()):
            luck = rng.gauss(0, 0.03)
            for M, (N, K) in product(SIZES, others):
                cost, here = kernel(M, N, K, *values), rng.gauss(luck, 0.01)
                for _ in range(3):
                    time_s = cost and f"{1e-9 * cost * rng.lognormvariate(here, 0.01):.4g}"
                    writer.writerow([M, N, K, *values, "ok" if cost else "launch_failed", time_s])
    return path
