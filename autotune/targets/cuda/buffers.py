"""Guarded buffers in CUDA memory."""

import numpy as np

from autotune.targets.cuda.stream import Memory, Stream
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.checking.tolerance import Array

ALIGNMENT = 512
"""Kernels count on the alignment of the driver's own allocations, and textures need it."""


class CudaBuffer(GuardedBuffer):
    """The kernel is given `address`, which lies behind the first guard zone of `whole`."""

    def __init__(self, stream: Stream, name: str, shape: tuple[int, ...], start: Array) -> None:
        super().__init__(name, shape, start, ALIGNMENT)
        self._stream = stream
        self.whole, self.image = Memory(self.total), Memory(self.total)
        self.address = self.whole.address + self.guard
        stream.fill(self.image.address, self.marker, self.total)
        if start.size == 1:
            stream.fill(self.image.address + self.guard, self.start, self.nbytes)
        else:
            stream.upload(self.image.address + self.guard, self.start)
        self.reset()

    def reset(self) -> None:
        self._stream.copy(self.whole.address, self.image.address, self.total)

    def read(self) -> Array:
        return self._stream.download(np.empty(self.shape, self.dtype), self.address)

    def write(self, values: Array) -> None:
        self._stream.upload(self.address, values)

    def changed(self) -> Array:
        now, before = np.empty((2, self.total // self.dtype.itemsize), f"V{self.dtype.itemsize}")
        self._stream.download(now, self.whole.address)
        self._stream.download(before, self.image.address)
        return np.flatnonzero(now != before) - self.guard // self.dtype.itemsize
