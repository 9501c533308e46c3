"""The element types of buffers, under the names that numpy, OpenCL C and CUDA give them."""

import re
from typing import NamedTuple

from autotune.errors import StudyError, suggestion
from autotune.formats.c_types import C_TYPES, DTYPES

BFLOAT16 = "bfloat16"
DOUBLES = ("float64", "complex128")
_INTEGERS = [dtype for dtype in C_TYPES if "int" in dtype]
_SCALARS = {
    **DTYPES,
    **{f"{dtype}_t": dtype for dtype in _INTEGERS},
    **{f"unsigned {C_TYPES[dtype]}": f"u{dtype}" for dtype in _INTEGERS if dtype[0] == "i"},
    **dict.fromkeys([BFLOAT16, "nv_bfloat16", "__nv_bfloat16"], BFLOAT16),
    "unsigned": "uint32",
    "signed char": "int8",
    **dict.fromkeys(["long long", "longlong"], "int64"),
    **dict.fromkeys(["unsigned long long", "ulonglong"], "uint64"),
    "__half": "float16",
}
_VECTOR = re.compile(
    r"(u?(?:char|short|int|long|longlong)|(?:__)?(?:half|nv_bfloat16)|float|double)(2|3|4|8|16)"
)


class ElementType(NamedTuple):
    scalar: str
    """numpy's name for the type of one number."""
    width: int = 1
    """A vector's numbers lie along one more axis of the array."""

    def logical(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape of the array that holds so many elements."""
        return shape if self.width == 1 else (*shape, self.width)


def element_type(text: str) -> ElementType:
    """`int8`, `int16` and `float16` are numpy's scalars, and `float2` is a complex number."""
    name = " ".join(text.split())
    if name in _SCALARS:
        return ElementType(_SCALARS[name])
    if vector := _VECTOR.fullmatch(name):
        return ElementType(_SCALARS[vector[1]], int(vector[2]))
    if name.isupper():
        raise StudyError(f'unknown type `{name}`; a parameter goes in braces, as in "{{{name}}}"')
    raise StudyError(f"unknown type `{name}`; {suggestion(name, [*DTYPES, BFLOAT16])}")
