"""The drift watch: runs a known configuration now and then, to see what the machine is doing.

Each trial carries the machine's pace at its time, so that a slow hour buries nothing. Where the
pace changed between two readings, no trial between them can be placed, and those that might
matter are measured again. If the known configuration fails, the device is at fault.
"""

import math
import time
from collections import defaultdict, deque
from dataclasses import replace
from statistics import median_low

from autotune.errors import RunError
from autotune.model import Outcome, Status, Trial, Verdict
from autotune.store.records import Reading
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
        self._read_at: dict[str, float] = defaultdict(float)
        self._spent_s = 0.0
        self._streak = STREAK
        self._scatter: deque[float] = deque(maxlen=20)
        self._remeasured: set[int] = set()
        for reading in lab.journal.readings():
            lab.paces[reading.unit] = reading.pace
            self._read_at[reading.unit] = reading.at

    def tick(self) -> None:
        """Takes a reading if one is due, or if many trials have failed in a row."""
        if len(self._lab.suspects) >= self._streak:
            self._streak *= 2
            self.read()
        else:
            self.read_if_worth(SPACING)

    def read_if_worth(self, spacing: float) -> None:
        if known := self._choose():
            runs = min(self._lab.effort.repeats, 4)
            if self._lab.spent_s - self._spent_s >= spacing * runs * known.summary["run_s"]:
                self.read()

    def read(self) -> None:
        lab = self._lab
        with lab.stopwatch.phase("watching"):
            first = self._run_known()
            if not first:
                return
            unit, time_s = first.unit, _least(first)
            pace = lab.pace(unit)
            moved = math.log(time_s / self._first_s / pace)
            # Where readings always scatter, it takes more to call one a shift.
            threshold = max(SHIFT, 4 * median_low(self._scatter or [0.0]))
            self._scatter.append(min(abs(moved), 2 * threshold))
            if abs(moved) > threshold and (second := self._run_known()):
                again = math.log(_least(second) / self._first_s / pace)
                if again * moved > 0 and abs(again) > threshold:
                    time_s = min(time_s, _least(second))
                    self._shift(unit, pace, time_s / self._first_s)
            assert self._known
            self._read_at[unit], self._spent_s = time.time(), lab.spent_s
            reading = Reading(self._known.id, unit, time_s, lab.pace(unit), self._read_at[unit])
            lab.journal.add_reading(reading)
            lab.journal.commit()

    def blame(self, trial: Trial, outcome: Outcome) -> None:
        """Before a trial that has passed is rejected, makes sure that the device still works."""
        lab = self._lab
        if trial.config == lab.case.baseline:
            raise self._fault(trial, outcome)
        others = [other for other in (lab.ledger.baseline, *lab.ledger.ranked) if other]
        witness = next((o for o in others if o.id != trial.id and o.status is Status.OK), None)
        if witness:
            witness, second = lab.measure(lab.request(witness.config))
            if second.status is not Status.OK:
                raise self._fault(witness, second)
            lab.record(witness, second, "watch")

    def _choose(self) -> Trial | None:
        """The baseline, or else the trial that was watched before, or else the leader."""
        if self._known is None:
            lab = self._lab
            watched = lab.journal.by_ids([r.trial_id for r in lab.journal.readings()[-1:]])
            choices = [lab.ledger.baseline, *watched, lab.ledger.leader]
            self._known = next((c for c in choices if c and c.status is Status.OK), None)
            if self._known:
                self._first_s = self._known.summary["min_s"] / self._known.pace
        return self._known

    def _run_known(self) -> Outcome | None:
        lab, known = self._lab, self._choose()
        stored = known and lab.journal.find(known.config)
        if not known or not stored or stored.status is not Status.OK:
            self._known = None
            return None
        request = lab.request(known.config, max_runs=min(lab.effort.repeats, 3), max_s=1.0)
        trial, outcome = lab.measure(request, lab.run_s(known))
        if outcome.status is not Status.OK:
            self.blame(trial, outcome)
        lab.record(trial, outcome, "watch")
        return outcome if outcome.status is Status.OK else None

    def _shift(self, unit: str, before: float, after: float) -> None:
        lab, ledger = self._lab, self._lab.ledger
        assert self._known
        lab.paces[unit] = after
        since = lab.journal.measured_since(self._read_at[unit])
        touched = [t for t in since if t.unit == unit and t.id != self._known.id]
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

    def _fault(self, known: Trial, outcome: Outcome) -> RunError:
        lab = self._lab
        for suspect in lab.journal.by_ids(lab.suspects):
            if suspect.config != lab.case.baseline:
                lab.ledger.requeue(suspect)
        best = lab.journal.verdict.best
        if best and best.config == known.config:  # not to be exported until it has passed again
            lab.journal.set_verdict(Verdict(terms=lab.case.terms))
        lab.journal.commit()
        who = "the baseline" if known.config == lab.case.baseline else "a configuration"
        return RunError(
            f"{who} that passed before ({known.config}) has now failed, {outcome.status}: "
            f"{outcome.reason}\nThe device or the machine is at fault, unless that configuration "
            "is itself unreliable. No candidate is blamed; run again to resume."
        )


def _least(outcome: Outcome) -> float:
    return min(sample.time_s for sample in outcome.timed)
