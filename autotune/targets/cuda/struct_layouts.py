"""Finds the members of the structs that a CUDA kernel takes by value.

The kernel is compiled once more with debug information, which gives each member's name, type and
offset. That also serves classes with constructors, bases and private members.
"""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from math import prod
from pathlib import Path
from typing import Any

from autotune.errors import DeviceError
from autotune.formats.c_types import C_TYPES
from autotune.targets.backend import Rejection
from autotune.targets.cuda.cubin import CompiledKernel, Cubin
from autotune.targets.cuda.host_code import MISSING_FUNCTION
from autotune.targets.cuda.language import function_of
from autotune.targets.cuda.merging import pointer_name
from autotune.targets.device.arguments.signatures import (
    Declaration,
    Element,
    Member,
    Signature,
    SignatureCache,
)
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.programs import Programs

_ENCODINGS = {2: "uint", 4: "float", 5: "int", 6: "int", 7: "uint", 8: "uint"}
"""DWARF's numbers for bool, float, the signed integers and the unsigned ones."""
_HALVES = {"__half": "float16", "__nv_bfloat16": "bfloat16"}
_VECTOR = re.compile(r"(u?(char|short|int|long|longlong)|float|double|__half|__nv_bfloat16)[2-4]")
_SAME_LAYOUT = ("typedef", "const_type", "volatile_type", "restrict_type")

Entry = Any
"""One entry in the tree of debug information."""


class StructLayouts:
    def __init__(self, programs: Programs[Cubin], work: Path) -> None:
        self._programs = programs
        self._cache = SignatureCache(work, lambda: programs.headers)

    def added_to(
        self, compiled: CompiledKernel, compilation: Compilation, kernel: str
    ) -> CompiledKernel:
        """Configurations whose kernels have the same parameter types share one compilation."""
        told = compiled.signature
        if not any(map(_is_struct, told)):
            return compiled
        signature = self._cache.get(
            compilation,
            function_of(kernel),
            partial(self._ask, told, compilation, kernel),
            lambda known: _with_layouts(known, [()] * len(known)) == told,
            compiled.mangled_types,
        )
        return replace(compiled, signature=signature)

    def _ask(self, told: Signature, compilation: Compilation, kernel: str) -> Signature:
        options = (*compilation.options, "--device-debug")
        # A debug build keeps the host's functions, so what stands in their bodies must exist.
        source = f"{compilation.source}\n\n__device__ void {MISSING_FUNCTION}() {{}}"
        debug = replace(compilation, source=source, options=options, instantiated=(kernel,))
        with suppress(Rejection):
            image = self._programs.get(debug, alone=True, from_source=True).program.image
            if types := _parameter_types(image):
                pairs = zip(told, types, strict=True)
                return _with_layouts(told, [_layout(t) if _is_struct(d) else () for d, t in pairs])
        return told


def _is_struct(declared: Declaration) -> bool:
    return declared.kind == "scalar" and bool(declared.element and not declared.element.dtype)


def _with_layouts(signature: Signature, layouts: list[tuple[Member, ...]]) -> Signature:
    return tuple(
        replace(one, element=replace(one.element, layout=layout)) if one.element else one
        for one, layout in zip(signature, layouts, strict=True)
    )


def _parameter_types(image: bytes) -> list[Entry]:
    """They are read from the type of the constant that points to the kernel."""
    try:
        from elftools.elf.elffile import ELFFile
    except ImportError:
        raise DeviceError("a struct argument needs pyelftools; pip install pyelftools") from None
    info = ELFFile(io.BytesIO(image)).get_dwarf_info(relocate_dwarf_sections=False)
    for unit in info.iter_CUs():
        for variable in _children(unit.get_top_DIE(), "variable"):
            if pointer_name(0).lstrip(":") in _name(variable):
                function = _type(_type(variable))
                return [_type(one) for one in _children(function, "formal_parameter")]
    return []


def _layout(struct: Entry) -> tuple[Member, ...]:
    """It is empty if a member is of an unknown kind, or shares its bytes with a bit field."""
    try:
        members = sorted(_members(struct, 0, ""), key=lambda member: member.offset)
    except KeyError:
        return ()
    overlaps = any(one.offset + one.size > next.offset for one, next in pairwise(members))
    return () if overlaps else tuple(members)


def _members(type: Entry, offset: int, name: str) -> Iterator[Member]:
    """A union shows its first member, and bit fields show the integer that holds them."""
    if type.tag in ("DW_TAG_pointer_type", "DW_TAG_reference_type"):
        yield Member(offset, "uint64", 1, name, _pointer(_type(type), name))
    elif number := _number(type):
        yield Member(offset, *number, name)
    elif type.tag == "DW_TAG_array_type":
        item = _type(type)
        for position, index in enumerate(product(*map(range, _shape(type)))):
            place = name + "".join(f"[{i}]" for i in index)
            yield from _members(item, offset + position * _size(item), place)
    else:
        fields = _children(type, "inheritance", "member")
        bit_fields = set()
        for field in fields[:1] if type.tag == "DW_TAG_union_type" else fields:
            start = offset + _offset(field)
            if start not in bit_fields:
                place = ".".join(filter(None, [name, _name(field)]))
                yield from _members(_type(field), start, place)
            if "DW_AT_bit_size" in field.attributes:
                bit_fields.add(start)


def _number(type: Entry) -> tuple[str, int] | None:
    """The dtype and the width of a number or a vector."""
    name = _name(type)
    if name in _HALVES or name == "bool":
        return _HALVES.get(name, name), 1
    if _VECTOR.fullmatch(name) and len(parts := _children(type, "member")) == int(name[-1]):
        part = _number(_type(parts[0]))
        return part and (part[0], len(parts))
    if type.tag not in ("DW_TAG_base_type", "DW_TAG_enumeration_type"):
        return None
    # An enum does not tell its sign.
    kind = _ENCODINGS[_value(type, "encoding")] if type.tag == "DW_TAG_base_type" else "int"
    if (dtype := f"{kind}{8 * _size(type)}") not in C_TYPES:
        raise KeyError(dtype)
    return dtype, 1


def _pointer(target: Entry, name: str) -> Declaration:
    while target.tag == "DW_TAG_array_type":
        target = _type(target)
    element, spelling = None, _name(target) or "void"
    with suppress(KeyError):  # The type has no size, so any buffer will do.
        dtype, width = _number(target) or (None, 1)
        element = Element(_size(target), dtype, width, spelling)
    return Declaration("buffer", f"{spelling}*", name, element)


def _type(entry: Entry) -> Entry:
    """The entry's type, without its typedefs and qualifiers."""
    type = entry.get_DIE_from_attribute("DW_AT_type")
    return _type(type) if type.tag.removeprefix("DW_TAG_") in _SAME_LAYOUT else type


def _size(type: Entry) -> int:
    if type.tag == "DW_TAG_array_type":
        return _size(_type(type)) * prod(_shape(type))
    return 8 if type.tag == "DW_TAG_pointer_type" else int(_value(type, "byte_size"))


def _shape(array: Entry) -> list[int]:
    return [_value(axis, "count") for axis in _children(array, "subrange_type")]


def _offset(field: Entry) -> int:
    """It is written as an instruction that adds a number, with seven bits in each byte."""
    _, *digits = _value(field, "data_member_location")
    return sum((digit & 0x7F) << 7 * position for position, digit in enumerate(digits))


def _children(entry: Entry, *tags: str) -> list[Entry]:
    return [one for one in entry.iter_children() if one.tag.removeprefix("DW_TAG_") in tags]


def _name(entry: Entry) -> str:
    return str(_value(entry, "name"), errors="replace") if "DW_AT_name" in entry.attributes else ""


def _value(entry: Entry, attribute: str) -> Any:
    return entry.attributes[f"DW_AT_{attribute}"].value
