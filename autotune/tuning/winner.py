"""What a configuration must pass before a run reports it, beyond what a leader has passed.

No fingerprint is complete, so it runs on every input in this very run, even if it is a stored
winner. It starts once from cold if runs can leave a cache. And it runs many times if that is cheap,
because a race condition shows in only a few runs.
"""

from dataclasses import dataclass, field, replace

from autotune.model import FAILED_MERGED, PASSED_MERGED, Finalist, Request, Status, Trial, Verdict
from autotune.store.journal import Journal
from autotune.study.case import Case
from autotune.targets.capabilities import Capabilities
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.confirm.statistics import failure_rate_bound
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.monitor.health import HealthCheck
from autotune.tuning.progress import Reporter, Stopwatch
from autotune.tuning.recorder import Recorder
from autotune.tuning.runner import TrialRunner
from autotune.tuning.validation import Validator

CHEAP_S = 5.0
"""A winner's runs may take this long in all, or one of the two shares below if that is more."""
SHARE_OF_SEARCH = 0.1
SHARE_OF_BUDGET = 0.02
UNCONFIRMED_RUNS = 60
"""A user who skips the race is in a hurry, so the leader gets no more runs than this."""
SUSPECT_RUNS = 2000
"""A failure in a merged build may also have been a rare race condition of the kernel's own."""
BATCH_S = 2.0
MUCH_SLOWER = 1.5


@dataclass
class WinnerValidator:
    case: Case
    capabilities: Capabilities
    runner: TrialRunner
    recorder: Recorder
    journal: Journal
    leaderboard: Leaderboard
    validator: Validator
    health: HealthCheck
    reporter: Reporter
    stopwatch: Stopwatch
    problems: int = 1
    """How many problems share the time for their winners' runs."""
    _started_cold: set[tuple[int, int]] = field(default_factory=set, init=False)
    """Each trial's id with an input on which it has passed a cold start in this run."""
    _rerun_s: dict[int, float] = field(default_factory=dict, init=False)
    """The time that each stored winner has now taken."""

    def passes(self, verdict: Verdict, *, many_runs: bool = True) -> bool:
        """Runs whatever the verdict's best still lacks, as far as the time allows."""
        trial = self._trial_of(verdict)
        if trial is None or not self.capabilities.live:
            return True
        with self.stopwatch.phase("checking"):
            try:
                if PASSED_MERGED in trial.checks:
                    trial = self.validator.validate(trial, alone=True)
                    if trial.status is not Status.OK:
                        return False
                for input in self._inputs_due(trial):
                    if (trial := self._start_cold(trial, input)).status is not Status.OK:
                        return False
                wanted = self._wanted_runs(trial, verdict.kind) if many_runs else 0
                while trial.runs < wanted and trial.status is Status.OK:
                    self.reporter.progress("checking the winner, run", trial.runs, wanted)
                    trial = self._run(trial, runs=wanted - trial.runs)
            except OutOfTimeError:
                trial = self._trial_of(verdict) or trial
        return trial.status is Status.OK

    def lacking_s(self, trial: Trial) -> float:
        """The time that the trial would take to pass, which a race leaves before the deadline."""
        runs = max(self._wanted_runs(trial, "winner") - trial.runs, 0)
        return 1.2 * self.runner.run_s(trial) * (runs + len(self._inputs_due(trial)))

    def annotate(self, verdict: Verdict) -> Verdict:
        """Adds how well the best has been checked, and what the time did not allow."""
        trial = self._trial_of(verdict)
        if trial is None or verdict.best is None or not self.capabilities.live:
            return verdict
        wanted = self._wanted_runs(trial, verdict.kind)
        # The count stays as it is once it is enough, so that a rerun exports the same JSON.
        runs = verdict.checked_runs if verdict.checked_runs >= wanted else trial.runs
        warnings = [*self._not_rerun(trial), *self._slower(trial, verdict.best)]
        if FAILED_MERGED in trial.checks:
            warnings.append(
                "The winner failed once while it was built in one program with other "
                f"configurations. Built by itself, as you would build it, it has passed {runs:,} "
                "runs. Unless the kernel has a rare race condition, the merging was the cause."
            )
        if trial.runs < wanted:
            warnings.append(
                f"The time allowed {trial.runs} of the usual {wanted} checked runs of the winner, "
                f"which rule out only a failure rate above {failure_rate_bound(trial.runs):.1%}. "
                "Run again to go on."
            )
        return replace(verdict, checked_runs=runs, last_run_warnings=tuple(warnings))

    def _trial_of(self, verdict: Verdict) -> Trial | None:
        return self.leaderboard.find(verdict.best.config) if verdict.best else None

    def _inputs_due(self, trial: Trial) -> list[int]:
        def is_done(input: int) -> bool:
            if self.capabilities.keeps_state:
                return (trial.id, input) in self._started_cold
            if input:
                return self.validator.has_checked_now(trial, input)
            return self.journal.has_run_now(trial)

        return [input for input in range(len(self.case.inputs)) if not is_done(input)]

    def _wanted_runs(self, trial: Trial, kind: str) -> int:
        budget, run_s = self.runner.budget, max(trial.summary["run_s"], 1e-9)
        allowance_s = max(CHEAP_S, SHARE_OF_SEARCH * self.leaderboard.counts.total() * run_s)
        if budget.is_timed:
            allowance_s = max(allowance_s, SHARE_OF_BUDGET * (budget.deadline - budget.started))
        allowance_s /= self.problems
        most = self.capabilities.cheap_winner_runs
        if kind == "unconfirmed":
            most = min(most, UNCONFIRMED_RUNS)
        if FAILED_MERGED in trial.checks:
            most = SUSPECT_RUNS
        return max(self.capabilities.winner_runs, min(most, int(allowance_s / run_s)))

    def _start_cold(self, trial: Trial, input: int) -> Trial:
        if input:
            after = self.validator.check(trial, input, alone=True, cold=True)
        else:
            after = self._run(trial, self.capabilities.round_runs)
        self._started_cold.add((trial.id, input))
        return after

    def _run(self, trial: Trial, runs: int) -> Trial:
        """The first of these runs for a trial starts cold, which also shows what files it reads."""
        run_s, is_stored = self.runner.run_s(trial), not self.journal.has_run_now(trial)
        cold = (trial.id, 0) not in self._started_cold
        max_s = min(BATCH_S, self.runner.budget.left_s / 4)
        request = Request(trial.config, max_runs=runs, max_s=max_s, alone=True, cold=cold)
        trial, outcome = self.health.measure_again(request, 1.1 * run_s)
        trial = self.recorder.record(trial, outcome, "repeat")
        self._started_cold.add((trial.id, 0))
        if is_stored and outcome.timed and not self.capabilities.keeps_state:
            self._rerun_s[trial.id] = min(sample.time_s for sample in outcome.timed)
        self.health.run_control(trial, outcome)
        return trial

    def _not_rerun(self, trial: Trial) -> list[str]:
        if not (due := self._inputs_due(trial)):
            return []
        if not self.journal.has_run_now(trial):
            what = (
                "run the stored winner again, so this result is not checked against today's files"
            )
        elif self.capabilities.keeps_state:
            what = "run the winner from a cold start, without `keep`"
        else:
            what = f"run the winner again with {self.case.inputs[due[0]].label}"
        return [f"The time budget was too short to {what}. Run again with more time."]

    def _slower(self, trial: Trial, best: Finalist) -> list[str]:
        factor = self._rerun_s.get(trial.id, 0.0) / best.time_s
        # One run of a few milliseconds is often slow by chance.
        if factor < MUCH_SLOWER or (factor - 1) * best.time_s < 0.05:
            return []
        return [
            f"The stored winner is still right, but has just run {factor:.2g} times as long as it "
            "did. If the machine is not busy, tune afresh with another --db."
        ]
