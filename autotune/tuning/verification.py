"""Runs one given configuration on every input, to see if it is still right and still as fast."""

import math
from dataclasses import dataclass

import numpy as np

from autotune.errors import RunError
from autotune.model import Config, Finalist, Outcome, Request, Sample, Status, Trial, Verdict
from autotune.study.case import Case
from autotune.tuning.confirm.schedule import RaceSchedule
from autotune.tuning.confirm.statistics import Spread, summarize
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.progress import Reporter
from autotune.tuning.recorder import Recorder
from autotune.tuning.runner import TrialRunner
from autotune.tuning.validation import Validator
from autotune.tuning.winner import CHEAP_S, WinnerValidator

MIN_ROUNDS, STEADY_ROUNDS, MAX_ROUNDS = 3, 10, 40
PATIENCE_S = 60.0
"""A time that is over its limit is measured for up to this long, unless it is clearly over."""
ALPHA = 0.01
CONTROLS = 3


@dataclass(frozen=True)
class Verified:
    trial: Trial
    measurements: dict[str, float]
    """These are empty unless it passed."""
    is_own_fault: bool = False
    """Whether it failed although a control works."""


@dataclass(frozen=True)
class Verifier:
    case: Case
    runner: TrialRunner
    recorder: Recorder
    leaderboard: Leaderboard
    validator: Validator
    winner: WinnerValidator
    schedule: RaceSchedule
    reporter: Reporter

    def verify(self, config: Config, limit_s: float | None, *, needs_baseline: bool) -> Verified:
        """`limit_s` is the longest time that would pass, and decides how long it is measured."""
        if needs_baseline:
            self.reporter.progress("measuring the baseline", 0, None)
            self.validator.establish_baseline()
        self.reporter.progress("verifying", 0, None)
        trial = self.leaderboard.find(config) or self.validator.screen(config, alone=True)[0]
        trial = self.validator.validate(trial, alone=True)
        measurements: dict[str, float] = {}
        if trial.status is Status.OK:
            trial, measurements = self._time(trial, limit_s)
        if trial.status is Status.OK:
            self.winner.passes(Verdict("winner", Finalist(config, measurements["time_s"])))
            trial = self.leaderboard.find(config) or trial
        if trial.status is Status.OK:
            return Verified(trial, measurements)
        return Verified(trial, {}, self._control_works(config))

    def _time(self, trial: Trial, limit_s: float | None) -> tuple[Trial, dict[str, float]]:
        """Measures in rounds and takes their trimmed mean, as the race that stored the time did."""
        started_s, runs = self.recorder.spent_s, self.schedule.round_runs(trial)
        samples: list[Sample] = []
        times: list[float] = []
        while self._needs_round(times, self.recorder.spent_s - started_s, trial, limit_s):
            request = Request(
                trial.config, min_runs=runs, max_runs=runs, settle=not times, alone=True
            )
            trial, outcome = self.runner.measure(request)
            trial = self.recorder.record(trial, outcome, "repeat")
            if outcome.status is not Status.OK:
                return trial, {}
            samples += outcome.samples
            times.append(_log_time(outcome))
        if not times:
            return trial, dict(trial.summary)
        time_s = math.exp(Spread.of(times).center)
        return trial, summarize(samples, screening=False) | {"time_s": time_s}

    def _needs_round(
        self, times: list[float], spent_s: float, trial: Trial, limit_s: float | None
    ) -> bool:
        if len(times) < STEADY_ROUNDS and spent_s + self.schedule.round_s(trial) < CHEAP_S:
            return True
        if limit_s is None or len(times) >= MAX_ROUNDS:
            return False
        if len(times) < MIN_ROUNDS:
            return True
        spread = Spread.of(times)
        excess = spread.center - math.log(limit_s)
        return 0 < excess < spread.radius(ALPHA) and spent_s < PATIENCE_S

    def _control_works(self, config: Config) -> bool:
        """If others fail too, the cause may be the machine or the reference.

        The control is the baseline or, where that cannot serve, any of a few random configurations.
        """
        space, failure = self.case.space, ""
        try:
            if self.case.baseline not in (None, config):
                self.validator.establish_baseline()
                return True
            points = space.sample(np.random.default_rng(0), 4 * CONTROLS)
            others = [
                other for other in dict.fromkeys(map(space.config, points)) if other != config
            ]
            for other in others[:CONTROLS]:
                trial = self.validator.validate(self.validator.screen(other)[0])
                if trial.status is Status.OK:
                    return True
                failure = f"{other} fails too: {trial.reason}"
        except RunError as error:
            failure = str(error).splitlines()[0]
        if failure:
            self.reporter.warn_at_end(f"The cause may lie elsewhere, since {failure}")
        return not failure


def _log_time(outcome: Outcome) -> float:
    return math.log(summarize(outcome.samples, screening=False)["time_s"])
