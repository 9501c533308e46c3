"""Turns checked calls into samples, whether a call takes a microsecond or a minute."""

import math
import time
from dataclasses import dataclass, field

from autotune.model import Sample
from autotune.targets.python.calling import Variant
from autotune.targets.python.problem import Problem
from autotune.targets.sensors import Sensors

SPAN_S = 300e-6
"""Checking leaves the processor's caches cold, so a shorter call is timed in a row of its kind."""
MOST_CALLS = 2000
ENERGY_SPAN_S = 0.5


@dataclass
class Sampler:
    problem: Problem
    variant: Variant
    sensors: Sensors | None
    shortest_s: float = field(default=math.inf, init=False)
    _power_w: float | None = field(default=None, init=False)

    def sample(self) -> Sample:
        # On a card, calls in a row would overlap, and so take less than one that is awaited.
        in_a_row = self.problem.judge.expectation.is_repeatable and not self.problem.caller.card
        times = min(max(int(SPAN_S / self.shortest_s), 1), MOST_CALLS) if in_a_row else 1
        seconds, cpu_s = self.problem.checked(self.variant, times=times)
        seconds = max(seconds, 1e-9)
        self.shortest_s = min(self.shortest_s, seconds)
        measured = {"wall_s": seconds, "cpu_s": cpu_s}
        if self.sensors:
            self._power_w = self._power_w or self._mean_power_w(self.sensors, seconds)
            measured["energy_j"] = self._power_w * seconds
        return Sample(seconds, measured)

    def _mean_power_w(self, sensors: Sensors, seconds: float) -> float:
        """Over a burst of calls, because energy counters advance only every 10 to 100 ms."""
        is_repeatable = self.problem.judge.expectation.is_repeatable
        times = min(int(0.05 / seconds) + 1, MOST_CALLS) if is_repeatable else 1
        before_j, started = sensors.energy_j() or 0.0, time.perf_counter()
        while (span_s := time.perf_counter() - started) < ENERGY_SPAN_S:
            self.problem.checked(self.variant, times=times)
        return sensors.energy_since(before_j) / span_s
