"""Gives a number one of the types that a kernel takes by value."""

from functools import cache
from typing import Any

import numpy as np

from autotune.model import Value
from autotune.targets.device.buffers.dtypes import BFLOAT16
from autotune.targets.device.buffers.precision import bfloat16


@cache
def scalar_dtype(name: str) -> np.dtype[Any]:
    return bfloat16() if name == BFLOAT16 else np.dtype(name)


def is_whole(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu"


def scalar(number: Value, dtype: np.dtype[Any]) -> np.generic | None:
    """A float is rounded. Returns None if the number lies outside the type's range."""
    try:
        with np.errstate(over="raise"):
            held: np.generic = dtype.type(number)
    except (ArithmeticError, ValueError):
        return None
    # Unlike numpy's other types, bool and bfloat16 take any number without complaint.
    if is_whole(dtype):
        return held if held.item() == number else None
    overflows = dtype.name == BFLOAT16 and np.isinf(held) and np.isfinite(float(number))
    return None if overflows else held
