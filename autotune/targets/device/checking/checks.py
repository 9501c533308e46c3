"""The comparisons that follow each launch, and the explanation of one that fails."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.checking.tolerance import Array, Tolerance, contrast, describe, element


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

    def equal(
        self, buffer: BufferT, expected: Array, tolerance: Tolerance, compared: Array | None = None
    ) -> ProbeT:
        """Compares as `expected`'s type, which is bfloat16 for some buffers of uint16.

        `compared` has a byte for each element, which is 0 for padding.
        """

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
    """In the device's own order of elements. An output's check explains in the logical one."""
    got = buffer.read()
    failed = at_fault(got, expected, tolerance)
    return Rejection(Status.WRONG, describe(buffer.name, got, expected, failed))


def at_fault(got: Array, expected: Array, tolerance: Tolerance) -> Array:
    """The elements for which a comparison on the device has failed."""
    # An error may be near the limit, where the device rounds in another way.
    for share in (1, 0.99, 0.7):
        failed = Tolerance(tolerance.rtol * share, tolerance.atol * share).exceeded(got, expected)
        if failed.any():
            break
    return failed
