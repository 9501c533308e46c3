"""Spoiled copies of a right array, which a check that works must reject."""

from collections.abc import Iterator

import numpy as np

from autotune.targets.audit import SMALL_ERROR
from autotune.targets.device.checking.magnitudes import magnitudes, ordinary_sizes, quantile
from autotune.targets.device.checking.tolerance import Array

Spoiled = Iterator[tuple[str, Array]]
"""Each copy comes with words for what was done to it, as `check_warning` takes them."""

SMALLEST_SHARE = 0.1


def unwritten(before_launch: Array | None) -> Spoiled:
    if before_launch is not None:
        yield "a launch that writes nothing", before_launch


def blanks(right: Array) -> Spoiled:
    """What a kernel that computes nothing could write."""
    yield "a result that is all zeros", np.zeros_like(right)
    if right.dtype.kind in "fc":
        yield "a result that is all NaN", np.full_like(right, np.nan)
    if right.dtype.kind == "f" and np.isinf(right.flat[0]):
        yield f"a result that is all {right.flat[0]}", np.full_like(right, right.flat[0])


def small_error(right: Array, matters: Array | None = None) -> Spoiled:
    """Spoils one typical element, of those that `matters` marks."""
    sizes = magnitudes(right)
    if matters is not None:
        sizes = np.where(matters, sizes, 0)
    if not len(ordinary := ordinary_sizes(sizes)):
        return
    typical = int(np.argmax(sizes == quantile(ordinary, 0.5)))
    copy, value = right.copy(), right.flat[typical].item()
    if right.dtype.kind in "iu":
        step = max(1, int(abs(value) * SMALL_ERROR))
        copy.flat[typical] = value - step if value > 0 else value + step
    else:
        copy.flat[typical] = value * (1 - SMALL_ERROR)
    if copy.flat[typical] != value:  # The smallest subnormal numbers have no such neighbour.
        yield f"{copy.flat[typical].item():.6g} in place of {value:.6g}", copy


def small_values_lost(right: Array, matters: Array | None = None) -> Spoiled:
    """Zeroes the smallest tenth of the values, which a tolerance fit for the large ones misses."""
    sizes = magnitudes(right)
    if matters is not None:
        sizes = np.where(matters, sizes, 0)
    if len(ordinary := ordinary_sizes(sizes)):
        limit = quantile(ordinary, SMALLEST_SHARE)
        lost = (sizes > 0) & (sizes <= limit)
        how = f"zeros in place of the {np.count_nonzero(lost):,} values up to {limit:.3g}"
        yield how, np.where(lost.reshape(right.shape), right.dtype.type(0), right)
