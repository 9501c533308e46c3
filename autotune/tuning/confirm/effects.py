"""Which parameters demonstrably do not matter near the winner.

This is an equivalence test: two one-sided tests for each other value of a parameter. All of them
must pass, so the error rate for a parameter is no more than that of one test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from autotune.model import Config, Value
from autotune.study.case import Case
from autotune.tuning.confirm.gaps import Gap
from autotune.tuning.confirm.noise import Noise
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.leaderboard import DEPTH, Leaderboard

NEAR = 1.1
"""Trials within this factor of the best count as near the winner."""
MAX_VALUES = 20_000
"""A longer list is never tried in full, and seeking the duplicates in it would take seconds."""
LEVEL = 0.015
"""A race tends to stop when its gaps look steady, so this nominal level errs by up to 5%."""


@dataclass(frozen=True)
class Equivalence:
    case: Case
    leaderboard: Leaderboard
    rounds: Rounds
    noise: Noise

    def no_effect(self, best: int) -> list[str]:
        """A parameter that is inactive, or was never varied on its own, is not listed."""
        winner, idle = self.rounds.entrants[best].config, []
        for name in self.case.parameters:
            values = self.case.space.alternatives(winner, name)
            changes = (v for v in values if v != winner[name])
            others = (value for value in changes if self._with(winner, name, value) != winner)
            tests = (self._is_equivalent(best, name, value) for value in others)
            if len(values) <= MAX_VALUES and next(tests, False) and all(tests):
                idle.append(name)
        return idle

    def _with(self, config: Config, name: str, value: Value) -> Config:
        return self.case.representative(self.case.conditions.changed(config, name, value))

    @cached_property
    def _tolerance(self) -> float:
        return math.log1p(max(2 * self.case.goal.margin, 0.01))

    @cached_property
    def _near(self) -> list[Config]:
        ranked = self.leaderboard.ranked[:DEPTH]
        costs = [self.leaderboard.cost(trial) or math.inf for trial in ranked]
        return [t.config for t, cost in zip(ranked, costs, strict=True) if cost <= NEAR * costs[0]]

    def _is_equivalent(self, best: int, name: str, value: Value) -> bool:
        """The test uses the race or the search, whichever has more replicates of this change."""
        winner = self.rounds.entrants[best].config
        changed = self.case.conditions.changed(winner, name, value)
        if not changed.keys() <= winner.keys():  # It switches on others, which may matter.
            return False
        neighbour = self.leaderboard.find(self.case.representative(changed))
        if neighbour and neighbour.status and not self.leaderboard.cost(neighbour):
            return False
        raced = Gap()
        if neighbour and neighbour.id in self.rounds.entrants:
            raced = self.rounds.gap(neighbour.id, best).paired()
        screened = self._screened_gaps(winner, name, value)
        if raced.is_known and raced.replicates >= len(screened):
            return self._is_within(raced)
        # Effects of opposite signs must not pass as none, nor one at the winner itself.
        if not screened or median(map(abs, screened)) > 2 * self._tolerance:
            return False
        if raced.is_known and abs(raced.center) - raced.radius(LEVEL) > self._tolerance:
            return False
        gap = Gap.between(dict(enumerate(screened)), dict.fromkeys(range(len(screened)), 0.0))
        return self._is_within(gap.paired().drawn_up(self.noise.run * math.sqrt(2)))

    def _is_within(self, gap: Gap) -> bool:
        return abs(gap.center) + gap.radius(LEVEL) <= self._tolerance

    def _screened_gaps(self, winner: Config, name: str, value: Value) -> Sequence[float]:
        """The log ratio in each pair of trials near the winner that differ in this change alone."""
        gaps = []
        pairs = (
            (self._with(config, name, winner[name]), self._with(config, name, value))
            for config in (winner, *self._near)
        )
        for anchor, changed in dict.fromkeys(pairs):
            if anchor == changed:  # The parameter is inactive there, which says nothing of it.
                continue
            trials = [self.leaderboard.find(config) for config in (anchor, changed)]
            # Only leaders are checked on every input, so of two equals one may be rejected.
            ours, theirs = (trial and self.leaderboard.cost(trial) for trial in trials)
            if ours and theirs:
                gaps.append(math.log(theirs / ours))
                if anchor == winner and abs(gaps[0]) > 5 * self._tolerance:
                    return []
        return gaps
