"""Keeps buffers on the device in layouts that were used lately, so that they are not made again."""

from typing import Generic

from autotune.model import Device
from autotune.targets.device.buffers.layouts import Layout
from autotune.targets.device.buffers.placed import Placed
from autotune.targets.device.checking.checks import BufferT, ProbeT

SHARE_OF_FREE_MEMORY = 1 / 8
MAX_BYTES = 2**31
"""The host holds a part of each layout too, and may have far less memory than the device."""


class Spares(Generic[BufferT, ProbeT]):
    def __init__(self, device: Device) -> None:
        self._memory = int(device.limits["global_mem_size"])
        self._held: dict[Layout, Placed[BufferT, ProbeT]] = {}

    def put(self, placed: Placed[BufferT, ProbeT]) -> None:
        self._held[placed.layout] = placed

    def take(self, layout: Layout) -> Placed[BufferT, ProbeT] | None:
        if placed := self._held.pop(layout, None):
            placed.buffer.reset()  # Nothing has checked it meanwhile for stray writes.
        return placed

    def trim(self, bytes_in_use: int) -> None:
        """Frees those that were used longest ago, until the rest take little of the memory."""
        free = self._memory - bytes_in_use
        excess = sum(placed.device_bytes for placed in self._held.values())
        excess -= min(int(free * SHARE_OF_FREE_MEMORY), MAX_BYTES)
        while excess > 0 and self._held:
            excess -= self._held.pop(next(iter(self._held))).device_bytes
