"""Reads the arrays that a study's files and functions give, and holds them to a type and shape."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from autotune.errors import StudyError, suggestion
from autotune.formats.c_types import C_TYPES
from autotune.targets import functions
from autotune.targets.device.buffers.dtypes import BFLOAT16, ElementType
from autotune.targets.device.buffers.precision import host_dtype, loaded, rounded
from autotune.targets.device.checking.tolerance import Array

Shape = tuple[int, ...]


def load(path: Path) -> Any:
    """Gives an array, or for an archive a dict of them."""
    try:
        with functions.ACCESSES.watch():
            found = np.load(path)
        return found if isinstance(found, np.ndarray) else dict(found)
    except FileNotFoundError:
        raise StudyError(f"there is no file {path}") from None
    except (OSError, ValueError, EOFError, BadZipFile):
        raise StudyError(f"{path} is not a whole file of numbers that numpy saved") from None


def pick(name: str, given: object) -> object:
    """One buffer's part of what may be several arrays: a dict, or an object such as a matrix."""
    if isinstance(given, Mapping):
        if name not in given:
            raise StudyError(f"gives nothing for `{name}`; {suggestion(name, map(str, given))}")
        return given[name]
    # A list has attributes too, such as `count` and `index`, but those are no arrays.
    part = None if hasattr(given, "__array__") else getattr(given, name, None)
    return part if hasattr(part, "__array__") or isinstance(part, list) else given


def numbers(array: Array) -> Array:
    """A struct becomes a row of its members if all have one type, and of its bytes otherwise."""
    if not array.dtype.names:
        return array
    rows = np.ascontiguousarray(array).reshape(*array.shape, 1)
    return rows.view(member_type(array.dtype) or np.uint8)


def member_type(struct: np.dtype[Any]) -> str | None:
    """The type of every member of a struct that has no gaps, if there is such a type."""
    members = [struct[name] for name in struct.names or ()]
    types = {member.base.name for member in members}
    is_dense = sum(member.itemsize for member in members) == struct.itemsize
    return types.pop() if is_dense and len(types) == 1 and types <= C_TYPES.keys() else None


def conform(name: str, values: object, type: ElementType | None, shape: Shape | None) -> Array:
    """`shape` counts elements of the type. What is not given is the array's own."""
    array = _as_array(name, values, type)
    if type is None:
        return _shaped(name, _in_own_type(name, array), shape)
    dtype = host_dtype(type.scalar)
    if array.dtype.kind not in "biuf" + "c" * (dtype.kind == "c"):
        raise StudyError(f"gives {array.dtype} values for `{name}`, which holds {type.scalar}")
    if dtype.kind == "c" and array.dtype.kind == "f" and _are_pairs(array.shape, shape):
        array = np.ascontiguousarray(array, np.finfo(dtype).dtype).view(dtype)[..., 0]
    if shape is None and type.width > 1:
        shape = _count_vectors(name, array, type.width)
    shaped = _shaped(name, array, shape and type.logical(shape))
    cast = rounded(shaped, type.scalar)
    if dtype.kind in "iu" and not np.array_equal(cast, shaped):
        raise StudyError(
            f"gives values for `{name}` that {dtype} cannot hold; if the kernel rounds or wraps "
            f"them, do the same with .astype(np.{dtype})"
        )
    return cast


def _as_array(name: str, values: Any, type: ElementType | None) -> Array:
    if values is None:
        raise StudyError(f"gives None for `{name}`; return an array")
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.hasobject and isinstance(values, tuple | list):
        raise StudyError(
            f'gives several arrays for `{name}`; return them by name, as in {{"{name}": …}}'
        )
    # numpy saves bfloat16 as two bytes of no type.
    if array.dtype.name == BFLOAT16 or array.dtype == "V2":
        if type is None:
            raise StudyError(f'gives bfloat16 values for `{name}`; add dtype = "{BFLOAT16}"')
        return loaded(array, BFLOAT16)
    if array.dtype.names and type is not None:
        if not member_type(array.dtype):
            raise StudyError(
                f"gives structs with members of several types for `{name}`. Those can be an "
                "input, with no `dtype`; otherwise give their bytes, as `array.view(np.uint8)`"
            )
        return numbers(array)
    return array


def _in_own_type(name: str, array: Array) -> Array:
    dtype = np.dtype(np.uint8) if array.dtype.kind == "b" else array.dtype.newbyteorder("=")
    if dtype.hasobject or not (dtype.names or dtype.name in C_TYPES):
        raise StudyError(f"gives {array.dtype} values for `{name}`; give an array of numbers")
    return np.ascontiguousarray(array, dtype)


def _are_pairs(given: Shape, shape: Shape | None) -> bool:
    """Whether real numbers stand for complex ones, as those of a `float2` do."""
    return given[-1:] == (2,) and (len(given) > 1 if shape is None else given[:-1] == shape)


def _count_vectors(name: str, array: Array, width: int) -> Shape:
    if array.ndim > 1 and array.shape[-1] == width:
        return array.shape[:-1]
    if array.ndim == 1 and not array.size % width:
        return (array.size // width,)
    raise StudyError(
        f"gives shape {array.shape} for `{name}`, which holds vectors of {width}; make the last "
        f"size {width}, or declare the buffer with a scalar `dtype` and {width} as its last size"
    )


def _shaped(name: str, array: Array, shape: Shape | None) -> Array:
    if shape is None:
        if not array.size:
            raise StudyError(f"gives an empty array for `{name}`; a buffer needs an element")
        return np.atleast_1d(array)
    axes = [[size for size in given if size != 1] for given in (array.shape, shape)]
    flat = array.size == math.prod(shape) and min(map(len, axes)) <= 1
    if axes[0] != axes[1] and not flat:
        raise StudyError(
            f"gives shape {array.shape} for `{name}`, whose shape is {shape}; make them agree"
        )
    return array.reshape(shape)


def generate(fill: str, dtype: np.dtype[Any], shape: Shape, rng: np.random.Generator) -> Array:
    if fill == "zeros":
        return np.zeros(shape, dtype)
    if dtype.kind in "iu":
        if fill == "uniform":
            return rng.integers(0, 100, shape).astype(dtype)
        spread = np.rint(rng.standard_normal(shape) * 16).clip(-127, 127)
        return (abs(spread) if dtype.kind == "u" else spread).astype(dtype)
    draw: Any = rng.standard_normal if fill == "normal" else rng.random
    precision = np.float64 if dtype.name in ("float64", "complex128") else np.float32
    if dtype.kind == "c":
        return np.asarray(draw((*shape, 2), dtype=precision).view(dtype).reshape(shape))
    return np.asarray(draw(shape, dtype=precision).astype(dtype, copy=False))
