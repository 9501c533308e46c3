"""Compares buffers on the device. Nothing is read back except to explain a failure."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib.resources import files

import numpy as np
import pyopencl as cl

from autotune.formats.c_types import C_TYPES
from autotune.targets.backend import Rejection
from autotune.targets.device.buffers.guarded import WORD_BYTES
from autotune.targets.device.checking.checks import Probe, explain_change, explain_difference
from autotune.targets.device.checking.tolerance import Array, Tolerance
from autotune.targets.opencl.buffers import OpenCLBuffer


class KernelProbe(Probe):
    """A checking kernel with its arguments set. It keeps the buffers that it reads alive."""

    def __init__(
        self, kernel: cl.Kernel, items: int, explain: Callable[[], Rejection], *held: object
    ) -> None:
        super().__init__(explain)
        self.kernel = kernel
        self.last_argument = kernel.num_args - 1
        self.items = items
        self._held = held


class OpenCLChecker:
    def __init__(self, queue: cl.CommandQueue, compared: Iterable[str]) -> None:
        """`compared` is the dtypes of the outputs."""
        self._queue = queue
        self._group = min(128, queue.device.max_work_group_size)
        compared = sorted(set(compared))
        double = bool({"float64", "complex128"}.intersection(compared))
        self._real = np.float64 if double else np.float32
        source = files(__package__).joinpath("check.cl").read_text()
        text = "#define DOUBLE\n" * double + source + "\n".join(map(_instance, compared))
        self._program = cl.Program(queue.context, text).build()
        self._flags = np.zeros(1024, np.int32)
        self._on_device = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, self._flags.nbytes)
        self._clear()

    def allocate(self, name: str, shape: tuple[int, ...], start: Array) -> OpenCLBuffer:
        return OpenCLBuffer(self._queue, name, shape, start)

    def unchanged(self, buffer: OpenCLBuffer, *, writable: bool) -> KernelProbe:
        hole = (buffer.guard, buffer.guard + buffer.nbytes) if writable else (0, 0)
        words = buffer.total // WORD_BYTES
        kernel = self._kernel(
            "changed", buffer.whole, buffer.image, *map(np.uint64, (words, *hole))
        )
        items = words - (hole[1] - hole[0]) // WORD_BYTES
        return KernelProbe(kernel, items, partial(explain_change, buffer), buffer)

    def equal(
        self,
        buffer: OpenCLBuffer,
        expected: Array,
        tolerance: Tolerance,
        compared: Array | None = None,
    ) -> KernelProbe:
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        reference = cl.Buffer(self._queue.context, flags, hostbuf=expected.view(buffer.dtype))
        mask = None if compared is None else cl.Buffer(self._queue.context, flags, hostbuf=compared)
        kernel = self._kernel(
            f"differs_{expected.dtype}",
            *(buffer.whole, np.uint64(buffer.guard // buffer.dtype.itemsize)),
            *(reference, mask, np.uint64(buffer.size)),
            *(self._real(tolerance.rtol), self._real(tolerance.atol)),
        )
        explain = partial(explain_difference, buffer, expected, tolerance)
        return KernelProbe(kernel, buffer.size, explain, buffer, reference, mask)

    def failures(self, probes: list[KernelProbe]) -> list[KernelProbe]:
        events = []
        for slot, probe in enumerate(probes):
            probe.kernel.set_arg(probe.last_argument, np.int32(slot))
            items = -(-probe.items // self._group) * self._group
            sizes = (items,), (self._group,)
            events.append(cl.enqueue_nd_range_kernel(self._queue, probe.kernel, *sizes))
        cl.enqueue_copy(self._queue, self._flags, self._on_device)
        for event in events:
            event.wait()  # A check that failed to run has raised no flag, and only this tells.
        failed = [probe for probe, flag in zip(probes, self._flags, strict=False) if flag]
        if failed:
            self._clear()
        return failed

    def _kernel(self, name: str, *arguments: cl.Buffer | np.generic | None) -> cl.Kernel:
        kernel = cl.Kernel(self._program, name)
        for position, argument in enumerate((*arguments, self._on_device)):
            kernel.set_arg(position, argument)
        return kernel

    def _clear(self) -> None:
        cl.enqueue_copy(self._queue, self._on_device, np.zeros_like(self._flags))


def _instance(dtype: str) -> str:
    if dtype == "bfloat16":
        return "DIFFERS(differs_bfloat16, ushort, float, LOAD_BFLOAT16, CLOSE)"
    stored = C_TYPES[dtype]
    loaded, load = ("float", "vload_half") if stored == "half" else (stored, "LOAD")
    agree = {"f": "CLOSE", "c": "CLOSE_COMPLEX"}.get(np.dtype(dtype).kind, "EXACT")
    return f"DIFFERS(differs_{dtype}, {stored}, {loaded}, {load}, {agree})"
