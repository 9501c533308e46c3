"""Arrays of any library, as numpy arrays on the host. None of those libraries is imported."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autotune.targets.device.buffers.arrays import member_type, numbers

Array = NDArray[Any]


def is_bfloat16(given: object) -> bool:
    return str(getattr(given, "dtype", "")).endswith("bfloat16")


def on_host(given: Any) -> Any:
    """What is no array stays as it is. numpy has no bfloat16, so that becomes float32."""
    if isinstance(given, np.generic | type):
        return given
    if isinstance(given, np.ndarray):
        array = given
    elif hasattr(given, "detach"):  # torch
        array = (given.float() if is_bfloat16(given) else given).numpy(force=True)
    elif hasattr(given, "get") and hasattr(given, "strides"):  # CuPy, pyopencl and PyCUDA
        array = given.get()
    elif hasattr(given, "copy_to_host"):  # Numba
        array = given.copy_to_host()
    elif hasattr(given, "__array__"):
        array = np.asarray(given)
    elif hasattr(given, "__dlpack__"):
        is_on_host = given.__dlpack_device__()[0] == 1
        array = np.from_dlpack(given) if is_on_host else np.from_dlpack(given, device="cpu")
    else:
        return given
    if is_bfloat16(given):  # A plain number takes the type that the kernel declares.
        return array.astype(np.float32) if array.ndim else float(array)
    return array if array.ndim else array[()]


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


def plain(given: Any) -> Any:
    """Python's own numbers, names and lists, from numpy's and from ranges and tuples."""
    if isinstance(given, np.dtype) or (isinstance(given, type) and issubclass(given, np.generic)):
        return np.dtype(given).name
    if isinstance(given := on_host(given), np.generic | np.ndarray):
        return given.tolist()
    if isinstance(given, PathLike):
        return str(Path(given).absolute())
    if isinstance(given, Mapping):
        return {name: plain(value) for name, value in given.items()}
    if isinstance(given, range) and given.step > 0 and given:
        return {"min": given[0], "max": given[-1], "step": given.step}  # bounded when it is read
    return [plain(item) for item in given] if isinstance(given, list | tuple | range) else given
