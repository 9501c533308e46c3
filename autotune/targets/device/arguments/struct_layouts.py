"""Finds the members of a struct without knowing their names.

C lets a flat list initialise a struct with all its arrays and nested structs, and in OpenCL C one
number fills a whole vector. So the compiler fills three structs, and their bytes are read here.
"""

from functools import cache

import numpy as np

from autotune.targets.device.arguments.signatures import Member

END = 1
"""The byte that follows the structs."""
_CYCLE = 127
"""Every type holds the numbers up to this one."""
_DTYPES = ("float64", "float32", "float16", "int64", "int32", "int16", "int8")


def initialisers(size: int) -> list[list[str]]:
    """-1 shows each member's type, and counting shows where one ends and the next begins.

    The float -1 shows the sign, because the compiler turns it into 0 for an unsigned member.
    """
    return [["-1"] * size, [str(_count(n)) for n in range(size)], ["-1.0f"] * size]


def layout_of(written: bytes) -> tuple[Member, ...]:
    """`written` holds the three structs and then `END`. Returns () if they cannot be read.

    NVIDIA's compiler leaves out the fourth part of each 3-vector in a constant, although a
    kernel's argument has it. All that follows, and so `END` too, then comes early.
    """
    size, stride = len(written) // 3, len(written.rstrip(b"\0")) // 3
    members, missing = [], 0
    for member in _members(*(written[n * stride : (n + 1) * stride] for n in range(3))):
        members.append(member._replace(offset=member.offset + missing))
        if member.width == 3 and stride < size:
            missing += member.size // 3
    return tuple(members) if stride + missing == size else ()


def _members(minus_one: bytes, counted: bytes, signs: bytes) -> list[Member]:
    """A union shows only its first member."""
    members: list[Member] = []
    offset = 0

    def holds(dtype: str, index: int) -> bool:
        return minus_one.startswith(_bytes(-1, dtype), offset) and counted.startswith(
            _bytes(_count(index), dtype), offset
        )

    while offset < len(counted):
        dtype = next((dtype for dtype in _DTYPES if holds(dtype, len(members))), None)
        if dtype is None:  # It is padding, which may hold anything.
            offset += 1
            continue
        start, width = offset, 0
        while holds(dtype, len(members)):
            offset, width = offset + np.dtype(dtype).itemsize, width + 1
        is_unsigned = dtype.startswith("int") and not signs[start]
        members.append(Member(start, f"u{dtype}" if is_unsigned else dtype, width))
    return members


def _count(index: int) -> int:
    return index % _CYCLE + 1


@cache
def _bytes(number: int, dtype: str) -> bytes:
    return np.array(number, dtype).tobytes()
