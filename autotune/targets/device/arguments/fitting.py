"""Holds each argument to the type that its kernel declares.

A driver checks a scalar's size at most, so it takes an int for a float without a word.
"""

from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from autotune.errors import StudyError
from autotune.formats.c_types import vector_name
from autotune.targets.device.arguments.forms import Argument
from autotune.targets.device.arguments.scalars import is_whole, scalar, scalar_dtype
from autotune.targets.device.arguments.signatures import Declaration, Element, Member
from autotune.targets.device.buffers.dtypes import BFLOAT16
from autotune.targets.device.buffers.guarded import GuardedBuffer


class MisfitError(StudyError):
    """The kernel cannot take an argument. The message says how to mend that."""

    depends_on: tuple[str, ...] = ()
    """The parameters and problem values with whose other values the argument may fit."""


@dataclass(frozen=True)
class Doubt:
    """A difference in type that may be meant."""

    text: str
    always_warns: bool = False
    """Otherwise a result that an independent reference passes shows that it is meant."""


UNKNOWN = Doubt("has a type that the compiler would not describe, so it is not checked")


_DECLARED_AS = {
    "buffer": "buffer",
    "offset": "buffer",
    "null": "buffer",
    "image": "buffer",
    "local": "local",
}
"""The kind of declaration that takes each kind of argument. Any other is passed by value."""


def require_kind(declared: Declaration, argument: Argument) -> None:
    if _DECLARED_AS.get(argument.kind, "scalar") != declared.kind:
        fixes = {
            "scalar": value_fix(declared.element),
            "buffer": "pass a buffer's name, offset(buffer, elements) or NULL",
            "local": "pass local(bytes)",
        }
        raise MisfitError(fixes[declared.kind])


def converted(declared: Declaration | None, number: np.generic) -> np.generic:
    """Gives a scalar without a type the declared one. Raises `MisfitError` if it does not fit."""
    element = declared.element if declared else None
    if element is None:
        raise MisfitError("the driver does not tell its type, so give that, as in int32(…)")
    if element.dtype is None or element.width > 1:
        raise MisfitError(value_fix(element))
    return as_dtype(number, element.dtype)


def as_dtype(number: np.generic, name: str) -> np.generic:
    value, dtype = number.item(), scalar_dtype(name)
    if is_whole(dtype) and not float(value).is_integer():
        raise MisfitError(f"{value} is not a whole number")
    held = scalar(int(value) if is_whole(dtype) else value, dtype)
    if held is None or (value and not held):
        raise MisfitError(f"{dtype} cannot hold {value}")
    return held


def sign_doubt(value: np.generic, dtype: str) -> Doubt | None:
    """`dtype` differs from that of the value in its sign at most."""
    if value.dtype.kind in "iu" and (arrives := value.view(dtype).item()) != value.item():
        return Doubt(f"cannot hold {value}, which arrives as {arrives}", always_warns=True)
    return None


def scalar_doubt(declared: Declaration, value: np.generic) -> Doubt | None:
    """Raises `MisfitError` if the kernel would read the bytes as another number."""
    element, given = declared.element, value.dtype
    if element is None:
        return UNKNOWN if declared.is_alias else None
    part = value.real.dtype
    if element.dtype is None:
        fits = may_be_member(element, part) or _are_packed(element, part)
        if element.layout and (part.kind not in "iu" or element.layout[0].pointer):
            fits = all(
                member.dtype == part.name and not member.pointer for member in element.layout
            )
    elif element.width > 1:
        fits = element.dtype == part.name or _are_packed(element, part)
    else:
        fits = alike(scalar_dtype(element.dtype), given)
    if not fits or element.size != given.itemsize:
        raise MisfitError(value_fix(element))
    return sign_doubt(value, element.dtype) if element.dtype and element.width == 1 else None


def buffer_doubt(declared: Declaration, buffer: GuardedBuffer, is_scratch: bool) -> Doubt | None:
    """Raises `MisfitError` if the kernel would read the elements as other numbers."""
    element, given = declared.element, np.empty(0, buffer.dtype).real.dtype
    if is_scratch and declared.is_alias:
        return None
    if element is None:
        return UNKNOWN if declared.is_alias else None
    if element.dtype is None:
        return _struct_doubt(element, buffer, given)
    if element.dtype == buffer.scalar and element.width != 3:
        return None
    other_type = Doubt(f"is given `{buffer.name}`, which holds {buffer.scalar}")
    misfit = f'it holds {buffer.scalar}; give it dtype = "{element.dtype}"'
    if element.dtype == BFLOAT16:
        if given != np.uint16:
            raise MisfitError(misfit)
        return other_type
    wanted = np.dtype(element.dtype)
    if wanted.kind in "biu" and wanted.itemsize == 1:
        return None
    if alike(wanted, given):
        is_padded = element.width == 3 and element.size == 4 * wanted.itemsize
        if is_padded and (buffer.shape[-1] == 3 or buffer.nbytes % element.size):
            return Doubt(f"takes 4 numbers for each 3, but `{buffer.name}` is not padded to that")
        return None
    # Kernels do read bit patterns and packed values through integer pointers.
    if wanted.kind in "iu" and wanted.itemsize >= given.itemsize:
        return None if is_scratch else other_type
    is_raw = given.kind == "u" and given.itemsize in (1, wanted.itemsize)
    is_split = wanted.kind in "iu" and element.size % given.itemsize == 0
    if declared.is_alias and (is_raw or is_split):
        return other_type
    raise MisfitError(misfit)


def _struct_doubt(element: Element, buffer: GuardedBuffer, given: np.dtype[Any]) -> Doubt | None:
    if given.itemsize > 1 and not may_be_member(element, given):
        made_of = " and ".join(sorted(element.members))
        return Doubt(f"is made of {made_of}, but `{buffer.name}` holds {buffer.dtype}")
    if buffer.nbytes % element.size:
        return Doubt(f"does not divide the {buffer.nbytes:,} bytes of `{buffer.name}`")
    return None


def may_be_member(element: Element, given: np.dtype[Any]) -> bool:
    # Integers that lie side by side look like one wider integer, so narrower ones pass.
    return not element.members or any(
        one == given or (one.kind == "i" and given.kind in "iu" and given.itemsize <= one.itemsize)
        for one in map(np.dtype, element.members)
    )


@cache
def alike(one: np.dtype[Any], other: np.dtype[Any]) -> bool:
    """Whether they differ in sign at most. A bool counts as a byte."""
    return len({each.name.lstrip("u").replace("bool", "int8") for each in (one, other)}) == 1


def _are_packed(element: Element, given: np.dtype[Any]) -> bool:
    """Whether one integer may stand for several small ones, as for the colours of a pixel."""
    parts = [element.dtype] if element.dtype else element.members
    parts = [member.dtype for member in element.layout] or parts
    return given.kind in "iu" and all("float" not in part for part in parts)


def value_fix(element: Element | None) -> str:
    """Shows how a study writes a value of this type."""
    if element is None:
        return "pass a number, a vector or struct(…)"
    if element.dtype is None and not element.layout:
        return f"pass struct(…) with each of its members, which take {element.size} bytes in all"
    if element.dtype is None:
        runs = groupby(map(_spelled, element.layout))
        counts = [(text, len(list(run))) for text, run in runs]
        members = [f"[{text}] * {n}" if n > 4 else ", ".join([text] * n) for text, n in counts]
        return f"pass struct({', '.join(members)})"
    vector = _spelled(Member(0, element.dtype, element.width))
    if element.width == 2 and element.dtype in ("float32", "float64"):
        return f"pass complex{8 * element.size}(real, imaginary) or {vector}"
    return f"pass {vector}"


def _spelled(member: Member) -> str:
    dtype, width = member.dtype, member.width
    if member.pointer or dtype == "bool":
        return "a buffer" if member.pointer else "true or false"
    if width == 1:
        return f"{dtype}(…)"
    return f"{vector_name(dtype, width)}({', '.join('…' * (width if width <= 4 else 1))})"
