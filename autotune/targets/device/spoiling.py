"""Spoiled copies of a right array, which a check that works must reject."""

from collections.abc import Iterator

import numpy as np

from autotune.targets.audit import SMALL_ERROR
from autotune.targets.device.tolerance import Array


def spoiled_copies(right: Array) -> Iterator[tuple[str, Array]]:
    """Yields each copy with words for what was done to it, as `check_warning` takes them."""
    flat = right.ravel()
    real = np.flatnonzero((flat != 0) & np.isfinite(flat))
    if not len(real):
        yield "a result that holds no number but zero", right
        return
    yield "a result that is all zeros", np.zeros_like(right)
    typical = real[np.argsort(abs(flat[real]))[len(real) // 2]]
    copy = right.copy()
    if right.dtype.kind in "iu":
        copy.flat[typical] -= np.sign(flat[typical]) * max(1, int(abs(flat[typical]) * SMALL_ERROR))
    else:
        copy.flat[typical] *= 1 - SMALL_ERROR
    yield f"{copy.flat[typical]:.6g} in place of {flat[typical]:.6g}", copy
