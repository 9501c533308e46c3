"""Device buffers between guard zones, each beside an image of how it must start."""

import math
import zlib
from typing import Any

import numpy as np
import pyopencl as cl

from autotune.targets.opencl.data import Array

GUARD_BYTES = 32 * 1024
WORD_BYTES = 16
_EXPONENTS = {2: 0x7C00, 4: 0x7F80_0000, 8: 0x7FF0_0000_0000_0000}


def marker(dtype: np.dtype[Any], name: str) -> Array:
    """One element that no computation is likely to produce, and that differs between buffers.

    For floats it is a signalling NaN: reading it spoils a result, and even adding to it shows.
    """
    width = dtype.itemsize // 2 if dtype.kind == "c" else dtype.itemsize
    salt = zlib.crc32(name.encode())
    if dtype.kind in "fc":
        bits = _EXPONENTS[width] | (salt % (511 if width == 2 else 2**21) + 1)
    else:
        bits = (0xA5A5_A5A5_A5A5_A5A5 ^ (salt & 0x1F1F_1F1F)) % 2 ** (8 * width)
    return np.full(dtype.itemsize // width, bits, dtype=f"u{width}").view(dtype)


def poison(expected: Array, name: str) -> Array:
    """What an output holds before a launch: wrong in every element, so none may go unwritten."""
    if expected.dtype.kind in "iu":
        return ~expected
    if (nans := np.isnan(expected)).any():
        return np.where(nans, expected.dtype.type(0), marker(expected.dtype, f"poison {name}"))
    return marker(expected.dtype, f"poison {name}")


class Guarded:
    """The kernel is given `view`, the middle of `whole`. `start` is one element, or all."""

    def __init__(
        self, queue: cl.CommandQueue, name: str, shape: tuple[int, ...], start: Array
    ) -> None:
        self.name = name
        self.shape = shape
        self.dtype = start.dtype
        self.start = start
        self.size = math.prod(shape)
        self.nbytes = self.size * self.dtype.itemsize
        alignment = queue.device.mem_base_addr_align // 8
        self.guard = -(-GUARD_BYTES // alignment) * alignment
        self.total = 2 * self.guard + -(-self.nbytes // WORD_BYTES) * WORD_BYTES
        self._queue = queue
        self.whole = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, self.total)
        self.image = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, self.total)
        self.view = self.whole.get_sub_region(self.guard, self.nbytes)
        cl.enqueue_fill_buffer(queue, self.image, marker(self.dtype, name), 0, self.total)
        if start.size == 1:
            cl.enqueue_fill_buffer(queue, self.image, start, self.guard, self.nbytes)
        else:
            cl.enqueue_copy(queue, self.image, start, dst_offset=self.guard)
        self.reset()

    def reset(self) -> None:
        cl.enqueue_copy(self._queue, self.whole, self.image, byte_count=self.total)

    def read(self) -> Array:
        values = np.empty(self.shape, self.dtype)
        cl.enqueue_copy(self._queue, values, self.whole, src_offset=self.guard)
        return values

    def changed(self) -> Array:
        """The elements that are not as they started; those in a guard lie outside 0 to size."""
        now, before = np.empty((2, self.total // self.dtype.itemsize), f"V{self.dtype.itemsize}")
        cl.enqueue_copy(self._queue, now.view(np.uint8), self.whole)
        cl.enqueue_copy(self._queue, before.view(np.uint8), self.image)
        return np.flatnonzero(now != before) - self.guard // self.dtype.itemsize
