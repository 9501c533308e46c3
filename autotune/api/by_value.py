"""Spells a numpy struct, a `pyopencl.cltypes` vector or a complex number as an entry of `args`."""

import cmath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autotune.errors import StudyError
from autotune.formats.c_types import C_TYPES, vector_name

_BFLOAT16 = "bfloat16"
"""It comes from ml_dtypes, and numpy takes it for raw bytes."""


def is_by_value(value: object) -> bool:
    """Whether it is one struct, vector, complex number or bfloat16, and no other number."""
    if isinstance(value, np.generic | np.ndarray):
        dtype = value.dtype
        return value.ndim == 0 and bool(dtype.names or dtype.kind == "c" or dtype.name == _BFLOAT16)
    return isinstance(value, complex)


def argument_text(value: object) -> str:
    """The kernel gets every bit of every member. Raises `StudyError` for one that C lacks."""
    if type(value) is complex and cmath.isfinite(value):
        # Like a plain float, it takes the precision that the kernel declares.
        return f"[{value.real!r}, {value.imag!r}]"
    return _text(np.asarray(value))


def _text(value: NDArray[Any]) -> str:
    dtype = value.dtype
    if value.ndim:
        items = [value[(*index, ...)] for index in np.ndindex(value.shape)]
        if dtype.names is None and dtype.kind in "iuf":
            return f"{_name(dtype)}([{', '.join(map(_number, items))}])"
        return f"[{', '.join(map(_text, items))}]"
    if width := _width(dtype):
        parts = ", ".join(_number(value[f"s{index}"]) for index in range(width))
        return f"{vector_name(_name(dtype[0]), width)}({parts})"
    if dtype.names is not None:
        return _struct(value)
    if dtype.kind == "c":
        return f"{_name(dtype)}({_number(value.real)}, {_number(value.imag)})"
    if dtype.kind in "bSV" and dtype.name != _BFLOAT16:
        return _text(np.frombuffer(value.tobytes(), np.uint8))
    return f"{_name(dtype)}({_number(value)})"


def _name(dtype: np.dtype[Any]) -> str:
    if dtype.name not in (*C_TYPES, _BFLOAT16):
        raise StudyError(f"a kernel has no type like {dtype}; use an integer or a float")
    return dtype.name


def _number(value: NDArray[Any]) -> str:
    native = value.astype(_name(value.dtype))
    if native.dtype.kind in "iu":
        return str(native.item())
    text = repr(float(str(native[()])))
    if native.dtype.type(float(text)).tobytes() != native.tobytes():
        return f"bits({native.view(f'u{native.itemsize}').item():#x})"
    return text if np.isfinite(native) else repr(text)


def _width(dtype: np.dtype[Any]) -> int | None:
    """The number of parts if it is a vector, whose fields pyopencl calls s0, s1 and so on."""
    names = tuple(name for name in dtype.names or () if name != "padding0")
    width = len(names)
    if width not in (2, 3, 4, 8, 16) or names != tuple(f"s{index}" for index in range(width)):
        return None
    part = dtype[0]
    is_dense = all(_field(dtype, name) == (i * part.itemsize, part) for i, name in enumerate(names))
    size = part.itemsize * (4 if width == 3 else width)
    return width if is_dense and part.kind in "iuf" and dtype.itemsize == size else None


def _field(dtype: np.dtype[Any], name: str) -> tuple[int, np.dtype[Any]]:
    assert dtype.fields
    return dtype.fields[name][1], dtype[name]


def _struct(value: NDArray[Any]) -> str:
    """The padding is spelled out only if it is not what C would add."""
    dtype, end, members = value.dtype, 0, []
    is_natural = _natural_alignment(dtype) is not None
    for name in _names(dtype):
        offset, field = _field(dtype, name)
        if offset < end:
            return f"union({_text(np.frombuffer(value.tobytes(), np.uint8))})"
        if offset > end and not is_natural:
            members.append(f"padding({offset - end})")
        members.append(_text(value[name]))
        end = offset + field.itemsize
    if not members:
        raise StudyError("a struct needs at least one member")
    if dtype.itemsize > end and not is_natural:
        members.append(f"padding({dtype.itemsize - end})")
    return f"struct({', '.join(members)}{'' if is_natural else ', pack=1'})"


def _names(dtype: np.dtype[Any]) -> list[str]:
    """The fields that take room, in the order of memory."""
    names = (name for name in dtype.names or () if dtype[name].itemsize)
    return sorted(names, key=lambda name: _field(dtype, name)[0])


def _natural_alignment(dtype: np.dtype[Any]) -> int | None:
    """None unless C lays out such members in just this way. Numpy does not align vectors."""
    dtype = dtype.base
    if dtype.names is None or _width(dtype):
        is_bytes = dtype.type in (np.bytes_, np.void) and dtype.names is None
        return 1 if is_bytes else dtype.itemsize
    end, largest = 0, 1
    for name in _names(dtype):
        offset, field = _field(dtype, name)
        alignment = _natural_alignment(field)
        if alignment is None or offset != end + -end % alignment:
            return None
        end, largest = offset + field.itemsize, max(largest, alignment)
    return largest if dtype.itemsize == end + -end % largest else None
