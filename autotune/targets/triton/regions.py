"""A guarded copy of one storage, divided into the regions that its tensors occupy."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch

GUARD_BYTES = 1 << 16
ALIGNMENT = 512
"""A copy keeps its address modulo this, because Triton compiles for a pointer's alignment."""
INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_FLOATS = ("float16", "bfloat16", "float32", "float64", "float8_e4m3", "float8_e5m2")


@dataclass(frozen=True)
class Argument:
    name: str
    tensor: torch.Tensor

    @property
    def span(self) -> tuple[int, int]:
        """The bytes of the storage from its first element to the end of its last."""
        tensor, first = self.tensor, self.tensor.storage_offset()
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        count = 1 + sum((size - 1) * stride for size, stride in steps) if tensor.numel() else 0
        return first * tensor.element_size(), (first + count) * tensor.element_size()


class Region:
    """The memory of a tensor, or of several that overlap, as one flat array."""

    def __init__(
        self, arguments: Sequence[Argument], start: int, original: torch.Tensor, copy: torch.Tensor
    ) -> None:
        """`original` and `copy` are the bytes of both storages from `start` on."""
        self.arguments = arguments
        self._start = start
        dtype = _dtype_of(arguments)
        whole = len(original) - len(original) % dtype.itemsize
        self.original, self.values = original[:whole].view(dtype), copy[:whole].view(dtype)
        self._bits = bits(self.original), bits(self.values)
        self.scale = 1.0
        """A launch starts from the caller's values times this. Any scale halves an integer."""

    @property
    def names(self) -> list[str]:
        return [argument.name for argument in self.arguments]

    @property
    def is_float(self) -> bool:
        return bool(self.values.dtype.is_floating_point)

    def initial(self, part: slice = slice(None)) -> torch.Tensor:
        """What a launch finds here."""
        original = self.original[part]
        if self.scale == 1:
            return original
        if not self.is_float:
            return original >> 1
        wide = original.float() if original.element_size() == 1 else original
        return (wide * self.scale).to(original.dtype)

    def restore(self) -> None:
        if self.scale != 1 and self.is_float and self.values.element_size() > 1:
            torch.mul(self.original, self.scale, out=self.values)
        else:
            self.values.copy_(self.initial())

    def is_changed(self) -> bool:
        before, now = self._bits
        return not torch.equal(before if self.scale == 1 else bits(self.initial()), now)

    def element(self, position: int) -> str:
        """How a user would index the element at a position of the flat array."""
        for argument in self.arguments:
            tensor = argument.tensor
            rest = position - (argument.span[0] - self._start) // self.values.element_size()
            index = [0] * tensor.dim()
            for axis in sorted(range(tensor.dim()), key=tensor.stride, reverse=True):
                if tensor.shape[axis] > 1 and tensor.stride(axis):
                    index[axis], rest = divmod(rest, tensor.stride(axis))
            if not rest and all(0 <= i < size for i, size in zip(index, tensor.shape, strict=True)):
                return f"{argument.name}[{', '.join(map(str, index))}]"
        return f"an element beside {self.names[0]}"


class GuardedStorage:
    """The whole storage is copied, because a kernel's strides may reach beyond its tensors."""

    def __init__(self, arguments: Sequence[Argument], number: int) -> None:
        first = arguments[0].tensor
        storage, self.name = first.untyped_storage(), arguments[0].name
        original = torch.empty(0, dtype=torch.uint8, device=first.device).set_(storage)
        size = storage.nbytes()
        self._memory = torch.empty(
            _whole_words(size + 2 * GUARD_BYTES + ALIGNMENT),
            dtype=torch.uint8,
            device=first.device,
            pin_memory=first.device.type == "cpu" and first.is_pinned(),
        )
        self._offset = GUARD_BYTES + (storage.data_ptr() - self._memory.data_ptr()) % ALIGNMENT
        # Each storage has its own pattern, so that a copy from one guard zone to another shows.
        # An integer that is read by mistake may serve as an index, so it is kept small.
        dtype = _dtype_of(arguments[:1])
        pattern = torch.full((GUARD_BYTES // dtype.itemsize,), 1, device=first.device)
        pattern *= 16 + 2 * (number % 8) if dtype.is_floating_point else 1 + number % 3
        self._pattern = pattern.to(dtype).view(torch.uint8).expand(2, -1)
        self._guards = self._memory.as_strided(
            (2, GUARD_BYTES), (GUARD_BYTES + size, 1), self._offset - GUARD_BYTES
        )
        self.restore_guards()
        copy = self._memory[self._offset : self._offset + size].copy_(original)
        groups = _overlapping(arguments)
        edges = pairwise([0, *(group[0].span[0] for group in groups[1:]), size])
        self.regions = [
            Region(group, start, original[start:end], copy[start:end])
            for group, (start, end) in zip(groups, edges, strict=True)
        ]

    def copy_of(self, tensor: torch.Tensor) -> torch.Tensor:
        offset = self._offset // tensor.element_size() + tensor.storage_offset()
        copy = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
        return copy.set_(self._memory.untyped_storage(), offset, tensor.shape, tensor.stride())

    def guards_are_intact(self) -> bool:
        return bool(torch.equal(self._guards, self._pattern))

    def restore_guards(self) -> None:
        self._guards.copy_(self._pattern)


def bits(values: torch.Tensor) -> torch.Tensor:
    """A flat array as the widest integers that it divides into, which compare fastest."""
    size = values.element_size()
    is_whole = not (len(values) * size % 8 or values.storage_offset() * size % 8)
    return values.view(torch.int64 if is_whole and len(values) else INTEGERS[size])


def _whole_words(size: int) -> int:
    return size + -size % 8


def _dtype_of(arguments: Sequence[Argument]) -> torch.dtype:
    """The type that a region is compared in. PyTorch cannot compute with every type it has."""
    dtype, *others = {argument.tensor.dtype for argument in arguments}
    if others or dtype in (torch.bool, torch.uint8):
        return torch.uint8
    return (
        dtype if str(dtype).removeprefix("torch.").startswith(_FLOATS) else INTEGERS[dtype.itemsize]
    )


def _overlapping(arguments: Sequence[Argument]) -> list[list[Argument]]:
    groups: list[list[Argument]] = []
    end = 0
    for argument in sorted(arguments, key=lambda argument: argument.span):
        if not groups or argument.span[0] >= end:
            groups.append([])
        groups[-1].append(argument)
        end = max(end, argument.span[1])
    return groups
