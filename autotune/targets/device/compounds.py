"""Holds a vector or a struct to the type that its kernel declares, number by number."""

import re
from functools import lru_cache

import numpy as np

from autotune.targets.device.argument_forms import Argument
from autotune.targets.device.argument_values import ScalarOrVector
from autotune.targets.device.arguments import (
    UNKNOWN,
    Doubt,
    MisfitError,
    alike,
    as_dtype,
    may_be_member,
    sign_doubt,
    value_fix,
)
from autotune.targets.device.compound_forms import SCALAR_OR_VECTOR, Padding
from autotune.targets.device.packing import Compound, Packing, Part, VectorLayout, packed
from autotune.targets.device.signatures import Declaration, Element, Member

_SIZE_ONLY = Doubt("has members that the compiler would not describe, so only its size is checked")
_REAL_PAIR = re.compile(r"\b(float|double)2\s*\(((?:[^(),]|\([^()]*\))*)\)")


@lru_cache(maxsize=256)
def fitted(
    value: Compound, declared: Declaration | None, vectors: VectorLayout
) -> tuple[bytes, Doubt | None]:
    """The bytes for the kernel. Raises `MisfitError` if it would read them as other numbers."""
    element = declared.element if declared else None
    parts = [one for one in value.walk() if isinstance(one, Part)]
    own = packed(value, vectors) if all(part.is_typed for part in parts) else None
    if element is None or not (places := _places(element)):
        if own is None:
            raise MisfitError(
                "the compiler does not tell the types of its members, so give each one's, as in "
                "struct(int32(n), float32(a))"
            )
        if element:
            _require_plausible(own, element)
            return own.to_bytes(), _SIZE_ONLY
        return own.to_bytes(), UNKNOWN if declared and declared.is_alias else None
    try:
        if own and _states_its_layout(value):
            _require_same_places(own, places, element.size)
        elif len(parts) == len(places):
            own = _at_declared_places(parts, places, element.size)
        elif not (own and _only_adds_zeros(own, places, element.size)):
            raise MisfitError(f"that is {_numbers(len(parts))} for {len(places)}")
        return own.to_bytes(), _type_doubt(own, places)
    except MisfitError as error:
        raise MisfitError(f"{error.message}; {value_fix(element)}") from None


def as_declared(value: ScalarOrVector, declared: Declaration | None) -> np.generic | Compound:
    dtype, width = SCALAR_OR_VECTOR[value.name]
    element = declared.element if declared else None
    is_vector = element is not None and (element.width, element.size) == (width, 4 * width)
    try:
        number: np.generic = np.dtype(dtype if is_vector else value.name).type(value.number)
    except OverflowError:
        raise MisfitError(f"{value.number} does not fit that type") from None
    return Compound("vector", (Part(number),) * width) if is_vector else number


@lru_cache(maxsize=256)
def real_pair_doubt(argument: Argument) -> Doubt | None:
    """`float2(a)` is a complex number, although every other vector repeats a single value."""
    found = _REAL_PAIR.search(argument.text)
    if found is None or re.fullmatch(r"[0. ]+", found[2]):
        return None
    name, value = f"{found[1]}2", found[2].strip()
    return Doubt(
        f"is given `{found[0]}`, which is a complex number whose second part is 0; write "
        f"{name}({value}, 0) or {name}({value}, {value})"
    )


def _places(element: Element) -> dict[int, str]:
    """The dtype of each number, under its offset."""
    members = [Member(0, element.dtype, element.width)] if element.dtype else element.layout
    return {
        offset + index * np.dtype(dtype).itemsize: dtype
        for offset, dtype, width in members
        for index in range(width)
    }


def _numbers(count: int) -> str:
    return f"{count} number{'s' * (count != 1)}"


def _states_its_layout(value: Compound) -> bool:
    return any(
        isinstance(one, Padding)
        or (isinstance(one, Compound) and (one.pack or one.align or one.kind == "union"))
        for one in value.walk()
    )


def _at_declared_places(parts: list[Part], places: dict[int, str], size: int) -> Packing:
    """The compiler's own offsets serve a packed or an over-aligned struct too."""
    numbers = {}
    for position, (part, (offset, dtype)) in enumerate(zip(parts, places.items(), strict=True), 1):
        try:
            numbers[offset] = part.value if part.is_typed else as_dtype(part.value, np.dtype(dtype))
        except MisfitError as error:
            raise MisfitError(f"in number {position}, {error.message}") from None
    return Packing(size, numbers=numbers)


def _only_adds_zeros(own: Packing, places: dict[int, str], size: int) -> bool:
    """A host's struct may have members of its own for what is padding to the kernel."""
    others = (number for offset, number in own.numbers.items() if offset not in places)
    return own.size == size and places.keys() <= own.numbers.keys() and not any(others)


def _require_same_places(own: Packing, places: dict[int, str], size: int) -> None:
    if own.size != size:
        raise MisfitError(f"that is {own.size} bytes for {size}, so the padding differs")
    for offset, dtype in places.items():
        if offset not in own.numbers and offset not in own.unions:
            raise MisfitError(f"no number is given for the {dtype} at byte {offset}")
    for offset, number in own.numbers.items():
        if number and offset not in places and offset not in own.unions:
            raise MisfitError(f"no member starts at byte {offset}, where {number} is given")


def _type_doubt(own: Packing, places: dict[int, str]) -> Doubt | None:
    doubt = None
    for position, (offset, dtype) in enumerate(places.items(), 1):
        if offset not in own.unions:
            number = own.numbers[offset]
            if not alike(number.dtype, np.dtype(dtype)):
                raise MisfitError(f"number {position} is declared {dtype}, not {number.dtype}")
            doubt = doubt or sign_doubt(number, dtype)
    return doubt


def _require_plausible(own: Packing, element: Element) -> None:
    """Tests the little that is known of a struct without its layout."""
    if own.size != element.size:
        raise MisfitError(
            f"that is {own.size} bytes for {element.size}; compare the members, and add `pack=1` "
            "if the struct is packed, or `align=` if it has an alignment of its own"
        )
    for offset, number in own.numbers.items():
        is_float = offset not in own.unions and number.dtype.kind == "f"
        if is_float and not may_be_member(element, number.dtype):
            raise MisfitError(f"it has no member of type {number.dtype}")
