"""A call's values as a study's tables hold them. No array library is imported."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from autotune.errors import StudyError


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


def table_of(given: Any, key: str) -> Mapping[str, Any]:
    if given and not isinstance(given, Mapping):
        raise StudyError(f"give a dict, not {given!r:.60}", key)
    return given or {}
