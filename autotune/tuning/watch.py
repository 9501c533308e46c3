"""The drift watch: runs a known configuration now and then, to see what the machine is doing.

Each trial carries the machine's pace at its time, so that a slow hour buries nothing. Where the
pace changed between two readings, no trial between them can be placed, and those that might
matter are measured again.
"""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low

from autotune.model import Status, Trial
from autotune.store.records import Reading
from autotune.tuning.health import is_to_blame
from autotune.tuning.lab import Lab

SPACING = 30
"""Readings are this many times their own cost apart, which keeps them near 3% of the time."""
SHIFT = math.log(1.15)
CONTENTION = 1.1
STREAK = 5


class Watch:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._known: Trial | None = None
        self._first_s = 0.0
        """The known configuration's time at pace 1."""
        self._read_at: dict[str, float] = {}
        self._spent_s = 0.0
        self._streak = STREAK
        self._scatter: deque[float] = deque(maxlen=20)
        self._remeasured: set[int] = set()
        for reading in lab.journal.readings():
            lab.paces[reading.unit] = reading.pace
            self._read_at[reading.unit] = reading.at

    def tick(self) -> None:
        """Takes a reading if one is due, if a unit is new, or if many trials failed in a row."""
        lab = self._lab
        if not self._choose():
            return
        if new := [unit for unit in lab.evaluator.units() if unit not in self._read_at]:
            self.read(new)
        elif any(len(failed) >= self._streak for failed in lab.suspects.values()):
            self._streak *= 2
            self.read()
        else:
            self.read_if_worth(SPACING)

    def read_if_worth(self, spacing: float) -> None:
        lab = self._lab
        if known := self._choose():
            runs = min(lab.effort.repeats, 4) * len(lab.evaluator.units())
            if lab.spent_s - self._spent_s >= spacing * runs * known.summary["run_s"]:
                self.read()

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
                    self._shift(unit, lab.pace(unit), times[unit] / self._first_s)
            for unit, time_s in times.items() if self._known else ():
                if unit not in self._read_at:
                    self._calibrate(unit, time_s / self._first_s)
                assert self._known
                self._read_at[unit] = now = time.time()
                lab.journal.add_reading(Reading(self._known.id, unit, time_s, lab.pace(unit), now))
            self._spent_s = lab.spent_s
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
        request = lab.request(known.config, max_runs=min(lab.effort.repeats, 3), max_s=1.0)
        trial, outcomes = lab.measure_on(units, request, lab.run_s(known))
        lab.journal.save(trial)
        times = {}
        for outcome in outcomes:
            if outcome.status is Status.OK:
                trial = lab.record(trial, outcome, "watch")
                times[outcome.unit] = min(sample.time_s for sample in outcome.timed)
            elif is_to_blame(lab, trial, outcome):
                lab.record(trial, outcome, "watch")
                self._known = None
                return {}
        return times

    def _calibrate(self, unit: str, pace: float) -> None:
        """Units of one model differ by a few percent, which is the same as a pace of their own."""
        lab = self._lab
        lab.paces[unit] = pace
        for trial in lab.journal.measured_on(unit):
            lab.ledger.update(trial, replace(trial, pace=pace))

    def _shift(self, unit: str, before: float, after: float) -> None:
        lab, ledger = self._lab, self._lab.ledger
        assert self._known
        lab.paces[unit] = after
        since = lab.journal.measured_on(unit, since=self._read_at[unit])
        touched = [t for t in since if t.id != self._known.id]
        touched = [trial for trial in touched if trial.config != lab.case.baseline]
        doubtful = {trial.id for trial in touched}
        # No trial is worse than it would be at the faster pace, nor better than at the slower.
        worst = [ledger.cost(replace(t, pace=min(before, after))) for t in touched]
        sure = [ledger.cost(trial) for trial in ledger.ranked if trial.id not in doubtful]
        bar = min(filter(None, [*worst, *sure]), default=math.inf) * CONTENTION
        again = 0
        for trial in touched:
            hopeful = replace(trial, pace=max(before, after))
            cost = ledger.cost(hopeful)
            matters = (
                trial.status in (Status.CUT_OFF, Status.TIMEOUT) if cost is None else cost <= bar
            )
            if matters and trial.id not in self._remeasured:
                self._remeasured.add(trial.id)
                ledger.requeue(trial)
                again += 1
            elif cost is not None:
                ledger.update(trial, hopeful)
        change = (
            f"{after / before:.2g} times slower"
            if after > before
            else f"{before / after:.2g} times faster"
        )
        lab.observer.note(
            f"The machine has become {change}: {self._known.config} now takes "
            f"{after * self._first_s:.4g} s. {again} of the trials since it was last timed will be "
            "measured again."
        )
