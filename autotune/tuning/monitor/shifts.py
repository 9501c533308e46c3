"""What a change in the machine's speed means for the trials that were measured around it."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

from autotune.model import Status, Trial
from autotune.store.journal import Journal
from autotune.study.case import Case
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.monitor.slowdowns import Slowdowns

CONTENTION = 1.1
"""A trial that may be within this factor of the best is worth measuring again."""
MAX_REMEASURED = 2


@dataclass
class Shifts:
    case: Case
    journal: Journal
    leaderboard: Leaderboard
    slowdowns: Slowdowns
    _remeasured: Counter[int] = field(default_factory=Counter, init=False)

    def calibrate(self, unit: str, slowdown: float) -> None:
        """Units of one model differ by a few percent, which is treated as a lasting slowdown."""
        self.slowdowns.set(unit, slowdown)
        for trial in self.journal.measured_on(unit):
            self.leaderboard.update(trial, replace(trial, slowdown=slowdown))

    def shift(self, unit: str, after: float, since: float, control: Trial) -> int:
        """The slowdown changed at some moment after `since`. Returns how many trials it reopens."""
        leaderboard, before = self.leaderboard, self.slowdowns.of(unit)
        self.slowdowns.set(unit, after)
        spared = (control.config, self.case.baseline)
        affected = [t for t in self.journal.measured_on(unit, since) if t.config not in spared]
        affected_ids = {trial.id for trial in affected}
        # It is not known which of the two slowdowns an affected trial met. Correcting by the
        # smaller one gives its worst possible cost, and correcting by the larger one its best.
        worst = [leaderboard.cost(replace(t, slowdown=min(before, after))) for t in affected]
        sure = [leaderboard.cost(t) for t in leaderboard.ranked if t.id not in affected_ids]
        threshold = min(filter(None, [*worst, *sure]), default=math.inf) * CONTENTION
        again = []
        for trial in sorted(affected, key=lambda trial: leaderboard.cost(trial) or math.inf):
            at_best = replace(trial, slowdown=max(before, after))
            cost = leaderboard.cost(at_best)
            stopped = after > before and trial.status in (Status.CUT_OFF, Status.TIMEOUT)
            if trial.status is Status.OK:
                leaderboard.update(trial, at_best)
            if stopped if cost is None else cost <= threshold:
                again.append(trial.id)
        if self.case.goal.uncorrectable:
            # Such figures cannot be corrected, so all that ran on the slow machine is run again.
            slow = [t for t in self.journal.measured_on(unit) if t.slowdown > CONTENTION * after]
            again += [t.id for t in slow if t.status is Status.OK and t.config not in spared]
        again = [id for id in dict.fromkeys(again) if self._remeasured[id] < MAX_REMEASURED]
        self._remeasured.update(again)
        for trial in self.journal.by_ids(again):
            if trial.status is not Status.OK:
                leaderboard.requeue(trial)
            elif trial.id in affected_ids:  # Until then, it has only its worst possible cost.
                leaderboard.doubt(trial, min(before, after))
            else:
                leaderboard.doubt(trial, trial.slowdown)
        return len(again)
