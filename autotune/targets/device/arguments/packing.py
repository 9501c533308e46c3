"""Lays out a vector or a struct in memory as a C compiler does."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from autotune.targets.device.arguments.compound_forms import GroupKind, Padding


@dataclass(frozen=True)
class VectorLayout:
    """The one rule in which the languages differ."""

    pads_triples: bool
    """Whether three parts take the room of four. If not, they are aligned as one part is."""
    max_alignment: int

    def size_and_alignment(self, itemsize: int, width: int) -> tuple[int, int]:
        if width == 3 and not self.pads_triples:
            return 3 * itemsize, itemsize
        size = itemsize * (4 if width == 3 else width)
        return size, min(size, self.max_alignment)


OPENCL_VECTORS = VectorLayout(pads_triples=True, max_alignment=128)
CUDA_VECTORS = VectorLayout(pads_triples=False, max_alignment=16)


@dataclass(frozen=True)
class Part:
    value: np.generic
    is_typed: bool = True
    """Otherwise the value is held exactly until the kernel's own type is known."""
    pointer: tuple[str, int] | None = None
    """A buffer and an offset in elements, whose address will take the place of the value."""

    @property
    def is_zero(self) -> bool:
        return not (self.value or self.pointer)

    def __str__(self) -> str:
        return f"the buffer `{self.pointer[0]}`" if self.pointer else str(self.value)


@dataclass(frozen=True, eq=False)
class Compound:
    """A vector, an array or a struct, with the values that one configuration gives it."""

    kind: GroupKind
    members: tuple["Part | Padding | Compound", ...]
    pack: int | None = None
    align: int | None = None

    @cached_property
    def count(self) -> int:
        return sum(one.count if isinstance(one, Compound) else 1 for one in self.members)

    def walk(self) -> Iterator["Part | Padding | Compound"]:
        """This value and all that it holds, in the order of memory."""
        yield self
        for member in self.members:
            yield from member.walk() if isinstance(member, Compound) else [member]


@dataclass
class Packing:
    size: int = 0
    alignment: int = 1
    parts: dict[int, Part] = field(default_factory=dict)
    """Each is found under its offset."""
    unions: set[int] = field(default_factory=set)
    """The offsets of the bytes that lie in a union."""

    def to_bytes(self) -> bytes:
        memory = bytearray(self.size)
        for offset, part in self.parts.items():
            memory[offset : offset + part.value.itemsize] = part.value.tobytes()
        return bytes(memory)


def packed(value: Part | Padding | Compound, vectors: VectorLayout) -> Packing:
    """Every part must have a type."""
    if isinstance(value, Padding):
        return Packing(value.size)
    if isinstance(value, Part):
        return Packing(value.value.itemsize, value.value.itemsize, {0: value})
    whole = Packing(alignment=value.align or 1)
    for member in value.members:
        inner = packed(member, vectors)
        alignment = min(inner.alignment, value.pack or inner.alignment)
        start = whole.size + -whole.size % alignment
        whole.parts |= {start + offset: part for offset, part in inner.parts.items()}
        whole.unions |= {start + offset for offset in inner.unions}
        whole.size, whole.alignment = start + inner.size, max(whole.alignment, alignment)
    if value.kind == "vector":
        itemsize, width = whole.parts[0].value.itemsize, len(value.members)
        whole.size, whole.alignment = vectors.size_and_alignment(itemsize, width)
    whole.size += -whole.size % whole.alignment
    if value.kind == "union":
        whole.unions = set(range(whole.size))
    return whole
