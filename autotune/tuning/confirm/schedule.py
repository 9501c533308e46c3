"""How long a race takes, and how much time it gets."""

import math
from dataclasses import dataclass

from autotune.model import Trial
from autotune.study.case import Case
from autotune.targets.capabilities import Capabilities
from autotune.tuning.budget import Budget
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.progress import Stopwatch
from autotune.tuning.runner import TrialRunner

MIN_RACE_S = 30.0


@dataclass(frozen=True)
class RaceSchedule:
    case: Case
    capabilities: Capabilities
    budget: Budget
    runner: TrialRunner
    leaderboard: Leaderboard
    stopwatch: Stopwatch

    def round_runs(self, trial: Trial) -> int:
        """A finalist's runs in one round: enough to see a tail, and to outweigh a timer's step."""
        capabilities = self.capabilities
        runs = capabilities.tail_runs if self.case.goal.uses_tail else capabilities.round_runs
        ticks = trial.summary["time_s"] / (self.case.device.timer_resolution_s or 1e-12)
        return max(runs, min(math.ceil(1000 / ticks), 200))

    def round_s(self, trial: Trial) -> float:
        return self.runner.run_s(trial) * self.round_runs(trial)

    def reserve_s(self) -> float:
        """The part of a time budget that the search must leave for the race."""
        leader, run_s = self.leaderboard.leader, self.runner.run_s
        if not (self.budget.is_timed and leader):
            return 0.0
        typical_s = (2 * run_s(leader) + run_s(self.leaderboard.baseline or leader)) / 3
        overhead_s = self.capabilities.race_overhead_s
        if overhead_s:  # Setting up the baseline has shown what a new process and a build cost.
            overhead_s = max(overhead_s, 3 * self.stopwatch.read().get("baseline", 0.0))
        inputs = len(self.case.inputs)  # The winner runs each check, and perhaps each input cold.
        overhead_s += typical_s * (inputs - 1 + inputs * self.capabilities.keeps_state)
        return self.budget.reserve_s(typical_s * self.round_runs(leader), overhead_s)

    def allowance_s(self) -> float:
        """Without a deadline, a race may take half as long as the search's measuring did."""
        if self.budget.is_timed:
            return self.budget.left_s
        search_s = self.leaderboard.counts.total() * self.runner.run_s(self.leaderboard.top)
        return max(MIN_RACE_S, search_s / 2)
