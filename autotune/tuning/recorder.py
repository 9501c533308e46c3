"""Stores each outcome with all that follows from it, in one commit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from autotune.errors import StudyError
from autotune.model import (
    FAILED_MERGED,
    IN_DOUBT,
    PASSED_MERGED,
    REPEATED,
    Outcome,
    Request,
    Status,
    Trial,
)
from autotune.store.journal import Journal
from autotune.study.case import Case
from autotune.tuning.confirm.statistics import summarize
from autotune.tuning.first_runs.recognition import FirstRunRecognizer
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.limits import Limits
from autotune.tuning.monitor.failures import RecentFailures
from autotune.tuning.monitor.files import FileMonitor
from autotune.tuning.monitor.slowdowns import Slowdowns
from autotune.tuning.progress import Reporter


@dataclass
class Recorder:
    case: Case
    journal: Journal
    leaderboard: Leaderboard
    limits: Limits
    first_runs: FirstRunRecognizer
    slowdowns: Slowdowns
    failures: RecentFailures
    files: FileMonitor
    reporter: Reporter
    sensors: Callable[[], Mapping[str, float]]
    spent_s: float = field(default=0.0, init=False)
    """The time that this run has spent measuring."""

    def record_screening(self, trial: Trial, outcome: Outcome, request: Request | None) -> Trial:
        """Stores a configuration's first measurement, by which it is ranked."""
        leader = self.leaderboard.leader
        summary: dict[str, float] = {}
        cut_by = None
        if outcome.status is Status.OK:
            summary = summarize(outcome.samples, screening=True) | {"run_s": _one_run_s(outcome)}
            if missing := self.case.goal.uses - summary.keys():
                raise StudyError(
                    f"{min(missing)} cannot be read on {self.case.device.name}; it needs NVML "
                    "(pip install nvidia-ml-py) or a readable energy counter in sysfs",
                    "search.objective",
                )
        elif outcome.status is Status.CUT_OFF and leader and request and request.cut_off_s:
            behind = request.cut_off_s / leader.summary["wall_s"]
            summary = {
                n: leader.summary[n] * behind for n in ("time_s", "wall_s", "p95_s", "max_s")
            }
            cut_by = leader.id
        slowdown = self.slowdowns.of(outcome.unit)
        checks = trial.checks - {IN_DOUBT}
        if trial.status is not Status.OK:  # It may have failed in one of these very checks.
            checks -= {REPEATED, *trial.checked_inputs}
        measured = replace(trial, summary=summary, cut_by=cut_by, checks=checks)
        measured = replace(measured, slowdown=slowdown, unit=outcome.unit)
        return self.record(trial, outcome, "search", measured, built=True)

    def record_merged_failure(self, trial: Trial, *, requeue: bool = False) -> None:
        """Stores no outcome, but has the trial built by itself from now on."""
        marked = replace(trial, checks=trial.checks | {FAILED_MERGED})
        self.leaderboard.update(trial, replace(marked, status=None) if requeue else marked)
        self.journal.commit()

    def record(
        self,
        trial: Trial,
        outcome: Outcome,
        stage: str,
        changed: Trial | None = None,
        *,
        input: int = 0,
        race_round: tuple[int, int] | None = None,
        built: bool = False,
    ) -> Trial:
        """Returns the trial as it now stands.

        `changed` is the trial with whatever else the caller has learned of it. `built` says that
        the configuration was built just now, which shows that the compiler works.
        """
        self.files.notice(outcome, input)
        after = replace(changed or trial, status=outcome.status, reason=outcome.reason)
        if outcome.merged:
            after = replace(after, checks=after.checks | {PASSED_MERGED})
        run_s = _one_run_s(outcome) if outcome.status is Status.OK else 0.0
        if not input:
            passed = trial.runs + len(outcome.samples) + bool(outcome.first_run)
            after, outcome = self.first_runs.sort(replace(after, runs=passed), outcome)
        self.failures.add(trial.id, outcome, built)
        if outcome.status is Status.OK:
            self.limits.passed(input, run_s)
            if trial.status and trial.status is not Status.OK and stage != "search":
                after = trial  # Passing a control run does not undo a rejection.
        elif outcome.status is Status.TIMEOUT:
            # The limits are stored, so that a later run can tell if the user has raised them.
            limits = {"timeout_s": self.limits.timeout_s(input)}
            limits["build_timeout_s"] = self.case.spec.search.build_timeout or 0.0
            after = replace(after, summary={**after.summary, **limits})
        self.spent_s += outcome.elapsed_s
        self.journal.add_samples(trial, outcome, stage, race_round)
        after = self.first_runs.revise(trial, after, stage, self.slowdowns.of(outcome.unit))
        if outcome.expected is not None:
            self.limits.expect(input, outcome.expected)
            self.journal.add_expected(self.case.inputs[input].key, outcome.expected)
        for warning in outcome.warnings:
            self.reporter.warn(warning)
        for note in outcome.notes:
            self.reporter.note(note)
        if sensors := self.sensors():
            self.journal.add_telemetry(trial, sensors)
        self.leaderboard.update(trial, after, outcome.log)
        self.first_runs.follow_up(after, outcome, stage)
        self.journal.commit()
        return after


def _one_run_s(outcome: Outcome) -> float:
    """The time of one run with the checks around it, but without a first launch's compiling."""
    warm = [s.wall_s for s in outcome.timed or outcome.samples]
    cold = [s.wall_s for s in outcome.samples if s.warmup]
    cold += [outcome.first_run.wall_s] if outcome.first_run else []
    around_s = max(outcome.elapsed_s - sum(warm) - sum(cold), 0.0) / len(outcome.samples)
    return sum(warm) / len(warm) + around_s
