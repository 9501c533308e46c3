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
    _energy: dict[str, float] = field(default_factory=dict, init=False)

    def sample(self) -> Sample:
        # On a card, calls in a row would overlap, and so take less than one that is awaited.
        in_a_row = self.problem.judge.expectation.is_repeatable and not self.problem.caller.card
        times = min(max(int(SPAN_S / self.shortest_s), 1), MOST_CALLS) if in_a_row else 1
        seconds, cpu_s = self.problem.checked(self.variant, times=times)
        if self.sensors and not self._energy and self.shortest_s < math.inf:
            self._energy = self._measure_energy(self.sensors, seconds)
        seconds = max(seconds, 1e-9)
        self.shortest_s = min(self.shortest_s, seconds)
        return Sample(seconds, {"wall_s": seconds, "cpu_s": cpu_s, **self._energy})

    def _measure_energy(self, sensors: Sensors, seconds: float) -> dict[str, float]:
        """Mean power over a burst of calls, times the time of one."""
        if (before_j := sensors.energy_j()) is None:
            return {}
        is_repeatable = self.problem.judge.expectation.is_repeatable
        times = min(int(0.05 / seconds) + 1, MOST_CALLS) if is_repeatable else 1
        started = time.perf_counter()
        while (span_s := time.perf_counter() - started) < ENERGY_SPAN_S:
            self.problem.checked(self.variant, times=times)
        return {"energy_j": sensors.energy_since(before_j) / span_s * seconds}
