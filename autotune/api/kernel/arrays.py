"""A kernel's arrays in the forms that a reference and a study's files need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from autotune.targets.device.buffers.arrays import member_type, numbers

Array = NDArray[Any]


def copy_of(given: Any, hosted: Array) -> Any:
    """A reference is written in the caller's library, if that is one to compute with."""
    if hasattr(given, "detach"):  # torch
        return given.detach().clone()
    return given.copy() if type(given).__module__.startswith("cupy") else hosted.copy()


def as_rows(array: Array) -> Array:
    """Structs whose members have one type, as rows of those. A `float3` has three."""
    if not member_type(array.dtype):
        return array
    return numbers(array)[..., :3] if is_vector_of_three(array) else numbers(array)


def is_vector_of_three(array: Array) -> bool:
    return array.dtype.names == ("s0", "s1", "s2", "padding0")


def without_stray_bytes(array: Array) -> Array:
    """The padding of a struct holds any bytes, which would make equal data look changed."""
    if not array.dtype.names:
        return array
    clean = np.zeros(array.shape, array.dtype)
    _copy_members(array, clean)
    return clean


def _copy_members(source: Array, target: Array) -> None:
    for name in source.dtype.names or ():
        _copy_members(source[name], target[name])
    if not source.dtype.names:
        target[...] = source
