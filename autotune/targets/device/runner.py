"""Launches one configuration's kernels, times them by device events, and checks the result."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from autotune.model import Sample
from autotune.targets.backend import Watchdog
from autotune.targets.device.kernels import Event, Kernel
from autotune.targets.device.plans import Launch
from autotune.targets.device.problem import Problem
from autotune.targets.device.timer import EventTimer, Timing
from autotune.targets.sensors import Sensors

# Energy counters advance only every 10 to 100 ms.
ENERGY_SPAN_S = 0.5


class KernelRunner:
    def __init__(
        self,
        finish: Callable[[], object],
        problem: Problem[Any, Any],
        kernels: Sequence[tuple[Launch, Kernel]],
        timer: EventTimer,
        watchdog: Watchdog,
        timeout_s: float,
        compile_s: float,
        sensors: Sensors | None = None,
    ) -> None:
        """The first launch gets `compile_s` on top, since PoCL generates code only then."""
        self._finish = finish
        self._problem = problem
        self._kernels = kernels
        self._timer = timer
        self._watchdog = watchdog
        self._timeout_s = timeout_s
        self._compile_s = compile_s
        self._sensors = sensors
        self._energy: dict[str, float] = {}
        self._first = True

    def run(self) -> Sample:
        timing, times, cpu_s = self._launch()
        self._problem.verify()
        is_trusted = self._timer.is_trusted(self._checked_launch)
        time_s = max(timing.device_s if is_trusted else timing.host_s, 1e-9)
        measured = {"wall_s": timing.host_s, "cpu_s": cpu_s}
        if len(times) > 1 and is_trusted:
            for (launch, _), seconds in zip(self._kernels, times, strict=True):
                name = f"kernel:{launch.kernel}"
                measured[name] = measured.get(name, 0.0) + seconds
        if self._first:
            longest = self._kernels[times.index(max(times))][0]
            measured["work_items"] = math.prod(longest.global_size)
            if longest.local_size:
                measured["work_groups"] = measured["work_items"] / math.prod(longest.local_size)
        elif self._sensors and not self._energy:
            self._energy = self._measure_energy(self._sensors, time_s)
        self._first = False
        return Sample(time_s, measured | self._energy)

    def _checked_launch(self) -> Timing:
        timing, _, _ = self._launch()
        self._problem.verify()
        return timing

    def _launch(self) -> tuple[Timing, list[float], float]:
        """Also returns the device's time for each launch, and the host's processor time."""
        self._watchdog.expect("run", self._timeout_s + self._first * self._compile_s)
        self._problem.reset()
        self._finish()
        started, cpu = time.perf_counter(), time.process_time()
        events = self._enqueue()
        events[-1].span()
        ended, cpu_s = time.perf_counter(), time.process_time() - cpu
        spans = [event.span() for event in events]
        times = [(end - start) * 1e-9 for start, end in spans]
        return Timing(sum(times), ended - started, spans[-1][1] * 1e-9, ended), times, cpu_s

    def _enqueue(self) -> list[Event]:
        return [kernel.enqueue() for _, kernel in self._kernels]

    def _measure_energy(self, sensors: Sensors, time_s: float) -> dict[str, float]:
        """Mean power over a burst of launches, times the time of one."""
        self._watchdog.expect("run", self._timeout_s + 2 * ENERGY_SPAN_S)
        before_j, started = sensors.energy_j() or 0.0, time.perf_counter()
        while (span_s := time.perf_counter() - started) < ENERGY_SPAN_S:
            for _ in range(min(int(0.01 / max(time_s, 1e-5)) + 1, 200)):
                self._problem.reset()
                self._enqueue()
            self._problem.verify()
        return {"energy_j": sensors.energy_since(before_j) / span_s * time_s}
