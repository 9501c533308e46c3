"""What a configuration must pass to lead, and to win: other inputs, and many runs."""

from dataclasses import dataclass, field, replace

import numpy as np

from autotune.errors import RunError
from autotune.model import (
    FAILED_AS_BASELINE,
    FAULTS,
    PASSED_MERGED,
    REPEATED,
    Config,
    Outcome,
    Request,
    Status,
    Trial,
)
from autotune.study.case import Case
from autotune.targets.capabilities import Capabilities, Messages
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.monitor.health import HealthCheck
from autotune.tuning.progress import Reporter, Stopwatch
from autotune.tuning.recorder import Recorder
from autotune.tuning.runner import TrialRunner
from autotune.tuning.search.screening import Screening
from autotune.workers.evaluator import Devices

OTHER_UNITS_TRIED = 2
RANDOM_ATTEMPTS = 12
SHORT_RUN_S = 60.0
CHECK_S = 0.2
REPEAT_S = 0.01
"""A new leader is run again for this long. The race gives a winner its full number of runs."""


@dataclass
class Validator:
    case: Case
    capabilities: Capabilities
    messages: Messages
    devices: Devices
    runner: TrialRunner
    recorder: Recorder
    leaderboard: Leaderboard
    health: HealthCheck
    reporter: Reporter
    stopwatch: Stopwatch
    _checked_now: set[tuple[int, int]] = field(default_factory=set, init=False)

    def establish_baseline(self) -> None:
        """The baseline comes first, because it may be what says which results are right.

        A baseline that failed is tried again, since the user was told to mend the cause. One that
        had failed as a candidate before it was made the baseline is not.
        """
        config, trial = self.case.baseline, self.leaderboard.baseline
        if config is None:
            return
        fault = trial if trial and trial.status in FAULTS else None
        if fault and not self.leaderboard.failed_as_baseline(fault):
            raise self._baseline_failed(Outcome(fault.status or Status.WRONG, reason=fault.reason))
        if not trial or self.leaderboard.is_unmeasured(trial):
            trial, outcome = self.screen(config)
            if trial.status is not Status.OK:
                raise self._baseline_failed(outcome, trial)
        if fault and fault.status is Status.WRONG:
            self.reporter.warn(
                f"The baseline passes now, but was wrong in the last run ({fault.reason}). Unless "
                "you have mended the cause, it is unreliable."
            )
        self.validate(trial)

    def find_one_that_works(self) -> Trial:
        """Returns the baseline or, without one, the first of a few random trials that passes."""
        self.establish_baseline()
        if baseline := self.leaderboard.baseline:
            self._require_steady_result(baseline)
            return baseline
        space, failures = self.case.space, []
        points = space.sample(np.random.default_rng(0), RANDOM_ATTEMPTS)
        for config in dict.fromkeys(map(space.config, points)):
            trial = self.validate(self.screen(config)[0])
            if trial.status is Status.OK:
                return trial
            failures.append(f"  {config}: {trial.status}: {trial.reason}")
        heading = f"none of {len(failures)} random configurations works:"
        advice = "If others do, name one of them in a [baseline] table."
        raise RunError("\n".join([heading, *failures, advice]))

    def screen(self, config: Config, *, alone: bool = False) -> tuple[Trial, Outcome]:
        """Measures a configuration now, outside the search's queue, and never cuts it off."""
        request = Screening(self.case, self.capabilities).in_full(config)
        request = replace(request, settle=True, alone=alone)
        trial, outcome = self.runner.measure(request)
        # With several units, a baseline may fail only because its unit is broken.
        for _ in range(OTHER_UNITS_TRIED * (config == self.case.baseline)):
            why = f"the baseline is {outcome.status} there: {outcome.reason}"
            if outcome.status is not Status.OK and self.devices.retire(outcome.unit, why):
                trial, outcome = self.runner.measure(request)
        return self.recorder.record_screening(trial, outcome, request), outcome

    def validate_leader(self) -> None:
        """A new leader is validated at once, or the search would explore around a wrong one."""
        while (top := self.leaderboard.top) and self._is_unvalidated(top):
            with self.stopwatch.phase("checking"):
                self.validate(top)

    def validate_without_race(self) -> None:
        """Even an unconfirmed leader is exported, so it must pass as a user would build it."""
        self.validate_leader()
        while self.capabilities.shares_builds and (leader := self.leaderboard.leader):
            leader = self.validate(leader, alone=True)
            if leader.status is Status.OK:
                max_s = self.runner.budget.left_s - 2 * self.runner.run_s(leader)
                if self._repeat(leader, max_s, alone=True).status is Status.OK:
                    return
            self.validate_leader()

    def validate(self, trial: Trial, *, alone: bool = False) -> Trial:
        """With `alone`, what may have passed as part of a merged build is checked again."""
        again = alone and self.capabilities.shares_builds
        for input, check in enumerate(self.case.inputs):
            if input and (again or check.key not in trial.checks) and trial.status is Status.OK:
                trial = self.check(trial, input, alone=alone)
        is_due = self._is_unvalidated(trial) or (alone and PASSED_MERGED in trial.checks)
        if trial.status is Status.OK and is_due:
            trial = self._repeat(trial, REPEAT_S, alone=alone)
        return trial

    def has_checked_now(self, trial: Trial, input: int) -> bool:
        """Whether the trial has run on one of the `[[checks]]` in this very run."""
        return (trial.id, input) in self._checked_now

    def check(self, trial: Trial, input: int, *, alone: bool, cold: bool = False) -> Trial:
        """Runs one of the `[[checks]]`. It is `cold` for a winner, which may have passed before."""
        check, runs = self.case.inputs[input], self.capabilities.screening_runs
        request = Request(trial.config, input, max_runs=runs, max_s=CHECK_S, alone=alone, cold=cold)
        trial, outcome = self.runner.measure(request, self.runner.run_s(trial))
        if outcome.status is not Status.OK:
            outcome = replace(outcome, reason=f"with {check.label}: {outcome.reason}")
            # The baseline's failure is not stored, since the check itself may be the mistake.
            if trial.config == self.case.baseline:
                raise self._baseline_failed(outcome)
        checked = replace(trial, checks=trial.checks | {check.key})
        trial = self.recorder.record(trial, outcome, "check", checked, input=input)
        if outcome.status is Status.OK and not outcome.merged:
            self._checked_now.add((trial.id, input))
        (self.health.run_control if cold else self._run_control)(trial, outcome)
        return trial

    def _repeat(self, trial: Trial, max_s: float, *, alone: bool) -> Trial:
        runs = self.capabilities.winner_runs
        request = Request(trial.config, max_runs=runs, max_s=max_s, alone=alone)
        trial, outcome = self.runner.measure(request, 2 * self.runner.run_s(trial))
        repeated = replace(trial, checks=trial.checks | {REPEATED})
        if alone and PASSED_MERGED in trial.checks:  # Its runs so far were those of another build.
            repeated = replace(repeated, checks=repeated.checks - {PASSED_MERGED})
            trial = replace(trial, runs=0)
        trial = self.recorder.record(trial, outcome, "repeat", repeated)
        if trial.status is not Status.OK and trial.config == self.case.baseline:
            raise self._baseline_failed(outcome, trial)
        self._run_control(trial, outcome)
        return trial

    def _require_steady_result(self, baseline: Trial) -> None:
        """A baseline that is its own reference passes its first run, whatever that gives."""
        ran_once = self.capabilities.screening_runs == 1
        trusted = self.case.spec.target_table.trusts_baseline
        if ran_once and trusted and self.runner.run_s(baseline) < SHORT_RUN_S:
            _, outcome = self.runner.measure(Request(baseline.config))
            if outcome.status is not Status.OK:
                advice = self.messages.varying_result
                raise RunError(f"the baseline's second run failed: {outcome.reason}\n{advice}")

    def _run_control(self, trial: Trial, outcome: Outcome) -> None:
        """If control runs are dear, the drift monitor or the race finds a broken device later."""
        if self.capabilities.cheap_control_runs:
            self.health.run_control(trial, outcome)

    def _is_unvalidated(self, trial: Trial) -> bool:
        unrepeated = self.capabilities.winner_runs > 1 and REPEATED not in trial.checks
        return unrepeated or not self.leaderboard.is_checked(trial)

    def _baseline_failed(self, outcome: Outcome, recorded: Trial | None = None) -> RunError:
        """This withdraws the verdict too, because the fault may lie in the reference."""
        if recorded:
            marked = replace(recorded, checks=recorded.checks | {FAILED_AS_BASELINE})
            self.leaderboard.update(recorded, marked, outcome.log)
        self.leaderboard.withdraw_verdict()
        advice = Messages().wrong_baseline
        trusted = self.case.spec.target_table.trusts_baseline
        if outcome.status is Status.TIMEOUT:
            advice = "If it needs longer, raise `timeout` or `build_timeout` in [search]."
        elif outcome.status is Status.WRONG and trusted and self.leaderboard.ranked:
            advice = (
                "It disagrees with the earlier [baseline], which the stored trials were checked "
                "against. If the new one is right, start afresh with another --db."
            )
        elif outcome.status is Status.WRONG:
            advice = self.messages.wrong_baseline
        log = f"{outcome.log}\n" if outcome.log and outcome.log != outcome.reason else ""
        baseline = f"the baseline failed; {self.case.baseline}"
        return RunError(f"{baseline} is {outcome.status}: {outcome.reason}\n{log}{advice}")
