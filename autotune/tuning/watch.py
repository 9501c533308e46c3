"""The drift watch: runs a known configuration now and then, to see what the machine is doing.

Each trial carries the machine's pace at its time, so that a slow hour buries nothing. Where the
pace changed between two readings, no trial between them can be placed, and those that might
matter are measured again.
"""

import math
import time
from collections import deque
from collections.abc import Sequence
from statistics import median_low

from autotune.model import Status, Trial
from autotune.store.records import Reading
from autotune.tuning.health import device_failed, question_device
from autotune.tuning.lab import BUILDS, Lab
from autotune.tuning.shifts import Shifts

SPACING = 50
"""Readings are this many times their own cost apart, which leaves room for the extra ones."""
SHIFT = math.log(1.15)
FAILURES_IN_A_ROW = 5
SLOW_IN_A_ROW = 6


class Watch:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._known: Trial | None = None
        self._first_s = 0.0
        """The known configuration's time at pace 1."""
        self._read_at: dict[str, float] = {}
        self._spent_s = 0.0
        self._failures_allowed = FAILURES_IN_A_ROW
        self._slow_allowed = SLOW_IN_A_ROW
        self._slow = 0
        self._too_good = False
        self._recent_s: deque[float] = deque(maxlen=40)
        self._fastest: dict[str, float] = {}
        """For each unit that has shifted in this run, its best pace."""
        self._scatter: deque[float] = deque(maxlen=20)
        self._shifts = Shifts(lab)
        for reading in lab.journal.readings():
            lab.paces[reading.unit] = reading.pace
            self._read_at[reading.unit] = reading.at

    def notice(self, trial: Trial) -> None:
        """Trials cost the watch nothing, and can hint that the pace has changed."""
        if "time_s" not in trial.summary:
            return
        time_s, recent = trial.summary["time_s"] / trial.pace, self._recent_s
        slow = trial.status is Status.CUT_OFF or time_s > 2 * median_low(recent or [time_s])
        self._slow = self._slow + 1 if slow else 0
        # When a slow spell ends, ordinary trials suddenly look like records.
        self._too_good |= self._in_slow_spell() and time_s < 0.7 * min(recent, default=0.0)
        recent.append(time_s)

    def tick(self) -> None:
        """Takes a reading if one is due, if a unit is new, or if the trials look suspicious."""
        lab = self._lab
        if not self._choose():
            return
        if new := [unit for unit in lab.evaluator.units() if unit not in self._read_at]:
            self.read(new)
        elif any(len(failed) >= self._failures_allowed for failed in lab.suspects.values()):
            self._failures_allowed *= 2
            self.read()
        elif self._slow >= self._slow_allowed:
            self._slow_allowed *= 2
            self.read()
        elif self._too_good or self._readings_earned() >= 1:
            self._failures_allowed = FAILURES_IN_A_ROW
            self.read()

    def close_search(self) -> None:
        """A last reading places the trials since the one before; a program's must be worth it."""
        lab = self._lab
        # The race would show that the first unit has failed, but not that another has.
        failing = len(lab.evaluator.units()) > 1 and any(lab.suspects.values())
        failing |= len(lab.suspects[BUILDS]) > 1
        doubt = failing or self._in_slow_spell() or self._slow >= self._slow_allowed / 2
        if lab.effort.repeats > 1 or doubt or self._readings_earned() >= 0.6:
            self.read()

    def _readings_earned(self) -> float:
        lab, known = self._lab, self._choose()
        if known is None:
            return 0.0
        runs = lab.effort.usual_runs * sum(map(lab.pace, lab.evaluator.units()))
        reading_s = runs * known.summary["run_s"] / known.pace
        return (lab.spent_s - self._spent_s) / (SPACING * reading_s)

    def _in_slow_spell(self) -> bool:
        return any(self._lab.pace(unit) > 1.3 * fastest for unit, fastest in self._fastest.items())

    def read(self, units: Sequence[str] = ()) -> None:
        """By default on every unit. A shift counts only if a second run shows it too."""
        lab = self._lab
        with lab.stopwatch.phase("watching"):
            times = self._time_known(units or lab.evaluator.units())
            # Where readings always scatter, it takes more to call one a shift.
            threshold = max(SHIFT, 4 * median_low(self._scatter or [0.0]))
            moves = {u: self._move(u, time_s) for u, time_s in times.items() if u in self._read_at}
            self._scatter.extend(min(abs(move), 2 * threshold) for move in moves.values())
            moved = [unit for unit, move in moves.items() if abs(move) > threshold]
            for unit, time_s in self._time_known(moved).items() if moved else ():
                again = self._move(unit, time_s)
                if again * moves[unit] > 0 and abs(again) > threshold:
                    times[unit] = min(times[unit], time_s)
                    self._shift(unit, times[unit] / self._first_s)
            for unit, time_s in times.items() if self._known else ():
                if unit not in self._read_at:
                    self._shifts.calibrate(unit, time_s / self._first_s)
                assert self._known
                self._read_at[unit] = now = time.time()
                lab.journal.add_reading(Reading(self._known.id, unit, time_s, lab.pace(unit), now))
            self._spent_s, self._slow, self._too_good = lab.spent_s, 0, False
            lab.journal.commit()

    def _move(self, unit: str, time_s: float) -> float:
        return math.log(time_s / self._first_s / self._lab.pace(unit))

    def _choose(self) -> Trial | None:
        """The baseline, or else the trial that was watched before, or else the leader."""
        if self._known is None:
            lab = self._lab
            watched = lab.journal.by_ids([r.trial_id for r in lab.journal.readings()[-1:]])
            choices = [lab.ledger.baseline, *watched, lab.ledger.leader]
            self._known = next((c for c in choices if c and c.status is Status.OK), None)
            if self._known:
                self._first_s = self._known.summary["min_s"] / self._known.pace
                self._read_at.setdefault(self._known.unit, 0.0)
        return self._known

    def _time_known(self, units: Sequence[str]) -> dict[str, float]:
        lab, known = self._lab, self._choose()
        stored = known and lab.journal.find(known.config)
        if not known or not stored or stored.status is not Status.OK:
            self._known = None
            return {}
        fresh = bool(lab.suspects[BUILDS])  # the compiler may be what has failed
        runs = min(lab.effort.repeats, 3)
        request = lab.requests.make(known.config, max_runs=runs, max_s=1.0, fresh=fresh)
        trial, outcomes = lab.measure_on(units, request, lab.run_s(known))
        lab.journal.save(trial)
        times = {}
        for outcome in outcomes:
            if outcome.status is Status.OK:
                trial = lab.record(trial, outcome, "watch", fresh=fresh)
                times[outcome.unit] = min(sample.time_s for sample in outcome.timed)
            elif known.config == lab.case.baseline:
                device_failed(lab, trial, outcome)
            else:
                question_device(lab, lab.record(trial, outcome, "watch"), outcome)
                self._known = None
                return {}
        return times

    def _shift(self, unit: str, after: float) -> None:
        assert self._known
        before = self._lab.pace(unit)
        self._fastest[unit] = min(before, after, self._fastest.get(unit, before))
        self._slow_allowed = SLOW_IN_A_ROW
        again = self._shifts.shift(unit, after, self._read_at[unit], self._known)
        factor = max(after / before, before / after)
        way = "slower" if after > before else "faster"
        self._lab.observer.note(
            f"The machine has become {factor:.2g} times {way}: "
            f"{self._known.config} now takes {after * self._first_s:.4g} s. "
            f"Trials to be measured again: {again}."
        )
