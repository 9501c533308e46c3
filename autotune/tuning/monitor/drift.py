"""The drift monitor times a control configuration now and then, to follow the machine's speed.

Each trial is stored with the slowdown at its time and is ranked without it, so a good configuration
that was measured in a slow hour is not lost. If the slowdown differs between two readings, that of
the trials between them is unknown, and those that might matter are measured again.
"""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from autotune.model import Request, Status, Trial
from autotune.store.journal import Journal
from autotune.store.records import Reading
from autotune.targets.capabilities import Capabilities
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.monitor.failures import RecentFailures
from autotune.tuning.monitor.health import HealthCheck
from autotune.tuning.monitor.shifts import Shifts
from autotune.tuning.monitor.slowdowns import Slowdowns
from autotune.tuning.progress import Reporter, Stopwatch
from autotune.tuning.recorder import Recorder
from autotune.tuning.runner import TrialRunner
from autotune.workers.evaluator import Devices

SPACING = 50
"""Regular readings are this many times their own cost apart, and so take 2% of the time."""
SHIFT = math.log(1.15)
FAILURES_IN_A_ROW = 5
SLOW_IN_A_ROW = 6


@dataclass
class DriftMonitor:
    capabilities: Capabilities
    devices: Devices
    runner: TrialRunner
    recorder: Recorder
    journal: Journal
    leaderboard: Leaderboard
    slowdowns: Slowdowns
    shifts: Shifts
    failures: RecentFailures
    health: HealthCheck
    reporter: Reporter
    stopwatch: Stopwatch

    def __post_init__(self) -> None:
        self._control: Trial | None = None
        self._first_s = 0.0
        """The control's time without any slowdown."""
        self._read_at = {reading.unit: reading.at for reading in self.journal.readings()}
        self._spent_s = 0.0
        self._failures_allowed = FAILURES_IN_A_ROW
        self._slow_allowed = SLOW_IN_A_ROW
        self._slow = 0
        self._too_good = False
        self._recent_s: deque[float] = deque(maxlen=40)
        self._least_slowdown: dict[str, float] = {}
        """This has an entry for each unit whose speed has shifted in this run."""
        self._scatter: deque[float] = deque(maxlen=20)

    def notice(self, trial: Trial) -> None:
        """Looks at a screened trial, whose time can hint at a shift without costing a reading."""
        if "time_s" not in trial.summary:
            return
        time_s, recent = trial.summary["time_s"] / trial.slowdown, self._recent_s
        slow = trial.status is Status.CUT_OFF or time_s > 2 * median_low(recent or [time_s])
        self._slow = self._slow + 1 if slow else 0
        # When a slowdown ends, the correction for it makes ordinary trials look like records.
        self._too_good |= self._is_slowed() and time_s < 0.7 * min(recent, default=0.0)
        recent.append(time_s)

    def read_if_due(self) -> None:
        """Takes a reading if it is time, if a unit is new, or if the trials look suspicious."""
        if not self._choose_control():
            return
        if new := [unit for unit in self.devices.units() if unit not in self._read_at]:
            self.read(new)
        elif self.failures.longest_streak >= self._failures_allowed:
            self._failures_allowed *= 2
            self.read()
        elif self._slow >= self._slow_allowed:
            self._slow_allowed *= 2
            self.read()
        elif self._too_good or self._readings_due() >= 1:
            self._failures_allowed = FAILURES_IN_A_ROW
            self.read()

    def read_after_search(self) -> None:
        """Covers the trials since the last reading. If runs are dear, that needs a reason."""
        # The race would show that the first unit has failed, but not that another one has.
        failing = len(self.devices.units()) > 1 and self.failures.longest_streak > 0
        failing |= self.failures.builds > 1
        suspicious = failing or self._is_slowed() or self._slow >= self._slow_allowed / 2
        if self.capabilities.screening_runs > 1 or suspicious or self._readings_due() >= 0.6:
            self.read()

    def read(self, units: Sequence[str] = ()) -> None:
        """Reads every unit by default. A shift counts only if a second run shows it too."""
        with self.stopwatch.phase("watching"):
            times = self._time_control(units or self.devices.units())
            # On a machine whose readings always scatter, a shift has to be larger to count.
            threshold = max(SHIFT, 4 * median_low(self._scatter or [0.0]))
            moves = {u: self._move(u, time_s) for u, time_s in times.items() if u in self._read_at}
            self._scatter.extend(min(abs(move), 2 * threshold) for move in moves.values())
            moved = [unit for unit, move in moves.items() if abs(move) > threshold]
            for unit, time_s in self._time_control(moved).items() if moved else ():
                again = self._move(unit, time_s)
                if again * moves[unit] > 0 and abs(again) > threshold:
                    times[unit] = min(times[unit], time_s)
                    self._shift(unit, times[unit] / self._first_s)
            for unit, time_s in times.items() if self._control else ():
                if unit not in self._read_at:
                    self.shifts.calibrate(unit, time_s / self._first_s)
                assert self._control
                self._read_at[unit] = now = time.time()
                slowdown = self.slowdowns.of(unit)
                self.journal.add_reading(Reading(self._control.id, unit, time_s, slowdown, now))
            self._spent_s, self._slow, self._too_good = self.recorder.spent_s, 0, False
            self.journal.commit()

    def _readings_due(self) -> float:
        """How many readings the measuring since the last one has paid for."""
        control = self._choose_control()
        if control is None:
            return 0.0
        runs = self.capabilities.usual_runs * sum(map(self.slowdowns.of, self.devices.units()))
        reading_s = runs * control.summary["run_s"] / control.slowdown
        return (self.recorder.spent_s - self._spent_s) / (SPACING * reading_s)

    def _is_slowed(self) -> bool:
        least = self._least_slowdown
        return any(self.slowdowns.of(unit) > 1.3 * least[unit] for unit in least)

    def _move(self, unit: str, time_s: float) -> float:
        return math.log(time_s / self._first_s / self.slowdowns.of(unit))

    def _choose_control(self) -> Trial | None:
        """It is the baseline, or else the control of earlier readings, or else the leader."""
        if self._control is None:
            earlier = self.journal.by_ids([r.trial_id for r in self.journal.readings()[-1:]])
            choices = [self.leaderboard.baseline, *earlier, self.leaderboard.leader]
            self._control = next((c for c in choices if c and c.status is Status.OK), None)
            if self._control:
                self._first_s = self._control.summary["min_s"] / self._control.slowdown
                self._read_at.setdefault(self._control.unit, 0.0)
        return self._control

    def _time_control(self, units: Sequence[str]) -> dict[str, float]:
        control = self._choose_control()
        stored = control and self.leaderboard.find(control.config)
        if not control or not stored or stored.status is not Status.OK:
            self._control = None
            return {}
        # After failed builds the control is built again, since the compiler may be at fault.
        fresh, runs = self.failures.builds > 0, min(self.capabilities.screening_runs, 3)
        request = Request(control.config, max_runs=runs, max_s=1.0, fresh=fresh)
        trial, outcomes = self.runner.measure_on(units, request, self.runner.run_s(control))
        self.journal.save(trial)
        times = {}
        for outcome in outcomes:
            if outcome.status is Status.OK:
                trial = self.recorder.record(trial, outcome, "watch", built=fresh)
                if trial.summary != control.summary and trial.slowdown == control.slowdown:
                    # Its first timing has turned out to be a warm-up, so nothing has drifted.
                    self._control, self._first_s = trial, trial.summary["min_s"] / trial.slowdown
                times[outcome.unit] = min(sample.time_s for sample in outcome.timed)
            elif self.leaderboard.baseline and control.id == self.leaderboard.baseline.id:
                self.health.device_failed(trial, outcome)
            else:
                self.health.run_control(self.recorder.record(trial, outcome, "watch"), outcome)
                self._control = None
                return {}
        return times

    def _shift(self, unit: str, after: float) -> None:
        assert self._control
        before = self.slowdowns.of(unit)
        self._least_slowdown[unit] = min(before, after, self._least_slowdown.get(unit, before))
        self._slow_allowed = SLOW_IN_A_ROW
        again = self.shifts.shift(unit, after, self._read_at[unit], self._control)
        factor = max(after / before, before / after)
        way = "slower" if after > before else "faster"
        self.reporter.note(
            f"The machine has become {factor:.2g} times {way}: "
            f"{self._control.config} now takes {after * self._first_s:.3g} s."
            + f" Trials to be measured again: {again}."
            * bool(again)
        )
