"""The one stream on which a worker does everything, and the memory that it works on."""

import weakref
from typing import Any

import numpy as np
from cuda.bindings import driver

from autotune.targets.cuda.calls import checked
from autotune.targets.device.checking.tolerance import Array


class Memory:
    """One allocation on the device, which is freed with this object."""

    def __init__(self, size: int) -> None:
        self.address = int(checked(driver.cuMemAlloc(size)))
        weakref.finalize(self, driver.cuMemFree, self.address)


class Stream:
    def __init__(self) -> None:
        self.handle = checked(driver.cuStreamCreate(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        self.origin = checked(driver.cuEventCreate(0))
        """The event from which the device's clock is counted."""
        checked(driver.cuEventRecord(self.origin, self.handle))

    def finish(self) -> None:
        checked(driver.cuStreamSynchronize(self.handle))

    def copy(self, to: int, source: int, size: int) -> None:
        checked(driver.cuMemcpyDtoDAsync(to, source, size, self.handle))

    def upload(self, to: int, values: Array) -> None:
        values = np.ascontiguousarray(values)
        checked(driver.cuMemcpyHtoDAsync(to, values.ctypes.data, values.nbytes, self.handle))
        self.finish()

    def download(self, values: Array, source: int) -> Array:
        checked(driver.cuMemcpyDtoHAsync(values.ctypes.data, source, values.nbytes, self.handle))
        self.finish()
        return values

    def fill(self, to: int, element: Array, size: int) -> None:
        """Repeats an element of any size, by copying what is there already to double it."""
        head = np.resize(
            np.frombuffer(element.tobytes(), np.uint8), min(size, 4096 * element.nbytes)
        )
        self.upload(to, head)
        done = head.nbytes
        while done < size:
            self.copy(to + done, to, min(done, size - done))
            done *= 2


class Parameters:
    """A kernel's arguments, laid out as the driver reads them."""

    def __init__(self, count: int) -> None:
        self._values: list[Any] = [None] * count
        self._pointers = np.zeros(max(count, 1), np.uintp)
        self.address: int = self._pointers.ctypes.data

    def set(self, position: int, content: bytes) -> None:
        self._values[position] = held = np.frombuffer(content, np.uint8).copy()
        self._pointers[position] = held.ctypes.data
