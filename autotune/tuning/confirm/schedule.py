"""How long a race takes, and how much time it gets."""

import math
from dataclasses import dataclass, field

from autotune.model import Trial
from autotune.study.case import Case
from autotune.targets.capabilities import Capabilities
from autotune.tuning.budget import Budget
from autotune.tuning.confirm.contenders import Contenders
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.progress import Stopwatch
from autotune.tuning.runner import TrialRunner

MIN_RACE_S = 10.0
FULL_RACE_ROUNDS, FULL_RACE_S = 160, 300.0
"""Eight entrants get twenty rounds each, unless that takes longer than this."""
WAVE = 7
"""At most this many challengers enter a race at once."""
REQUEST_S = 0.002
"""Storing a measurement takes about this long, even if the measurement itself takes no time."""
WARMUPS = 3
FEWEST_ROUNDS = 4
"""Three rounds give a verdict only if the gaps are very clear."""
SETTLING_ERRORS = 3.3
"""A long race settles a gap once that is about this many standard errors."""


@dataclass
class RaceSchedule:
    case: Case
    capabilities: Capabilities
    budget: Budget
    runner: TrialRunner
    leaderboard: Leaderboard
    contenders: Contenders
    stopwatch: Stopwatch
    _entrants: int = field(default=0, init=False)

    def round_runs(self, trial: Trial) -> int:
        """A finalist's runs in one round: enough to see a tail, and to outweigh a timer's step."""
        capabilities = self.capabilities
        runs = capabilities.tail_runs if self.case.goal.uses_tail else capabilities.round_runs
        ticks = trial.summary["time_s"] / (self.case.device.timer_resolution_s or 1e-12)
        return max(runs, min(math.ceil(1000 / ticks), 200))

    def round_s(self, trial: Trial) -> float:
        return max(self.runner.run_s(trial) * self.round_runs(trial), REQUEST_S)

    def replicate_s(self, trial: Trial) -> float:
        """A trial's first round in a process, which may have to warm up."""
        return self.round_s(trial) + self.runner.run_s(trial) * WARMUPS * self.capabilities.warms_up

    def rounds_to_resolve(self, trial: Trial) -> float:
        """How many rounds it takes, at the measured noise, to see a gap as small as the margin."""
        runs = 1 if self.case.goal.uses_tail else self.round_runs(trial)
        noise = self.contenders.noise.run * math.sqrt(2 / runs)
        return (SETTLING_ERRORS * noise / max(self.case.goal.margin, 1e-4)) ** 2

    def reserve_s(self) -> float:
        """The part of a time budget that the search must leave for the race.

        That is what it would take to tell today's contenders apart, up to a quarter of the budget.
        It may be up to half, if that is needed for a few rounds of three entrants.
        """
        leader, run_s = self.leaderboard.leader, self.runner.run_s
        if not (self.budget.is_timed and leader):
            return 0.0
        if self.contenders.update_if_stale() or not self._entrants:
            self._entrants = max(3, 1 + len(self.contenders.within_reach()))
        round_s = (2 * self.replicate_s(leader) + self.replicate_s(self._baseline_or(leader))) / 3
        wave_s = self.capabilities.race_overhead_s
        if wave_s:  # Setting up the baseline has shown what a new process and a build cost.
            wave_s = max(wave_s, FEWEST_ROUNDS * self.stopwatch.read().get("baseline", 0.0))
        inputs = len(self.case.inputs)  # The winner runs each check, and perhaps each input cold.
        overhead_s = wave_s + run_s(leader) * (inputs - 1 + inputs * self.capabilities.keeps_state)
        total_s = self.budget.deadline - self.budget.started
        least_s = overhead_s + 3 * FEWEST_ROUNDS * round_s
        later_waves = (self._entrants - 2) // WAVE
        rounds = self._entrants * self.rounds_to_resolve(leader)
        wanted_s = least_s + later_waves * wave_s + rounds * round_s
        return min(total_s / 2, max(least_s, min(total_s / 4, wanted_s)))

    def allowance_s(self) -> float:
        return self.budget.left_s if self.budget.is_timed else self.usual_s()

    def usual_s(self) -> float:
        """Without a deadline, a race may take half as long as the search, or a full race's time."""
        if (top := self.leaderboard.top) is None:
            return MIN_RACE_S
        run_s = top.summary["run_s"]
        full_s = min(FULL_RACE_ROUNDS * self.round_runs(top) * run_s, FULL_RACE_S)
        return max(MIN_RACE_S, full_s, self.leaderboard.counts.total() * run_s / 2)

    def _baseline_or(self, leader: Trial) -> Trial:
        baseline = self.leaderboard.baseline
        return baseline if baseline and "time_s" in baseline.summary else leader
