"""Chooses who enters the race."""

import math
from dataclasses import dataclass, replace

from autotune.model import Request, Status, Trial
from autotune.study.case import Case
from autotune.targets.capabilities import Capabilities
from autotune.tuning.confirm.judge import MIN_ROUNDS
from autotune.tuning.confirm.schedule import RaceSchedule
from autotune.tuning.confirm.statistics import summarize
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.monitor.health import HealthCheck
from autotune.tuning.monitor.slowdowns import Slowdowns
from autotune.tuning.recorder import Recorder
from autotune.tuning.runner import TrialRunner
from autotune.tuning.search.screening import Screening
from autotune.tuning.validation import Validator
from autotune.workers.evaluator import Devices

MAX_CHALLENGERS = 7
MAX_CONTENDERS = 12
MAX_RESCREENED = 48
SAME_SLOWDOWN = 1.1
"""Slowdowns that differ by less than this factor count as equal."""
UNEVENNESS = 0.25
"""A slowdown hits some configurations harder than others, so a correction by a factor f may be off
by f to this power. After a fivefold slowdown, that is by half."""
LONG_RUN_S = 10.0


@dataclass
class Finalists:
    case: Case
    capabilities: Capabilities
    devices: Devices
    runner: TrialRunner
    recorder: Recorder
    leaderboard: Leaderboard
    validator: Validator
    health: HealthCheck
    slowdowns: Slowdowns
    schedule: RaceSchedule

    def contenders(self) -> list[Trial]:
        """The trials that are so near the best that noise could have misplaced them."""
        ranked = self.leaderboard.ranked[:MAX_CONTENDERS]
        if not ranked:
            return []
        # Short runs on the host are both the noisiest and the cheapest to repeat.
        short = self.runner.run_s(ranked[0]) < LONG_RUN_S
        reach = 1.3 if self.capabilities.noisy and short else 1.1
        costs = [self._cost(trial) for trial in ranked]
        return [t for t, cost in zip(ranked, costs, strict=True) if cost <= costs[0] * reach]

    def rescreen(self) -> None:
        """Measures contenders again if builders disturbed them or the machine has drifted."""
        runs = Screening(self.case, self.capabilities).runs
        for _ in range(MAX_RESCREENED):
            trial = next((trial for trial in self._uncertain() if not trial.remeasured), None)
            need_s = 12 * runs * self.runner.run_s(trial) + self.capabilities.race_overhead_s
            if trial is None or self.schedule.budget.left_s < need_s:
                break
            self._measure_again(Request(trial.config, max_runs=runs, max_s=1.0, alone=True))
        self.validator.validate_leader()

    def choose(self) -> list[Trial]:
        """Returns the baseline, and as many of the best trials as the time allows, validated."""
        baseline = self.leaderboard.baseline
        entrants = [baseline] if baseline else []
        considered = {trial.id for trial in entrants}
        allowance_s = self.schedule.allowance_s() - self.capabilities.race_overhead_s
        while len(entrants) < MAX_CHALLENGERS + bool(baseline):
            trial = next((trial for trial in self.contenders() if trial.id not in considered), None)
            if trial is None:
                break
            considered.add(trial.id)
            round_s = sum(map(self.schedule.round_s, (*entrants, trial)))
            checked = self.leaderboard.is_checked(trial)
            checks_s = 0 if checked else self.runner.run_s(trial) * len(self.case.inputs)
            if len(entrants) >= 2 and MIN_ROUNDS * round_s + checks_s > allowance_s:
                break
            if (trial := self.validator.validate(trial)).status is Status.OK:
                allowance_s -= checks_s
                entrants.append(trial)
        return entrants

    def _measure_again(self, request: Request) -> None:
        trial, outcome = self.health.measure_again(request)
        if outcome.status is not Status.OK:
            self.health.run_control(self.recorder.record(trial, outcome, "search"), outcome)
            return
        slowdown = self.slowdowns.of(outcome.unit)
        summary = {**trial.summary, **summarize(outcome.samples, screening=True)}
        if slowdown == trial.slowdown:  # A disturbance only ever adds time, so the lower is truer.
            summary["time_s"] = summary["min_s"] = min(summary["min_s"], trial.summary["min_s"])
        again = replace(
            trial, summary=summary, slowdown=slowdown, unit=outcome.unit, remeasured=True
        )
        self.recorder.record(trial, outcome, "search", again)

    def _uncertain(self) -> list[Trial]:
        """The contenders if runs are cheap, and whatever another slowdown may have misplaced."""
        ranked, now = self.leaderboard.ranked, self.slowdowns.of(self.devices.units()[0])
        near = self.contenders()
        uncertain = list(near) if self.capabilities.screening_runs > 1 else []
        power = UNEVENNESS + self.case.goal.uncorrectable
        for trial in ranked:
            shift = max(trial.slowdown / now, now / trial.slowdown)
            if shift > SAME_SLOWDOWN and (
                trial in near or self._cost(trial) <= self._cost(ranked[0]) * shift**power
            ):
                uncertain.append(trial)
        return [trial for trial in uncertain if trial.config != self.case.baseline]

    def _cost(self, trial: Trial) -> float:
        return self.leaderboard.cost(trial) or math.inf
