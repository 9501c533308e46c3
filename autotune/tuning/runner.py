"""Starts every measurement of a run, and keeps each within the budget."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from autotune.model import FAILED_MERGED, Config, Outcome, Request, Status, Trial
from autotune.store.journal import Journal
from autotune.tuning.budget import Budget, OutOfTimeError
from autotune.tuning.first_runs.planning import FirstRunPlanner
from autotune.tuning.limits import Limits
from autotune.tuning.monitor.slowdowns import Slowdowns
from autotune.tuning.progress import Stopwatch
from autotune.tuning.recorder import Recorder
from autotune.workers.evaluator import Finished, Measurer


@dataclass
class TrialRunner:
    measurer: Measurer
    journal: Journal
    recorder: Recorder
    limits: Limits
    first_runs: FirstRunPlanner
    slowdowns: Slowdowns
    budget: Budget
    stopwatch: Stopwatch
    live: bool
    """False if timings are played back, so that they take no time and cannot crash anything."""
    _started: dict[Config, tuple[Trial, Request]] = field(default_factory=dict, init=False)
    _screened: dict[Config, Trial | None] = field(default_factory=dict, init=False)

    def run_s(self, trial: Trial | None) -> float:
        """What one checked run of a trial would now take from the budget."""
        if trial is None or not self.live:
            return 0.0
        return trial.summary.get("run_s", 0.0) * self.slowdowns.of(trial.unit) / trial.slowdown

    def measure(self, request: Request, need_s: float = 0.0) -> tuple[Trial, Outcome]:
        """Measures now, unless no more than `need_s` is left. The caller records the outcome."""
        trial, (outcome,) = self.measure_on((), request, need_s)
        return trial, outcome

    def measure_on(
        self, units: Sequence[str], request: Request, need_s: float = 0.0
    ) -> tuple[Trial, list[Outcome]]:
        trial, request = self._begin(request, need_s)
        outcomes = []
        for result in self.measurer.measure(request, units):
            if isinstance(result, Finished):
                self.finish_queued(result)
            else:
                outcomes.append(self._unless_late(result))
        trial = self._as_it_stands(trial)
        if any(outcome.needs_own_build for outcome in outcomes):
            self.recorder.record_merged_failure(trial)
            return self.measure_on(units, request)
        return trial, outcomes

    def begin_queued(self, request: Request) -> Request:
        """Completes the request of a queued configuration whose turn has come."""
        self._started[request.config] = self._begin(request, 0.0)
        return self._started[request.config][1]

    def finish_queued(self, finished: Finished) -> None:
        config = finished.config
        trial, request = self._started.pop(config, (None, None))
        self._screened[config] = None
        with self.stopwatch.phase("recording"), suppress(OutOfTimeError):
            outcome = self._unless_late(finished.outcome)
            trial = self._as_it_stands(trial) if trial else self.journal.start(config)
            if trial.status not in (None, Status.OK):  # It has failed a check meanwhile.
                return
            if outcome.needs_own_build:
                self.recorder.record_merged_failure(trial, requeue=True)
            else:
                self._screened[config] = self.recorder.record_screening(trial, outcome, request)

    def drop_queued(self, config: Config) -> None:
        """Forgets a trial that a failed unit had started, and that will not be repeated."""
        self._started.pop(config, None)

    def forget_queued(self) -> None:
        """Forgets the trials that were under way when the queue was dropped."""
        self._started.clear()

    @property
    def has_queued_running(self) -> bool:
        return bool(self._started)

    def take_screened(self) -> dict[Config, Trial | None]:
        """The queued trials that ended since the last call. None means that time ran out."""
        screened, self._screened = self._screened, {}
        return screened

    def _begin(self, request: Request, need_s: float) -> tuple[Trial, Request]:
        """Marks the trial as running, so that a resumed run knows of it if the machine dies."""
        left_s = self.budget.left_s
        if left_s <= need_s:
            raise OutOfTimeError
        trial = self.journal.start(request.config)
        if self.live:
            self.journal.commit()
        if FAILED_MERGED in trial.checks:
            request = replace(request, alone=True)
        return trial, self.first_runs.apply(self.limits.apply(request, left_s), trial)

    def _as_it_stands(self, trial: Trial) -> Trial:
        """A trial in doubt is both ranked and queued, so either side may have judged it since."""
        return (self.journal.find(trial.config) or trial) if trial.status else trial

    def _unless_late(self, outcome: Outcome) -> Outcome:
        """A run that the deadline stopped is not the configuration's fault."""
        if outcome.status is Status.TIMEOUT and self.budget.left_s <= 0:
            raise OutOfTimeError
        return outcome
