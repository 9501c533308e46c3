"""Turns logical values into those that a device stores, and back.

numpy has no bfloat16. The host holds such values as float32, and the device's buffer as uint16.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from autotune.errors import StudyError
from autotune.targets.device.buffers.dtypes import BFLOAT16, ElementType, element_type
from autotune.targets.device.checking.tolerance import Array, element


def bfloat16() -> np.dtype[Any]:
    try:
        import ml_dtypes
    except ImportError:
        raise StudyError(
            "bfloat16 needs the ml_dtypes package; install it with `pip install ml_dtypes`"
        ) from None
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def host_dtype(scalar: str) -> np.dtype[Any]:
    return np.dtype("float32" if scalar == BFLOAT16 else scalar)


def stored_dtype(scalar: str) -> np.dtype[Any]:
    return np.dtype("uint16" if scalar == BFLOAT16 else scalar)


def stored(values: Array, scalar: str) -> Array:
    """Rounds without complaint. `misfit` says whether that loses more than digits."""
    with np.errstate(all="ignore"):
        if scalar == BFLOAT16:
            return np.ascontiguousarray(values, bfloat16()).view(np.uint16)
        return np.ascontiguousarray(values, scalar)


def loaded(values: Array, scalar: str) -> Array:
    if scalar != BFLOAT16:
        return values
    with np.errstate(all="ignore"):
        return values.view(bfloat16()).astype(np.float32)


def rounded(values: Array, scalar: str) -> Array:
    return loaded(stored(values, scalar), scalar).reshape(values.shape)


def misfit(name: str, values: Array, scalar: str) -> str | None:
    """Describes the first value that the type would wrap around, cut off or make infinite."""
    if values.dtype.name == scalar:
        return None
    held = rounded(values, scalar)
    lost = held != values if held.dtype.kind in "iu" else np.isinf(held) & np.isfinite(values)
    if not lost.any():
        return None
    first = int(np.argmax(lost))
    return f"{scalar} cannot hold {element(name, first, values.shape)} = {values.flat[first]:.10g}"


def choices(texts: Iterable[str]) -> list[ElementType]:
    """The types that the parameters can give a buffer, from their names."""
    found = {text: element_type(text) for text in texts}
    forms = {(one.width, "complex" in one.scalar): text for text, one in found.items()}
    if len(forms) > 1:
        first, second, *_ = forms.values()
        raise StudyError(
            f"`{first}` and `{second}` do not hold the same count of numbers. Give the type of one "
            "number, such as float32; a kernel may take that buffer as a pointer to vectors"
        )
    return list(dict.fromkeys(found.values()))


def widest(types: Sequence[ElementType]) -> ElementType:
    """The type of the logical array, which holds the values of all the others."""
    if len(types) == 1:
        return types[0]
    dtypes = [host_dtype(one.scalar) for one in types]
    common = np.result_type(*dtypes)
    are_integers = all(dtype.kind in "iu" for dtype in dtypes)
    return types[0]._replace(scalar="int64" if are_integers and common.kind == "f" else common.name)
