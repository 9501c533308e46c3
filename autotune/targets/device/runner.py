"""Launches one configuration's kernels, times them by device events, and checks the result."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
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


@dataclass(frozen=True)
class BoundLaunch:
    launch: Launch
    kernel: Kernel
    resources: Mapping[str, float]
    """What the compiler says that the kernel uses, such as its registers."""

    def enqueue_untimed(self) -> Event:
        self.kernel.before()
        event = self.kernel.enqueue()
        self.kernel.after()
        return event


@dataclass(frozen=True)
class _Pass:
    """The timed launches of one pass over all of them."""

    timing: Timing
    times: Sequence[float]
    cpu_s: float


@dataclass
class KernelRunner:
    launches: Sequence[BoundLaunch]
    problem: Problem[Any, Any]
    finish: Callable[[], object]
    """Waits for all that has been enqueued."""
    flush_cache: Callable[[], object] | None
    timer: EventTimer
    watchdog: Watchdog
    timeout_s: float
    compile_s: float
    """The first pass gets this on top, since PoCL generates code only then."""
    sensors: Sensors | None = None
    _energy: dict[str, float] = field(default_factory=dict, init=False)
    _first: bool = field(default=True, init=False)

    def __post_init__(self) -> None:
        self._timed = [bound for bound in self.launches if bound.launch.timed]
        groups = [list(own) for _, own in groupby(self.launches, lambda one: one.launch.timed)]
        is_apart = self.flush_cache or any(one.kernel.images.has_copies for one in self._timed)
        self._groups = [[bound] for bound in self.launches] if is_apart else groups
        """The launches that are enqueued together, without the host waiting between them."""

    def run(self) -> Sample:
        done = self._checked_pass()
        is_trusted = self.timer.is_trusted(lambda: self._checked_pass().timing)
        time_s = max(done.timing.device_s if is_trusted else done.timing.host_s, 1e-9)
        measured = {"wall_s": done.timing.host_s, "cpu_s": done.cpu_s}
        if len(done.times) > 1 and is_trusted:
            for bound, seconds in zip(self._timed, done.times, strict=True):
                name = f"kernel:{bound.launch.kernel}"
                measured[name] = measured.get(name, 0.0) + seconds
        longest = self._timed[done.times.index(max(done.times))]
        if self._first:
            measured["work_items"] = math.prod(longest.launch.global_size)
            if local := longest.launch.local_size:
                measured["work_groups"] = measured["work_items"] / math.prod(local)
        elif self.sensors and not self._energy:
            self._energy = self._measure_energy(self.sensors, time_s)
        self._first = False
        return Sample(time_s, {**measured, **longest.resources, **self._energy})

    def _checked_pass(self) -> _Pass:
        self.watchdog.expect("run", self.timeout_s + self._first * self.compile_s)
        self.problem.reset()
        spans: list[tuple[int, int]] = []
        host_s = cpu_s = ended = 0.0
        for group in self._groups:
            if not group[0].launch.timed:
                for event in [bound.enqueue_untimed() for bound in group]:
                    event.span()  # A driver may report a failed launch only through its event.
                continue
            group[0].kernel.before()
            (self.flush_cache or self.finish)()
            started, cpu = time.perf_counter(), time.process_time()
            events = [bound.kernel.enqueue() for bound in group]
            events[-1].span()
            ended = time.perf_counter()
            host_s, cpu_s = host_s + ended - started, cpu_s + time.process_time() - cpu
            spans += [event.span() for event in events]
            group[0].kernel.after()
        self.problem.verify()
        times = [(end - start) * 1e-9 for start, end in spans]
        return _Pass(Timing(sum(times), host_s, spans[-1][1] * 1e-9, ended), times, cpu_s)

    def _measure_energy(self, sensors: Sensors, time_s: float) -> dict[str, float]:
        """Mean power over a burst of launches, times the time of one."""
        self.watchdog.expect("run", self.timeout_s + 2 * ENERGY_SPAN_S)
        before_j, started = sensors.energy_j() or 0.0, time.perf_counter()
        while (span_s := time.perf_counter() - started) < ENERGY_SPAN_S:
            for _ in range(min(int(0.01 / max(time_s, 1e-5)) + 1, 200)):
                self.problem.reset()
                for bound in self.launches:
                    bound.enqueue_untimed()
            self.problem.verify()
        return {"energy_j": sensors.energy_since(before_j) / span_s * time_s}
