"""Holds a vector or a struct to the type that its kernel declares, number by number."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from autotune.targets.device.arguments.compound_forms import SCALAR_OR_VECTOR, Padding
from autotune.targets.device.arguments.fitting import (
    UNKNOWN,
    Doubt,
    MisfitError,
    alike,
    as_dtype,
    may_be_member,
    sign_doubt,
    value_fix,
)
from autotune.targets.device.arguments.forms import Argument
from autotune.targets.device.arguments.packing import Compound, Packing, Part, VectorLayout, packed
from autotune.targets.device.arguments.scalars import scalar, scalar_dtype
from autotune.targets.device.arguments.signatures import Declaration, Element, Member
from autotune.targets.device.arguments.values import ScalarOrVector

_SIZE_ONLY = Doubt("has members that the compiler would not describe, so only its size is checked")
_REAL_PAIR = re.compile(r"\b(float|double)2\)?\s*\(((?:[^(),]|\([^()]*\))*)\)")

Places = dict[int, Member]
"""Each number that the kernel declares, under its offset."""


@dataclass(frozen=True)
class Fitted:
    content: bytes
    doubt: Doubt | None
    pointers: tuple[tuple[Member, str, int], ...]
    """Each is still 0 in `content`, and comes with its buffer and its offset in elements."""


@lru_cache(maxsize=256)
def fitted(value: Compound, declared: Declaration | None, vectors: VectorLayout) -> Fitted:
    """Raises `MisfitError` if the kernel would read the bytes as other numbers."""
    element = declared.element if declared else None
    parts = [one for one in value.walk() if isinstance(one, Part)]
    own = packed(value, vectors) if all(part.is_typed for part in parts) else None
    places = _places(element) if element else {}
    if element and places:
        try:
            if own and _states_its_layout(value):
                _require_same_places(own, places, element.size)
            elif len(parts) == len(places):
                own = _at_declared_places(parts, places, element.size)
            elif not (own and _only_adds_zeros(own, places, element.size)):
                count = f"{len(parts)} number{'s' * (len(parts) != 1)}"
                raise MisfitError(f"that is {count} for {len(places)}")
            doubt = _type_doubt(own, places)
        except MisfitError as error:
            raise MisfitError(f"{error.message}; {value_fix(element)}") from None
    elif own is None:
        raise MisfitError(
            "the compiler does not tell the types of its members, so give each one's, as in "
            "struct(int32(n), float32(a))"
        )
    elif element:
        _require_plausible(own, element)
        doubt = _SIZE_ONLY
    else:
        doubt = UNKNOWN if declared and declared.is_alias else None
    pointers = (
        (places.get(offset) or Member(offset, "uint64"), *part.pointer)
        for offset, part in own.parts.items()
        if part.pointer
    )
    return Fitted(own.to_bytes(), doubt, tuple(pointers))


def as_declared(value: ScalarOrVector, declared: Declaration | None) -> np.generic | Compound:
    dtype, width = SCALAR_OR_VECTOR[value.name]
    element = declared.element if declared else None
    is_vector = element is not None and (element.width, element.size) == (width, 4 * width)
    number = scalar(value.number, np.dtype(dtype if is_vector else value.name))
    if number is None:
        raise MisfitError(f"{value.number!r} does not fit that type")
    return Compound("vector", (Part(number),) * width) if is_vector else number


@lru_cache(maxsize=256)
def real_pair_doubt(argument: Argument) -> Doubt | None:
    """`float2(a)` is a complex number, although every other vector repeats a single value."""
    found = _REAL_PAIR.search(argument.text)
    if found is None or re.fullmatch(r"[0. ]+", found[2]):
        return None
    name, value = f"{found[1]}2", found[2].strip()
    return Doubt(
        f"is given `{name}({value})`, which is a complex number whose second part is 0; write "
        f"{name}({value}, 0) or {name}({value}, {value})"
    )


def _places(element: Element) -> Places:
    members = [Member(0, element.dtype, element.width)] if element.dtype else element.layout
    return {
        offset: member._replace(offset=offset, width=1)
        for member in members
        for offset in range(member.offset, member.offset + member.size, member.size // member.width)
    }


def _called(member: Member, position: int) -> str:
    return f"number {position}" + f" (`{member.name}`)" * bool(member.name)


def _states_its_layout(value: Compound) -> bool:
    return any(
        isinstance(one, Padding)
        or (isinstance(one, Compound) and (one.pack or one.align or one.kind == "union"))
        for one in value.walk()
    )


def _at_declared_places(parts: list[Part], places: Places, size: int) -> Packing:
    """The compiler's own offsets serve a packed or an over-aligned struct too."""
    packing = Packing(size)
    for position, (part, member) in enumerate(zip(parts, places.values(), strict=True), 1):
        try:
            typed = part if part.is_typed else Part(as_dtype(part.value, member.dtype))
        except MisfitError as error:
            raise MisfitError(f"in {_called(member, position)}, {error.message}") from None
        packing.parts[member.offset] = typed
    return packing


def _only_adds_zeros(own: Packing, places: Places, size: int) -> bool:
    """A host's struct may have members of its own for what is padding to the kernel."""
    others = (part for offset, part in own.parts.items() if offset not in places)
    is_covered = own.size == size and places.keys() <= own.parts.keys()
    return is_covered and all(part.is_zero for part in others)


def _require_same_places(own: Packing, places: Places, size: int) -> None:
    if own.size != size:
        hint = " (numpy pads a struct only with align=True)" * (own.size < size)
        raise MisfitError(f"that is {own.size} bytes for {size}, so the padding differs{hint}")
    for offset, member in places.items():
        if offset not in own.parts and offset not in own.unions:
            raise MisfitError(f"no number is given for the {member.dtype} at byte {offset}")
    for offset, part in own.parts.items():
        if not part.is_zero and offset not in places and offset not in own.unions:
            raise MisfitError(f"no member starts at byte {offset}, where {part} is given")


def _type_doubt(own: Packing, places: Places) -> Doubt | None:
    doubt = None
    for position, (offset, member) in enumerate(places.items(), 1):
        if offset in own.unions:
            continue
        part, called = own.parts[offset], _called(member, position)
        if member.pointer and not (part.pointer or part.is_zero):
            raise MisfitError(f"{called} is a pointer, so it takes a buffer or NULL, not {part}")
        if part.pointer and not member.pointer:
            raise MisfitError(f"{called} is declared {member.dtype}, so it cannot take {part}")
        if not alike(part.value.dtype, scalar_dtype(member.dtype)):
            wanted = "a pointer" if member.pointer else member.dtype
            raise MisfitError(f"{called} is declared {wanted}, not {part.value.dtype}")
        doubt = doubt or sign_doubt(part.value, member.dtype)
    return doubt


def _require_plausible(own: Packing, element: Element) -> None:
    """Tests the little that is known of a struct without its layout."""
    if own.size != element.size:
        raise MisfitError(
            f"that is {own.size} bytes for {element.size}; compare the members, and add `pack=1` "
            "if the struct is packed, or `align=` if it has an alignment of its own"
        )
    for offset, part in own.parts.items():
        is_float = offset not in own.unions and part.value.dtype.kind == "f"
        if is_float and not may_be_member(element, part.value.dtype):
            raise MisfitError(f"it has no member of type {part.value.dtype}")
