"""Compares buffers on the device. Nothing is read back except to explain a failure."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from cuda.bindings import driver

from autotune.targets.backend import Rejection
from autotune.targets.cuda.buffers import CudaBuffer
from autotune.targets.cuda.calls import checked
from autotune.targets.cuda.modules import Module
from autotune.targets.cuda.stream import Memory, Parameters, Stream
from autotune.targets.device.buffers.guarded import WORD_BYTES
from autotune.targets.device.checking.checks import Probe, explain_change, explain_difference
from autotune.targets.device.checking.tolerance import Array, Tolerance

BLOCK = 256
MAX_PROBES = 1024


class CudaProbe(Probe):
    """A checking kernel with its arguments set. It keeps the memory that it reads alive."""

    def __init__(
        self,
        function: Any,
        arguments: Sequence[np.generic],
        items: int,
        explain: Callable[[], Rejection],
        *held: object,
    ) -> None:
        super().__init__(explain)
        self._function = function
        self._blocks = -(-items // BLOCK)
        self._held = held
        self._flag_position = len(arguments)
        self._parameters = Parameters(len(arguments) + 1)
        for position, argument in enumerate(arguments):
            self._parameters.set(position, argument.tobytes())

    def enqueue(self, stream: Stream, flag: int) -> None:
        self._parameters.set(self._flag_position, np.uint64(flag).tobytes())
        sizes, parameters = (self._blocks, 1, 1, BLOCK, 1, 1), self._parameters.address
        checked(driver.cuLaunchKernel(self._function, *sizes, 0, stream.handle, parameters, 0))


class CudaChecker:
    def __init__(self, stream: Stream, module: Module) -> None:
        """`module` holds the kernels of `checks_for`."""
        self._stream = stream
        self._module = module
        self._flags = np.zeros(MAX_PROBES, np.int32)
        self._on_device = Memory(self._flags.nbytes)
        self._clear()

    def allocate(self, name: str, shape: tuple[int, ...], start: Array) -> CudaBuffer:
        return CudaBuffer(self._stream, name, shape, start)

    def unchanged(self, buffer: CudaBuffer, *, writable: bool) -> CudaProbe:
        hole = (buffer.guard, buffer.guard + buffer.nbytes) if writable else (0, 0)
        words = buffer.total // WORD_BYTES
        arguments = [
            np.uint64(n) for n in (buffer.whole.address, buffer.image.address, words, *hole)
        ]
        items = words - (hole[1] - hole[0]) // WORD_BYTES
        function = self._module.function("changed")
        return CudaProbe(function, arguments, items, partial(explain_change, buffer), buffer)

    def equal(
        self,
        buffer: CudaBuffer,
        expected: Array,
        tolerance: Tolerance,
        compared: Array | None = None,
    ) -> CudaProbe:
        reference = self._uploaded(expected)
        mask = None if compared is None else self._uploaded(compared)
        addresses = buffer.address, reference.address, mask.address if mask else 0
        arguments = [
            *map(np.uint64, (*addresses, buffer.size)),
            *map(np.float64, (tolerance.rtol, tolerance.atol)),
        ]
        function = self._module.function(f"differs_{expected.dtype}")
        explain = partial(explain_difference, buffer, expected, tolerance)
        return CudaProbe(function, arguments, buffer.size, explain, buffer, reference, mask)

    def failures(self, probes: list[CudaProbe]) -> list[CudaProbe]:
        for slot, probe in enumerate(probes):
            probe.enqueue(self._stream, self._on_device.address + slot * self._flags.itemsize)
        self._stream.download(self._flags, self._on_device.address)
        failed = [probe for probe, flag in zip(probes, self._flags, strict=False) if flag]
        if failed:
            self._clear()
        return failed

    def _uploaded(self, values: Array) -> Memory:
        memory = Memory(values.nbytes)
        self._stream.upload(memory.address, values)
        return memory

    def _clear(self) -> None:
        self._stream.upload(self._on_device.address, np.zeros_like(self._flags))
