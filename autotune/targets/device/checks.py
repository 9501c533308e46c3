"""The comparisons that follow each launch, and the explanation of one that fails."""

from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.device.buffers import GuardedBuffer
from autotune.targets.device.tolerance import Array, Tolerance, contrast, describe, element


class Probe:
    """One comparison that is ready to run on the device."""

    def __init__(self, explain: Callable[[], Rejection]) -> None:
        self.explain = explain
        """Reads the buffer back, and says what is wrong with it."""


BufferT = TypeVar("BufferT", bound=GuardedBuffer)
ProbeT = TypeVar("ProbeT", bound=Probe)


class Checker(Protocol[BufferT, ProbeT]):
    """What a device API provides so that results are checked without reading them back."""

    def allocate(self, name: str, shape: tuple[int, ...], start: Array) -> BufferT: ...

    def unchanged(self, buffer: BufferT, *, writable: bool) -> ProbeT:
        """Checks the guard zones and, unless it is writable, the buffer itself."""

    def equal(self, buffer: BufferT, expected: Array, tolerance: Tolerance) -> ProbeT: ...

    def failures(self, probes: list[ProbeT]) -> list[ProbeT]:
        """Runs the probes, and returns those that found a difference."""


def explain_change(buffer: GuardedBuffer) -> Rejection:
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


def explain_difference(buffer: GuardedBuffer, expected: Array, tolerance: Tolerance) -> Rejection:
    got = buffer.read()
    failed = tolerance.exceeded(got, expected)
    if not failed.any():  # The error is at the limit, and the device rounded the other way.
        failed = Tolerance(tolerance.rtol * 0.99, tolerance.atol * 0.99).exceeded(got, expected)
    reason = describe(buffer.name, got, expected, failed)
    first = int(np.argmax(failed))
    if got.flat[first].tobytes() == buffer.start.flat[first % buffer.start.size].tobytes():
        reason += "; it was never written"
    return Rejection(Status.WRONG, reason)
