"""Learns the types of a kernel's parameters from the compilation that builds it.

The templates in `signatures.cuh` turn each type into a number, and the numbers come back in the
mangled name of a variable. The source's text adds only the parameters' names, for messages.
"""

import re
from functools import cache
from importlib.resources import files

from autotune.targets.cuda.language import function_of, parameter_lists
from autotune.targets.device.arguments.signatures import Declaration, Element, Signature

DESCRIBING_HEADER = "autotune_signatures.cuh"
DTYPES = (
    *(None, "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float16", "float32", "float64", "bfloat16", "bool"),
)
_SPELLINGS = (
    *("struct", "char", "unsigned char", "short", "unsigned short", "int", "unsigned int"),
    *("long long", "unsigned long long", "half", "float", "double", "nv_bfloat16", "bool"),
)
_UNKNOWN_MEMBER = 1 << 15
_FUNCTION_TYPE = "PFv"
_QUALIFIER = re.compile(r"\b(const|volatile|__restrict(__)?|__grid_constant__)\b")
_BUILT_IN = re.compile(
    r"(un)?signed|bool|void|size_t|u?int\d+_t|(__)?(half|nv_bfloat16)2?"
    r"|(u?(char|short|int|long|longlong)|float|double)[1-4]?"
)
_IMAGE = re.compile(r"cuda(Texture|Surface)Object_t|CU(tex|surf)Object")


@cache
def describing_header() -> dict[str, str]:
    return {DESCRIBING_HEADER: files(__package__).joinpath("signatures.cuh").read_text("utf-8")}


def signature_expression(pointer: str) -> str:
    """What to ask the compiler for, given the name of a constant that points to a kernel."""
    numbers = f"decltype(autotune_types::at_describe({pointer}))"
    return f"&autotune_types::at_signature<{numbers}, decltype({pointer})>"


def mangled_types(mangled: str) -> str:
    """The parameters' types, without the namespace that a merged build has put them in."""
    return re.sub(r"12autotune_at\d|13autotune_at\d\d", "", mangled.partition(_FUNCTION_TYPE)[2])


def signature_from(mangled: str, source: str, kernel: str) -> Signature:
    numbers = [
        int(number) for number in re.findall(r"Ly(\d+)E", mangled.partition(_FUNCTION_TYPE)[0])
    ]
    lists = parameter_lists(source, function_of(kernel))
    # Under `#if`, the text may declare the kernel in several ways, and only one was compiled.
    written = [one for one in lists if len(one) == len(numbers) and "..." not in "".join(one)]
    return tuple(
        _declaration(number, position, [one[position] for one in written])
        for position, number in enumerate(numbers)
    )


def _declaration(number: int, position: int, texts: list[str]) -> Declaration:
    is_pointer, element = bool(number & 1), _element(number)
    parts = [_type_and_name(text) for text in texts]
    names = {name for _, name in parts if name}
    name = names.pop() if len(names) == 1 else f"argument{position + 1}"
    if len({type_name for type_name, _ in parts}) == 1:
        type_name = parts[0][0]
    else:
        type_name = (element.spelling if element else "void") + "*" * is_pointer
    if not is_pointer and element and element.dtype == "uint64" and _IMAGE.fullmatch(type_name):
        return Declaration("image", type_name, name)
    is_alias = not all(map(_BUILT_IN.fullmatch, re.findall(r"\w+", type_name)))
    return Declaration("buffer" if is_pointer else "scalar", type_name, name, element, is_alias)


def _type_and_name(parameter: str) -> tuple[str, str]:
    text = _QUALIFIER.sub("", parameter.partition("=")[0]).strip()
    named = re.fullmatch(r"(.*[\s*&>])(\w+)\s*(\[.*\])?", text)
    if named and not _BUILT_IN.fullmatch(named[2]):
        text, name = named[1] + ("*" if named[3] else ""), named[2]
    else:
        name = ""
    return re.sub(r" (?=[*&])", "", " ".join(text.split())), name


def _element(number: int) -> Element | None:
    size, bits = number >> 32, number >> 16 & 0xFFFF
    width, code = number >> 8 & 0xFF, number >> 1 & 0x7F
    if not size:
        return None
    if not code:
        return Element(size, None, members=_members(bits))
    spelling = _SPELLINGS[code]
    if width > 1:
        spelling = f"{spelling.replace('unsigned ', 'u').replace(' ', '')}{width}"
    return Element(size, DTYPES[code], width, spelling)


def _members(bits: int) -> frozenset[str]:
    """The dtypes of a struct's floats and of its widest integers, or none if some are unknown."""
    held = {dtype for code, dtype in enumerate(DTYPES) if dtype and bits >> code & 1}
    if bits & _UNKNOWN_MEMBER or "bfloat16" in held:
        return frozenset()
    held = {"int8" if dtype == "bool" else dtype for dtype in held}
    integers = [dtype for dtype in ("int64", "int32", "int16", "int8") if dtype in held]
    return frozenset([*(dtype for dtype in held if dtype.startswith("float")), *integers[:1]])
