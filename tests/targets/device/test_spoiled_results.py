"""The default check rejects every error beyond rounding, and passes sums in any order."""

import numpy as np
import pyopencl as cl
import pytest

from autotune.formats.c_types import C_TYPES
from autotune.targets.device.buffers.guarded import poison
from autotune.targets.device.checking.tolerance import Bounds, Tolerance
from autotune.targets.opencl.checker import OpenCLChecker
from autotune.targets.opencl.devices import open_device

FLOATS = [dtype for dtype in C_TYPES if np.dtype(dtype).kind in "fc"]
RANGES = ["plain", "sentinels", "outliers", "one outlier", "orders", "sparse", "not finite"]
SIZE = 512


@pytest.fixture(scope="module")
def passes(cpu):
    """Asks the device's checker and the host's, which must agree."""
    checker = OpenCLChecker(cl.CommandQueue(open_device(cpu)[0]), C_TYPES)

    def ask(got, expected, tolerance):
        buffer = checker.allocate("y", expected.shape, got)
        on_device = not checker.failures([checker.equal(buffer, expected, tolerance)])
        assert on_device == (not tolerance.exceeded(got, expected).any())
        return on_device

    return ask


def reference(rng, dtype, kind):
    """The values, and the places of those that are neither a sentinel nor nearly zero."""
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, SIZE, dtype, endpoint=True), np.arange(SIZE)
    limits = np.finfo(dtype)
    orders = np.log10(float(limits.max))
    values = rng.choice([-1, 1], SIZE) * rng.uniform(0.5, 2, SIZE)
    if dtype.kind == "c":
        values = values * np.exp(2j * np.pi * rng.random(SIZE))
    special = rng.random(SIZE) < rng.choice([0.1, 0.5, 0.75, 0.97])
    if kind == "plain":
        values, special = values * 10 ** rng.uniform(-0.7 * orders, 0.7 * orders), special & False
    elif kind == "orders":
        values, special = values * 10 ** (rng.uniform(-0.8, 0.8, SIZE) * orders), special & False
    elif kind == "sentinels":
        masks = [m for m in (-1e4, -1e9, 1e30, float(limits.max)) if abs(m) <= float(limits.max)]
        values[special] = rng.choice(masks) * (1 + 1j if dtype.kind == "c" else 1)
    elif kind in ("outliers", "one outlier"):
        special = special if kind == "outliers" else np.arange(SIZE) == 0
        values[special] *= 10 ** (0.85 * orders)
    else:
        values[special] = 0 if kind == "sparse" else rng.choice([np.nan, np.inf, -np.inf])
    return values.astype(dtype), np.flatnonzero(~special)


def spoiled(rng, expected, real):
    place = rng.choice(real)
    block = slice(place, place + rng.integers(1, 64))
    one, zeroed, unwritten, scaled = (expected.copy() for _ in range(4))
    zeroed[block] = 0 if expected[place] else 1
    unwritten[place] = np.broadcast_to(poison(expected, "y"), SIZE)[place]
    if expected.dtype.kind in "iu":
        one[place] ^= 1
        scaled[real] //= 2
    else:
        error = {16: 0.1, 32: 0.01, 64: 1e-8}[np.finfo(expected.dtype).bits]
        one[place] *= 1 + rng.choice([-error, error])
        scaled[real] *= 1 + error / 4
    return {"element": one, "block": zeroed, "scale": scaled, "unwritten": unwritten}


@pytest.mark.parametrize("dtype", C_TYPES)
def test_every_spoiled_result_is_rejected(passes, dtype):
    for seed in range(6):
        for kind in RANGES if dtype in FLOATS else ["plain"]:
            rng = np.random.default_rng([seed, RANGES.index(kind)])
            expected, real = reference(rng, np.dtype(dtype), kind)
            tolerance = Bounds.fit(expected, None, None).for_result(expected, expected)
            assert passes(expected, expected, tolerance), (seed, kind)
            for how, result in spoiled(rng, expected, real).items():
                assert not passes(result, expected, tolerance), (seed, kind, how)


def orders_of_summing(rng, terms):
    yield terms.cumsum(axis=0)[-1]
    yield rng.permutation(terms).cumsum(axis=0)[-1]
    yield terms.reshape(16, -1, SIZE).sum(axis=1).sum(axis=0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", ["cancelling", "positive", "masked", "orders"])
def test_sums_pass_in_any_order(passes, dtype, kind):
    """Halves are summed as floats, as kernels do."""
    for seed in range(3):
        rng, working = np.random.default_rng(seed), np.promote_types(dtype, np.float32)
        terms = rng.standard_normal((rng.choice([16, 256, 1024]), SIZE))
        terms = terms + 1j * terms[::-1, ::-1] if working.kind == "c" else terms
        orders = np.log10(float(np.finfo(dtype).max)) / 4
        terms *= 10 ** rng.uniform(-orders, orders, SIZE if kind == "orders" else 1)
        terms = (abs(terms) if kind == "positive" else terms).astype(dtype).astype(working)
        exact = terms.astype(np.promote_types(dtype, np.longdouble)).sum(axis=0)
        masked = rng.random(SIZE) < (0.7 if kind == "masked" else 0)
        expected, *results = (
            np.where(masked, np.finfo(dtype).min, sums).astype(dtype)
            for sums in (exact, *orders_of_summing(rng, terms))
        )
        bounds = Bounds.fit(expected, None, None)
        # The most exact of them plays the baseline, which leaves the others the least room.
        tolerance = bounds.for_result(results[-1], expected)
        for result in results:
            # Over many orders, a large sum that cancels needs an `atol` of the study's own.
            if kind != "orders" or passes(result, expected, bounds.lenient):
                assert passes(result, expected, tolerance), seed


def test_noise_where_a_result_should_be_zero_is_not_taken_for_small_values(passes):
    rng = np.random.default_rng(0)
    signal = np.where(rng.random(SIZE) < 0.6, rng.standard_normal(SIZE), 0)
    expected, one, other = (
        (signal + rng.standard_normal(SIZE) * noise).astype(np.float32)
        for noise in (1e-16, 1e-7, 3e-7)
    )
    assert passes(other, expected, Bounds.fit(expected, None, None).for_result(one, expected))
    assert passes(other, one, Bounds.fit(one, None, None).for_own_result(one))


def test_the_mean_of_a_sentinel_and_a_value_is_not_typical():
    assert Tolerance.fit(np.float32([1, 1e30]), None, None).atol == pytest.approx(1e-4)
