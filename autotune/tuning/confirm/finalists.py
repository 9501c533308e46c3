"""Chooses who enters the race."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from autotune.model import IN_DOUBT, Request, Status, Trial
from autotune.study.case import Case
from autotune.targets.capabilities import Capabilities
from autotune.tuning.confirm.contenders import Contenders
from autotune.tuning.confirm.gaps import MIN_REPLICATES
from autotune.tuning.confirm.schedule import WAVE, RaceSchedule
from autotune.tuning.confirm.statistics import summarize
from autotune.tuning.leaderboard import KEPT, Leaderboard
from autotune.tuning.monitor.health import HealthCheck
from autotune.tuning.monitor.slowdowns import Slowdowns
from autotune.tuning.recorder import Recorder
from autotune.tuning.runner import TrialRunner
from autotune.tuning.search.screening import Screening
from autotune.tuning.validation import Validator
from autotune.workers.evaluator import Devices

MAX_CONTENDERS = 12
"""At most this many are screened again, or built ahead for the race."""
DISTURBED = 3.0
"""Builders can disturb a screening, so the trials within this many times the usual reach are
screened again."""
MAX_RESCREENED = 48
SAME_SLOWDOWN = 1.1
"""Slowdowns that differ by less than this factor count as equal."""
UNEVENNESS = 0.25
"""A slowdown hits some configurations harder than others, so a correction by a factor f may be off
by f to this power. After a fivefold slowdown, that is by half."""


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
    contenders: Contenders

    def likely(self) -> list[Trial]:
        """The trials that are likely to be measured again, and so are worth building ahead."""
        self.contenders.update_if_stale()
        widening = DISTURBED if self.capabilities.screening_runs > 1 else 1.0
        return self.contenders.within_reach(widening)[:MAX_CONTENDERS]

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
        """Returns the baseline and the first wave of contenders, validated."""
        baseline = self.leaderboard.baseline
        entrants = [baseline] if baseline else []
        while not any(self.leaderboard.cost(trial) for trial in entrants if trial is not baseline):
            # A race needs a challenger whatever the time, and validation may reject the first.
            if not (waiting := self.left_out([trial.id for trial in entrants])):
                break
            entrants += self.admit(waiting[:1], 1, math.inf)
        rounds_s = MIN_REPLICATES * sum(map(self.schedule.replicate_s, entrants))
        left_s = self.schedule.allowance_s() - rounds_s
        waiting = self.left_out([trial.id for trial in entrants])
        return [*entrants, *self.admit(waiting, WAVE + bool(baseline) - len(entrants), left_s)]

    def left_out(self, entrants: Collection[int]) -> list[Trial]:
        """The trials outside a race that could be as good as its best."""
        self.contenders.update()
        near = self.contenders.within_reach(most=len(entrants) + KEPT)
        doubted = [trial for trial in self.leaderboard.ranked if IN_DOUBT in trial.checks]
        return list({t.id: t for t in (*near, *doubted) if t.id not in entrants}.values())

    def admit(
        self, waiting: Sequence[Trial], room: int, left_s: float, *, alone: bool = False
    ) -> list[Trial]:
        """Returns the first of them that pass validation, as far as the room and the time go."""
        admitted: list[Trial] = []
        for trial in waiting:
            checks = 0 if self.leaderboard.is_checked(trial) else len(self.case.inputs)
            need_s = MIN_REPLICATES * self.schedule.replicate_s(trial) + checks * self.runner.run_s(
                trial
            )
            if len(admitted) >= room or need_s > left_s:
                break
            # Validating an earlier one may have used this one as the control, and rejected it.
            current = self.leaderboard.find(trial.config) or trial
            if (trial := self.validator.validate(current, alone=alone)).status is Status.OK:
                left_s -= need_s
                admitted.append(trial)
        return admitted

    def _measure_again(self, request: Request) -> None:
        trial, outcome = self.health.measure_again(request)
        if outcome.status is not Status.OK:
            self.health.run_control(self.recorder.record(trial, outcome, "search"), outcome)
            return
        slowdown = self.slowdowns.of(outcome.unit)
        summary = {**trial.summary, **summarize(outcome.samples, screening=True)}
        # A disturbance only ever adds time, so the lower figure is the truer.
        if slowdown == trial.slowdown and IN_DOUBT not in trial.checks:
            summary["time_s"] = summary["min_s"] = min(summary["min_s"], trial.summary["min_s"])
        again = replace(trial, summary=summary, checks=trial.checks - {IN_DOUBT}, remeasured=True)
        again = replace(again, slowdown=slowdown, unit=outcome.unit)
        self.recorder.record(trial, outcome, "search", again)

    def _uncertain(self) -> list[Trial]:
        """The contenders if runs are cheap, and whatever another slowdown may have misplaced."""
        ranked, now = self.leaderboard.ranked, self.slowdowns.of(self.devices.units()[0])
        near = self.likely()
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
