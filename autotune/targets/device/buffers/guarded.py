"""A device buffer lies between two guard zones, beside an image of how all three must start."""

import math
import zlib
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from autotune.targets.device.buffers.dtypes import BFLOAT16
from autotune.targets.device.buffers.precision import stored_dtype
from autotune.targets.device.checking.tolerance import Array

GUARD_BYTES = 32 * 1024
WORD_BYTES = 16
_EXPONENTS = {2: 0x7C00, 4: 0x7F80_0000, 8: 0x7FF0_0000_0000_0000}


def marker(dtype: np.dtype[Any], name: str) -> Array:
    """One element that no computation is likely to produce, and that differs between buffers.

    For floats it is a signalling NaN. A kernel that reads it gets NaN results, and one that adds
    to it changes its bits. That of bfloat16 comes as its bits, in a uint16.
    """
    width = dtype.itemsize // 2 if dtype.kind == "c" else dtype.itemsize
    salt = zlib.crc32(name.encode())
    if dtype.kind in "fc":
        bits = _EXPONENTS[width] | (salt % (511 if width == 2 else 2**21) + 1)
    elif dtype.name == BFLOAT16:  # It has few NaNs, so the sign varies too.
        bits = (salt & 0x8000) | 0x7F80 | (salt % 63 + 1)
    else:
        bits = (0xA5A5_A5A5_A5A5_A5A5 ^ (salt & 0x1F1F_1F1F)) % 2 ** (8 * width)
    return np.full(dtype.itemsize // width, bits, dtype=f"u{width}").view(stored_dtype(dtype.name))


def output_marker(dtype: np.dtype[Any], name: str) -> Array:
    return marker(dtype, f"poison {name}")


def poison(expected: Array, name: str) -> Array:
    """What an output holds before a launch. Every element is wrong, so each must be written."""
    if expected.dtype.kind in "iu":
        return ~expected
    if (nans := np.isnan(expected)).any():
        return np.where(nans, expected.dtype.type(0), output_marker(expected.dtype, name))
    return output_marker(expected.dtype, name)


def same_bits(one: Array, other: Array) -> Array:
    """Compares element by element, and tells one NaN from another."""
    raw = f"V{one.dtype.itemsize}"
    return np.asarray(one.ravel().view(raw) == other.ravel().view(raw))


class GuardedBuffer(ABC):
    """The layout of a buffer. Each device API adds the memory and the copies."""

    def __init__(self, name: str, shape: tuple[int, ...], start: Array, alignment: int) -> None:
        """`start` is the buffer's first content, or one element to fill it with."""
        self.name = name
        self.shape = shape
        self.scalar = start.dtype.name
        """What its numbers are. It differs from `dtype` for bfloat16, which numpy lacks."""
        self.dtype = stored_dtype(self.scalar)
        self.start = start.view(self.dtype)
        self.marker = marker(start.dtype, name)
        """The element that fills the guard zones."""
        self.size = math.prod(shape)
        self.nbytes = self.size * self.dtype.itemsize
        self.guard = -(-GUARD_BYTES // alignment) * alignment
        """The bytes of each guard zone."""
        self.total = 2 * self.guard + -(-self.nbytes // WORD_BYTES) * WORD_BYTES

    def before_launch(self) -> Array:
        """A copy of what the buffer holds when a launch starts."""
        return np.broadcast_to(self.start.ravel(), self.size).reshape(self.shape).copy()

    @abstractmethod
    def reset(self) -> None:
        """Restores the buffer and its guard zones from the image."""

    @abstractmethod
    def read(self) -> Array: ...

    @abstractmethod
    def write(self, values: Array) -> None:
        """Changes the buffer as a launch would. The image stays as it is."""

    @abstractmethod
    def changed(self) -> Array:
        """The indices that differ from the image. Those in a guard lie outside 0 to `size`."""
