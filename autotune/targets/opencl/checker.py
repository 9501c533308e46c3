"""Compares buffers on the device. Nothing is read back except to explain a failure."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib.resources import files

import numpy as np
import pyopencl as cl

from autotune.model import Status
from autotune.study.opencl import C_TYPES
from autotune.targets.base import Rejection
from autotune.targets.opencl.buffers import WORD_BYTES, Guarded
from autotune.targets.opencl.data import Array
from autotune.targets.tolerance import Tolerance, contrast, describe, element

Explanation = Callable[[], Rejection]


class Probe:
    """One comparison, with its arguments set, and what to say if it finds a difference."""

    def __init__(self, kernel: cl.Kernel, items: int, explain: Explanation, *held: object) -> None:
        self.kernel = kernel
        self.last_argument = kernel.num_args - 1
        self.items = items
        self.explain = explain
        self._held = held


class Checker:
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

    def unchanged(self, buffer: Guarded, *, writable: bool) -> Probe:
        """Watches the guard zones and, unless it is writable, the buffer itself."""
        hole = (buffer.guard, buffer.guard + buffer.nbytes) if writable else (0, 0)
        words = buffer.total // WORD_BYTES
        kernel = self._kernel(
            "changed", buffer.whole, buffer.image, *map(np.uint64, (words, *hole))
        )
        items = words - (hole[1] - hole[0]) // WORD_BYTES
        return Probe(kernel, items, partial(_explain_change, buffer), buffer)

    def equal(self, buffer: Guarded, expected: Array, tolerance: Tolerance) -> Probe:
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        reference = cl.Buffer(self._queue.context, flags, hostbuf=expected)
        kernel = self._kernel(
            f"differs_{buffer.dtype}",
            *(buffer.whole, np.uint64(buffer.guard // buffer.dtype.itemsize)),
            *(reference, np.uint64(buffer.size)),
            *(self._real(tolerance.rtol), self._real(tolerance.atol)),
        )
        explain = partial(_explain_difference, buffer, expected, tolerance)
        return Probe(kernel, buffer.size, explain, buffer, reference)

    def failures(self, probes: list[Probe]) -> list[Probe]:
        for slot, probe in enumerate(probes):
            probe.kernel.set_arg(probe.last_argument, np.int32(slot))
            items = -(-probe.items // self._group) * self._group
            cl.enqueue_nd_range_kernel(self._queue, probe.kernel, (items,), (self._group,))
        cl.enqueue_copy(self._queue, self._flags, self._on_device)
        failed = [probe for probe, flag in zip(probes, self._flags, strict=False) if flag]
        if failed:
            self._clear()
        return failed

    def _kernel(self, name: str, *arguments: cl.Buffer | np.generic) -> cl.Kernel:
        kernel = cl.Kernel(self._program, name)
        for position, argument in enumerate((*arguments, self._on_device)):
            kernel.set_arg(position, argument)
        return kernel

    def _clear(self) -> None:
        cl.enqueue_copy(self._queue, self._on_device, np.zeros_like(self._flags))


def _instance(dtype: str) -> str:
    stored = C_TYPES[dtype]
    loaded, load = ("float", "vload_half") if stored == "half" else (stored, "LOAD")
    agree = {"f": "CLOSE", "c": "CLOSE_COMPLEX"}.get(np.dtype(dtype).kind, "EXACT")
    return f"DIFFERS(differs_{dtype}, {stored}, {loaded}, {load}, {agree})"


def _explain_change(buffer: Guarded) -> Rejection:
    changed = buffer.changed()
    outside = changed[(changed < 0) | (changed >= buffer.size)]
    if len(outside) or not len(changed):
        where = f"{buffer.name}[{outside[0]}]" if len(outside) else buffer.name
        reason = f"wrote outside a buffer: {where}, but it has {buffer.size:,} elements"
        return Rejection(Status.WRONG, f"{reason} ({len(outside):,} written outside)", taints=True)
    now, before = contrast(buffer.read().flat[changed[0]], buffer.start.flat[changed[0]])
    buffer.reset()
    return Rejection(
        Status.WRONG,
        f"changed its input: {element(buffer.name, changed[0], buffer.shape)} = {now}, "
        f"was {before} ({len(changed):,} of {buffer.size:,} changed)",
    )


def _explain_difference(buffer: Guarded, expected: Array, tolerance: Tolerance) -> Rejection:
    got = buffer.read()
    failed = tolerance.exceeded(got, expected)
    if not failed.any():  # on the very edge, where the device rounds the other way
        failed = Tolerance(tolerance.rtol * 0.99, tolerance.atol * 0.99).exceeded(got, expected)
    reason = describe(buffer.name, got, expected, failed)
    first = int(np.argmax(failed))
    if got.flat[first].tobytes() == buffer.start.flat[first % buffer.start.size].tobytes():
        reason += "; it was never written"
    return Rejection(Status.WRONG, reason)
