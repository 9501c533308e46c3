"""Holds a device's event timer to the host's clock, once in a run.

Some drivers report the same timestamps for every launch, and others count in a unit of their own.
Kernels are then timed by the host's clock, which includes the overhead of a launch.
"""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from autotune.targets.saving import saving_in

PAUSES_S = (0.02, 0.1, 0.4)
"""A busy host wakes late, so a timer that seems wrong is tried again over a longer span."""
TOLERANCE = 0.15
SHORTEST_S = 2e-9


@dataclass(frozen=True)
class Timing:
    """One pass over a configuration's launches, by both clocks."""

    device_s: float
    host_s: float
    device_end_s: float
    host_end_s: float


class EventTimer:
    """All the workers of a run follow the first one's finding, so that their timings compare."""

    def __init__(self, work: Path, resolution_s: float) -> None:
        self._finding = work / "event-timer.txt"
        self._resolution_s = resolution_s
        self._fault: str | None = None

    @property
    def warnings(self) -> list[str]:
        return [
            f"The driver's event timer cannot be trusted: {self._fault}. Kernels are timed by the "
            "host's clock instead, which adds the overhead of a launch to every time."
        ] * bool(self._fault)

    def is_trusted(self, launch: Callable[[], Timing]) -> bool:
        """The first call of a run uses `launch` to find out."""
        if self._fault is None:
            if not self._finding.exists():
                found, own = self._find_fault(launch), self._finding.with_suffix(f".{os.getpid()}")
                with saving_in(own.parent):
                    own.write_text(found)
                    own.replace(self._finding)
            self._fault = self._finding.read_text()
        return not self._fault

    def _find_fault(self, launch: Callable[[], Timing]) -> str:
        before, fault = launch(), ""
        for pause_s in PAUSES_S:
            time.sleep(pause_s)
            after = launch()
            if not (fault := self._disagreement(before, after)):
                break
            before = after
        return fault

    def _disagreement(self, before: Timing, after: Timing) -> str:
        """A short launch takes far longer on the host, so the clocks' rates are compared too."""
        share = after.device_s / after.host_s
        rate = (after.device_end_s - before.device_end_s) / (after.host_end_s - before.host_end_s)
        if abs(share - 1) <= TOLERANCE:
            return ""
        if after.device_s <= SHORTEST_S and after.host_s > 100 * self._resolution_s:
            return "it gives a launch no time at all"
        if rate <= 0:
            return "it does not advance between launches"
        if abs(rate - 1) > TOLERANCE:
            way = f"{rate:.2g} times as fast" if rate > 1 else f"{1 / rate:.2g} times as slow"
            return f"it runs {way} as the host's clock"
        if after.device_s > after.host_s + 2 * self._resolution_s:
            return f"it gives a launch {share:.2g} times as long as the host waited for it"
        return ""
