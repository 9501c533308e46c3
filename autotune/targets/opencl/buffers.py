"""Guarded buffers in OpenCL memory."""

import numpy as np
import pyopencl as cl

from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.checking.tolerance import Array


class OpenCLBuffer(GuardedBuffer):
    """The kernel is given `view`, which is `whole` without its guard zones."""

    def __init__(
        self, queue: cl.CommandQueue, name: str, shape: tuple[int, ...], start: Array
    ) -> None:
        super().__init__(name, shape, start, queue.device.mem_base_addr_align // 8)
        self._queue = queue
        self.whole = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, self.total)
        self.image = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, self.total)
        self.view = self.whole.get_sub_region(self.guard, self.nbytes)
        cl.enqueue_fill_buffer(queue, self.image, self.marker, 0, self.total)
        if start.size == 1:
            cl.enqueue_fill_buffer(queue, self.image, self.start, self.guard, self.nbytes)
        else:
            cl.enqueue_copy(queue, self.image, self.start, dst_offset=self.guard)
        self.reset()

    def from_offset(self, offset: int) -> cl.Buffer:
        """What follows so many bytes. It is cut from `whole`, since sub-buffers do not nest."""
        if not offset:
            return self.view
        return self.whole.get_sub_region(self.guard + offset, max(self.nbytes - offset, 1))

    def reset(self) -> None:
        cl.enqueue_copy(self._queue, self.whole, self.image, byte_count=self.total)

    def read(self) -> Array:
        values = np.empty(self.shape, self.dtype)
        cl.enqueue_copy(self._queue, values, self.whole, src_offset=self.guard)
        return values

    def write(self, values: Array) -> None:
        cl.enqueue_copy(self._queue, self.whole, values, dst_offset=self.guard)

    def changed(self) -> Array:
        now, before = np.empty((2, self.total // self.dtype.itemsize), f"V{self.dtype.itemsize}")
        cl.enqueue_copy(self._queue, now.view(np.uint8), self.whole)
        cl.enqueue_copy(self._queue, before.view(np.uint8), self.image)
        return np.flatnonzero(now != before) - self.guard // self.dtype.itemsize
