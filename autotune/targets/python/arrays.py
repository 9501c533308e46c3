"""The dense arrays of numpy, torch, CuPy and JAX, behind one interface. None is imported here."""

import sys
from typing import Any

import numpy as np

from autotune.targets.device.checking.tolerance import Array

_NUMPY_FLOATS = ("float16", "float32", "float64", "float96", "float128")
_POISON_BYTE = 0x7F
"""Repeated, this is a huge number in every type."""


class Library:
    """The methods here are numpy's."""

    def is_plain(self, array: Any) -> bool:
        """Whether it is of no subclass, which might compute its values only when they are read."""
        return type(array) in (np.ndarray, np.memmap, np.recarray)

    def is_writable(self, array: Any) -> bool:
        return bool(array.flags.writeable)

    def is_deleted(self, array: Any) -> bool:
        return False

    def dtype(self, array: Any) -> str:
        return str(array.dtype.name)

    def copy(self, array: Any) -> Any:
        return np.array(array, order="K", subok=True)

    def assign(self, array: Any, values: Any) -> None:
        array[...] = values

    def on_host(self, array: Any) -> Array:
        """Floats that numpy lacks, such as bfloat16, become float32."""
        host = np.asarray(array)
        is_foreign = "float" in host.dtype.name and host.dtype.name not in _NUMPY_FLOATS
        return host.astype(np.float32) if is_foreign else host

    def like(self, array: Any, values: Array) -> Any:
        """A new array with these values, and the other one's type and device."""
        return values.astype(array.dtype)

    def same_bits(self, one: Any, other: Any) -> bool:
        if one.dtype != other.dtype or one.shape != other.shape:
            return False
        if one.dtype.hasobject or one.dtype.names or one.itemsize not in (1, 2, 4, 8):
            return not unequal(self.on_host(one), self.on_host(other)).any()
        return bool((one.view(bits := f"u{one.itemsize}") == other.view(bits)).all())

    def poisoned_like(self, array: Any) -> Any:
        """A new block of memory of the array's size, in which no value is right."""
        return np.full(array.nbytes, _POISON_BYTE, np.uint8)


class _Torch(Library):
    def is_plain(self, array: Any) -> bool:
        torch = sys.modules["torch"]
        return type(array) in (torch.Tensor, torch.nn.Parameter)

    def is_writable(self, array: Any) -> bool:
        return self._is_dense(array) and not _is_broadcast(array.shape, array.stride())

    def dtype(self, array: Any) -> str:
        return str(array.dtype).removeprefix("torch.")

    def copy(self, array: Any) -> Any:
        return array.detach().clone()

    def assign(self, array: Any, values: Any) -> None:
        array.detach().copy_(values)

    def on_host(self, array: Any) -> Array:
        array = array.detach().to_dense().cpu()
        if array.is_floating_point() and self.dtype(array) not in _NUMPY_FLOATS:
            array = array.float()
        return np.asarray(array.numpy(force=True))

    def like(self, array: Any, values: Array) -> Any:
        if not self._is_dense(array):
            return array
        return sys.modules["torch"].from_numpy(values.copy()).to(array.device, array.dtype)

    def same_bits(self, one: Any, other: Any) -> bool:
        if (one.dtype, one.shape, one.device) != (other.dtype, other.shape, other.device):
            return False
        if one.is_complex() or not (self._is_dense(one) and self._is_dense(other)):
            return not unequal(self.on_host(one), self.on_host(other)).any()
        torch = sys.modules["torch"]
        bits = getattr(torch, f"int{8 * one.element_size()}")
        return bool(torch.equal(one.detach().view(bits), other.detach().view(bits)))

    def poisoned_like(self, array: Any) -> Any:
        torch, size = sys.modules["torch"], array.numel() * array.element_size()
        return torch.full((size,), _POISON_BYTE, dtype=torch.uint8, device=array.device)

    def _is_dense(self, array: Any) -> bool:
        return array.layout is sys.modules["torch"].strided


class _CuPy(Library):
    def is_plain(self, array: Any) -> bool:
        return type(array) is sys.modules["cupy"].ndarray

    def is_writable(self, array: Any) -> bool:
        return not _is_broadcast(array.shape, array.strides)

    def copy(self, array: Any) -> Any:
        return array.copy(order="K")

    def on_host(self, array: Any) -> Array:
        return super().on_host(array.get())

    def like(self, array: Any, values: Array) -> Any:
        return sys.modules["cupy"].asarray(values.astype(array.dtype))

    def poisoned_like(self, array: Any) -> Any:
        return sys.modules["cupy"].full(array.nbytes, _POISON_BYTE, np.uint8)


class _Jax(Library):
    def is_plain(self, array: Any) -> bool:
        return type(array).__name__ == "ArrayImpl"

    def is_writable(self, array: Any) -> bool:
        return False

    def is_deleted(self, array: Any) -> bool:
        """JAX deletes an argument that is donated."""
        return bool(array.is_deleted())

    def copy(self, array: Any) -> Any:
        return array.copy().block_until_ready()

    def like(self, array: Any, values: Array) -> Any:
        placed = sys.modules["jax"].device_put(values.astype(array.dtype), array.sharding)
        return placed.block_until_ready()

    def same_bits(self, one: Any, other: Any) -> bool:
        return super().same_bits(np.asarray(one), np.asarray(other))

    def poisoned_like(self, array: Any) -> Any:
        return None  # JAX never hands out memory that it has not written.


NUMPY, TORCH, JAX = Library(), _Torch(), _Jax()
_OTHERS = (("torch", "Tensor", TORCH), ("cupy", "ndarray", _CuPy()), ("jax", "Array", JAX))


def library_of(value: object) -> Library | None:
    if isinstance(value, np.ndarray):
        return NUMPY
    for module, name, library in _OTHERS:
        if isinstance(value, getattr(sys.modules.get(module), name, ())):
            return None if library is JAX and not JAX.is_plain(value) else library
    return None


def _is_broadcast(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    return any(size > 1 and not stride for size, stride in zip(shape, strides, strict=True))


def unequal(one: Array, other: Array) -> Array:
    """Which elements differ, where a missing value equals another."""
    if one.dtype.names:
        members = (unequal(one[name], other[name]) for name in one.dtype.names)
        return np.asarray(np.any([m.reshape(*one.shape, -1).any(-1) for m in members], axis=0))
    if one.dtype.hasobject:
        return np.asarray(np.frompyfunc(_differ, 2, 1)(one, other), dtype=bool)
    return np.asarray((one != other) & ((one == one) | (other == other)))


def _differ(one: Any, other: Any) -> bool:
    return one is not other and bool(np.any((one != other) & ((one == one) | (other == other))))
