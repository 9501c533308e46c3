"""Measures the entrants of a race afresh, in shuffled rounds."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from autotune.model import Outcome, Request, Sample, Status, Trial
from autotune.store.journal import Journal
from autotune.store.records import RoundResult
from autotune.study.goal import Goal
from autotune.targets.capabilities import Capabilities
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.confirm.gaps import MIN_REPLICATES
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.confirm.schedule import RaceSchedule
from autotune.tuning.confirm.statistics import summarize
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.monitor.health import HealthCheck
from autotune.tuning.progress import Reporter
from autotune.tuning.recorder import Recorder
from autotune.workers.evaluator import Measurer

FIRST_ROUNDS, MOST_ROUNDS = 4, 20
"""The most rounds in one process, before and after the judge has had a first look."""
USUAL_PROCESSES = 8
"""The rounds that the noise calls for are spread over about this many processes."""


@dataclass
class Racer:
    """Runs the rounds that `Referee` asks for."""

    goal: Goal
    capabilities: Capabilities
    measurer: Measurer
    recorder: Recorder
    journal: Journal
    leaderboard: Leaderboard
    health: HealthCheck
    schedule: RaceSchedule
    reporter: Reporter
    seed: int
    process_s: float = field(default=0.0, init=False)
    """What the last new process cost, beyond the runs of its first round."""
    _warmed: set[int] = field(default_factory=set, init=False)

    def replicate_s(self, trials: Sequence[Trial], *, recorded: bool = False) -> float:
        """The least time that one more replicate of these would take.

        With `recorded`, timings that are played back count for as long as they once took.
        """
        own = (trial.summary["run_s"] * self.schedule.round_runs(trial) for trial in trials)
        runs_s = sum(map(self.schedule.replicate_s, trials))
        return self.process_s + (max(runs_s, sum(own)) if recorded else runs_s)

    def run_replicate(
        self, rounds: Rounds, due: Sequence[int], keep_s: float, *, new_process: bool = True
    ) -> None:
        """Raises `OutOfTimeError` unless it can leave `keep_s` before the deadline."""
        budget, trials = self.schedule.budget, [rounds.entrants[id] for id in due]
        if self.replicate_s(trials) >= budget.left_s - keep_s:
            raise OutOfTimeError
        if not self.capabilities.shares_process:
            self.run_round(rounds, due)
            return
        started_s, round_s = budget.spent_s, sum(map(self.schedule.round_s, trials))
        if new_process:
            self.measurer.rotate()
            self._warmed.clear()
        self.run_round(rounds, due)
        if new_process:
            runs_s = sum(map(self.schedule.replicate_s, trials))
            self.process_s = max(budget.spent_s - started_s - runs_s, 0.0)
        # A process is dear, so it runs more rounds while they are cheap beside it and still help.
        wanted = self.schedule.rounds_to_resolve(trials[0]) / USUAL_PROCESSES
        most = MOST_ROUNDS if rounds.judged else FIRST_ROUNDS
        for _ in range(min(math.ceil(wanted), most) - 1):
            spare_s = (budget.left_s - keep_s) / (2 * MIN_REPLICATES)
            if budget.spent_s - started_s + round_s > min(2 * self.process_s, spare_s):
                break
            self.run_round(rounds, due)

    def forget_warm_ups(self) -> None:
        """Call this if a new process, or other problems, have come between two rounds."""
        self._warmed.clear()

    def require_time(self, rounds: Rounds, due: Sequence[int]) -> None:
        """Raises `OutOfTimeError` unless a round of these fits before the deadline."""
        schedule = self.schedule
        if sum(schedule.round_s(rounds.entrants[id]) for id in due) >= schedule.budget.left_s:
            raise OutOfTimeError

    def run_round(self, rounds: Rounds, due: Sequence[int], round: int | None = None) -> None:
        """Runs a new round, unless the number of one that was interrupted is given."""
        round, order = rounds.count if round is None else round, list(due)
        random.Random(f"{self.seed} {rounds.race.id} {round}").shuffle(order)
        for id in order:
            if rounds.entrants[id].status is Status.OK:
                phase = f"confirming ({len(order)} in the race), round"
                self.reporter.progress(phase, round + 1, None)
                self._run_entrant(rounds, id, round)

    def _run_entrant(self, rounds: Rounds, id: int, round: int) -> None:
        trial, settle = rounds.entrants[id], id not in self._warmed
        runs = self.schedule.round_runs(trial)
        request = Request(trial.config, min_runs=runs, max_runs=runs, settle=settle, alone=True)
        self._warmed.add(id)
        trial, outcome = self.health.measure_again(request)
        changed = trial
        if outcome.status is Status.OK:
            rounds.add(RoundResult(id, round, outcome.worker, outcome.samples))
            changed = self._held_to_limits(trial, rounds, outcome)
        place = rounds.race.id, round
        rounds.enter(self.recorder.record(trial, outcome, "confirm", changed, race_round=place))
        if outcome.status is not Status.OK:
            self._warmed.clear()  # The failure may have cost the process.
            try:
                self.health.run_control(rounds.entrants[id], outcome)
            finally:  # Another entrant may have failed as the control.
                for entrant in self.journal.by_ids(list(rounds.entrants)):
                    rounds.enter(entrant)

    def _held_to_limits(self, trial: Trial, rounds: Rounds, last: Outcome) -> Trial:
        """If an entrant's fresh runs judge its limits otherwise, they become its figures."""
        record = rounds.records[trial.id]
        if not self.goal.has_limits or len(record.rounds) < MIN_REPLICATES:
            return trial
        is_out = not self.leaderboard.cost(trial)

        def disagrees(samples: Sequence[Sample]) -> bool:
            summary = summarize(samples, screening=False)
            return bool(self.goal.broken_limit(trial.config, summary)) != is_out

        # Summing up a long race takes time, and only a round that disagrees can tip it.
        may_tip = len(record.rounds) == MIN_REPLICATES or disagrees(last.samples)
        if not (may_tip and disagrees(record.samples)):
            return trial
        summary = {**trial.summary, **summarize(record.samples, screening=False)}
        return replace(trial, summary=summary, remeasured=True)
