"""What a change of the machine's pace means for the trials that were measured around it."""

import math
from collections import Counter
from dataclasses import replace

from autotune.model import Status, Trial
from autotune.tuning.lab import Lab

CONTENTION = 1.1
MAX_REMEASURED = 2


class Shifts:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._remeasured: Counter[int] = Counter()

    def calibrate(self, unit: str, pace: float) -> None:
        """Units of one model differ by a few percent, which is the same as a pace of their own."""
        self._lab.paces[unit] = pace
        for trial in self._lab.journal.measured_on(unit):
            self._lab.ledger.update(trial, replace(trial, pace=pace))

    def shift(self, unit: str, after: float, since: float, known: Trial) -> int:
        """The pace changed at some moment after `since`. Returns how many trials it reopens."""
        lab, ledger = self._lab, self._lab.ledger
        before, lab.paces[unit] = lab.pace(unit), after
        spared = (known.config, lab.case.baseline)
        touched = [t for t in lab.journal.measured_on(unit, since) if t.config not in spared]
        doubtful = {trial.id for trial in touched}
        # No trial is worse than it would be at the faster pace, nor better than at the slower.
        worst = [ledger.cost(replace(trial, pace=min(before, after))) for trial in touched]
        sure = [ledger.cost(trial) for trial in ledger.ranked if trial.id not in doubtful]
        bar = min(filter(None, [*worst, *sure]), default=math.inf) * CONTENTION
        again = []
        for trial in sorted(touched, key=lambda trial: ledger.cost(trial) or math.inf):
            hopeful = replace(trial, pace=max(before, after))
            cost = ledger.cost(hopeful)
            stopped = after > before and trial.status in (Status.CUT_OFF, Status.TIMEOUT)
            if trial.status is Status.OK:
                ledger.update(trial, hopeful)
            if stopped if cost is None else cost <= bar:
                again.append(trial.id)
        if lab.case.goal.uncorrectable:
            # There is no telling what such figures would have been, so the slow spell is redone.
            slow = [t for t in lab.journal.measured_on(unit) if t.pace > CONTENTION * after]
            again += [t.id for t in slow if t.status is Status.OK and t.config not in spared]
        again = [id for id in dict.fromkeys(again) if self._remeasured[id] < MAX_REMEASURED]
        self._remeasured.update(again)
        for trial in lab.journal.by_ids(again):
            ledger.requeue(trial)
        return len(again)
