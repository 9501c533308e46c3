"""The search's share of the budget."""

from collections.abc import Callable
from dataclasses import dataclass

from autotune.model import Status
from autotune.tuning.budget import Budget
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.runner import TrialRunner

UNKNOWN_TRIALS = 200
"""The number of trials to plan for when nothing says how many there will be."""
CAUTION = 1.5
"""Estimates from the leader's time are reduced by this factor, since most trials are slower."""


@dataclass(frozen=True)
class Allowance:
    budget: Budget
    runner: TrialRunner
    leaderboard: Leaderboard
    reserve_s: Callable[[], float]
    """The time that must be left for confirmation."""

    def has_time(self) -> bool:
        """Whether one more trial of the usual length fits."""
        if not self.budget.is_timed:
            return True
        usual = self.leaderboard.leader or self.leaderboard.baseline
        usual_s = self.runner.run_s(usual if usual and usual.status is Status.OK else None)
        # One configuration has nothing to race against, so no time is kept for that yet.
        left_s = self._left_s() if self.leaderboard.counts.total() > 1 else self.budget.left_s
        return left_s > usual_s and self.budget.left_s > 1.5 * usual_s

    def expected_trials(self, trial_s: float, valid: int) -> int | None:
        """How many trials a strategy should plan for, if each takes `trial_s` of the budget."""
        if not self.budget.is_timed:
            return self.budget.trials
        if trial_s:
            more = max(1, int(self._left_s() / trial_s / CAUTION))
            estimate = self.leaderboard.counts.total() + more
        else:  # Nothing has run yet, so the strategy must not count on trying everything.
            estimate = max(1, min(UNKNOWN_TRIALS, valid - 1))
        return min(estimate, self.budget.trials or estimate)

    def _left_s(self) -> float:
        return self.budget.left_s - self.reserve_s()
