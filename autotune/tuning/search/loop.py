"""The search loop keeps the queue filled with proposals, until they or the budget run out."""

import math
from dataclasses import dataclass

from autotune.model import FAILED_MERGED, Config
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.confirm.finalists import MAX_CONTENDERS, Finalists
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.monitor.drift import DriftMonitor
from autotune.tuning.monitor.slowdowns import Slowdowns
from autotune.tuning.progress import Reporter, Stopwatch
from autotune.tuning.runner import TrialRunner
from autotune.tuning.search.allowance import UNKNOWN_TRIALS, Allowance
from autotune.tuning.search.proposals import Proposals
from autotune.tuning.search.rebuilt import RebuiltLeaders
from autotune.tuning.search.screening import Screening
from autotune.tuning.validation import Validator
from autotune.workers.evaluator import Ready, TrialQueue

WAIT_S = 0.2


@dataclass
class SearchLoop:
    proposals: Proposals
    allowance: Allowance
    screening: Screening
    queue: TrialQueue
    runner: TrialRunner
    leaderboard: Leaderboard
    validator: Validator
    finalists: Finalists
    drift: DriftMonitor
    slowdowns: Slowdowns
    reporter: Reporter
    stopwatch: Stopwatch
    valid: int
    """The size of the space."""
    expected_trials: int | None
    suspects: list[Config]
    """What ran when the tuner died. Each is measured by itself, so that the right one is blamed."""

    def __post_init__(self) -> None:
        self._pending: set[Config] = set()
        self._queued_again: set[Config] = set()
        self._likely: tuple[list[int], list[Config]] = [], []
        self._rebuilt = RebuiltLeaders(self.queue, self.leaderboard, self.validator)
        self._resumed = self.leaderboard.counts.total() > 1

    def start_building(self, baseline: Config) -> None:
        """Fills the queue before the baseline has run, if no result could change the proposals."""
        if self.proposals.ignore_results:
            self._pending.add(baseline)
            self._submit()
            self._pending.remove(baseline)

    def run(self) -> None:
        self.runner.forget_queued()
        try:
            self.validator.validate_leader()
            self._catch_up()
            while (self.allowance.has_time() and self._submit()) or self.runner.has_queued_running:
                self.reporter.progress("searching", self.leaderboard.counts.total(), self._total())
                if self._resumed:  # The machine may have changed since the last run.
                    self._resumed = False
                    self.drift.read()
                self.drift.read_if_due()
                self._catch_up()
                if self._pending:
                    self._collect()
                self.validator.validate_leader()
                self._catch_up()
        except OutOfTimeError:
            pass
        finally:
            self._pending.clear()
            self._rebuilt.forget()

    def _catch_up(self) -> None:
        """Takes in the trials that have ended, whoever was waiting when they did."""
        for config, trial in self.runner.take_screened().items():
            self._pending.discard(config)
            if trial:
                self.drift.notice(trial)
        self.proposals.tell()

    def _collect(self) -> None:
        """Starts each configuration that is ready, until one trial ends or a moment has passed."""
        with self.stopwatch.phase("waiting for builds"):
            while isinstance(event := self.queue.poll(WAIT_S), Ready):
                if self._rebuilt.validate_if_awaited(event.config):
                    return
                if not self.allowance.has_time() or not self._is_still_due(event.config):
                    self._pending.discard(event.config)
                    self.runner.drop_queued(event.config)
                    return
                leader, slowdown = self.leaderboard.leader, self.slowdowns.largest
                request = self.screening.against(leader, event.config, slowdown)
                self.queue.start(self.runner.begin_queued(request))
        if event:
            self._rebuilt.notice(event)
            measured_s = event.outcome.elapsed_s * self.runner.live
            self.stopwatch.move(measured_s, "waiting for builds", "measuring")
            self.runner.finish_queued(event)

    def _submit(self) -> bool:
        """Tops up the queue. Returns False if it is empty and will stay so."""
        requeued, allowed = self.leaderboard.requeued, self.allowance.budget.trials
        self.suspects = [config for config in self.suspects if config in requeued]
        waiting = [
            config for config in self.suspects[:1] or requeued if config not in self._pending
        ]
        self._queued_again.update(waiting)
        for config in filter(self._needs_own_build, waiting):
            self._pending.add(config)
            self.queue.submit_alone(config)
        room = len(waiting) if self.suspects else self.queue.room()
        batch = [config for config in waiting if config not in self._pending][: max(room, 0)]
        taken = self.leaderboard.counts.total() + len(self._pending | requeued)
        left = math.inf if allowed is None else allowed - taken
        if not self.suspects and (count := int(min(room - len(batch), left))) > 0:
            batch += self.proposals.ask(count, self._pending)
        self._pending.update(batch)
        if batch:
            self._rebuilt.submit_if_due()
            self.queue.submit(batch, max(0, (self._total() or UNKNOWN_TRIALS) - taken - len(batch)))
        elif left <= 0 or taken >= self.valid:
            self._wind_down()
        return bool(self._pending)

    def _is_still_due(self, config: Config) -> bool:
        """A trial in doubt stays ranked while it waits, and so may have been rejected meanwhile."""
        is_settled = config in self._queued_again and config not in self.leaderboard.requeued
        return config in self._pending and not is_settled

    def _needs_own_build(self, config: Config) -> bool:
        trial = self.leaderboard.find(config)
        return trial is not None and FAILED_MERGED in trial.checks

    def _wind_down(self) -> None:
        """The likely finalists are worked out again only when the best trials have changed."""
        best = [trial.id for trial in self.leaderboard.ranked[:MAX_CONTENDERS]]
        if best != self._likely[0]:
            self._likely = best, [trial.config for trial in self.finalists.likely()]
        self.queue.wind_down(self._likely[1])

    def _total(self) -> int | None:
        """How many trials there are likely to be, or None if the strategy alone decides."""
        allowed = self.allowance.budget.trials or self.expected_trials
        if allowed is None and self.proposals.stops_by_itself:
            return None
        return min(self.valid, allowed or self.valid)
