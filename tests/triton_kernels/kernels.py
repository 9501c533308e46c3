"""Kernels whose `FAULT` plants a mistake, and whose `SLOW` makes the right ones slower."""

import json
import os
import sqlite3
from contextlib import closing

import torch
import triton
import triton.language as tl

DEVICE = "cuda" if os.environ.get("TEST_DEVICE") == "gpu" else "cpu"
WRONG, PARTIAL, SPOILING, OVERRUN, IDLE, SLIGHT, REFUSED = map(tl.constexpr, range(1, 8))


@triton.jit
def double(x, y, n, BLOCK: tl.constexpr, FAULT: tl.constexpr = 0):
    tl.static_assert(FAULT != REFUSED, "this one is refused")
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at, at < n)
    result = values + values
    end = n
    if FAULT == WRONG:
        result = tl.where(at == 77, result + 1, result)
    if FAULT == SLIGHT:
        result = (result * 1.01).to(values.dtype)
    if FAULT == PARTIAL:
        end = n - 3
    if FAULT == OVERRUN:
        end = n + 1
    if FAULT == SPOILING:
        tl.store(x + at, result, at < 1)
    if FAULT != IDLE:
        tl.store(y + at, result, at < end)


@triton.jit
def total(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out, tl.sum(tl.load(x + at, at < n, 0.0)))


@triton.jit
def partial_sums(x, y, sums, n, BLOCK: tl.constexpr, EXTRA: tl.constexpr = 0):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at, at < n, 0.0)
    tl.store(sums + tl.program_id(0), tl.sum(values) + EXTRA)
    if y is not None:
        tl.store(y + at, 2 * values, at < n)


def blocks(*sizes, **others):
    return [triton.Config({"BLOCK": size, **others}) for size in sizes]


def with_fault(fault, right=(64, 128, 256)):
    """The faulty configuration needs the fewest programs, so in the interpreter it is fastest."""
    return [*blocks(*right, FAULT=0), *blocks(1024, FAULT=fault.value)]


def grid(n):
    return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)


def randn(*shape, dtype=torch.float32):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(1)).to(DEVICE, dtype)


def doubled(kernel, x, y=None):
    y = torch.empty_like(x) if y is None else y
    kernel[grid(x.numel())](x, y, x.numel())
    return y


def stored_trials(database):
    """Those of the latest search, as (configuration, status, reason)."""
    query = """SELECT config, status, reason FROM trials
               WHERE search_id = (SELECT max(id) FROM searches)"""
    with closing(sqlite3.connect(database)) as connection:
        return [(json.loads(key), *rest) for key, *rest in connection.execute(query)]


def count_searches(database):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("SELECT count(*) FROM searches").fetchone()[0]
