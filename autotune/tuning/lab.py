"""Takes measurements for the search and the race within the budget, and records what comes."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from autotune.errors import RunError, StudyError
from autotune.model import Evaluator, Outcome, Request, Status, Trial, Verdict
from autotune.store.journal import Journal
from autotune.study.case import Case
from autotune.tuning.budget import EFFORTS, Budget, OutOfTimeError
from autotune.tuning.ledger import Ledger
from autotune.tuning.progress import Observer, Progress, Stopwatch
from autotune.tuning.requests import Requests
from autotune.tuning.statistics import summarize

BUILDS = "builds"
"""Stands for a unit among the suspects: what fails to build says nothing about the device."""


@dataclass
class Lab:
    case: Case
    evaluator: Evaluator
    journal: Journal
    budget: Budget
    observer: Observer
    stopwatch: Stopwatch
    sensors: Callable[[], Mapping[str, float]] = dict
    local: bool = True
    """Whether the measuring is done on this machine, so that its load matters."""
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.effort = EFFORTS[self.case.spec.kind]
        self.ledger = Ledger(self.journal, self.case)
        self.paces: dict[str, float] = {}
        """How slow each unit is now, against the start of the study."""
        self.spent_s = 0.0
        """Time spent measuring in this run."""
        self.suspects: dict[str, list[int]] = defaultdict(list)
        """For each unit, the trials that have failed since anything last passed there."""
        self.requests = Requests(self.case, self.effort, self.journal.expected())
        for trial in self.journal.finished_trials() if self.effort.real else ():
            if trial.status is Status.OK:
                self.requests.passed(0, trial.summary["run_s"])

    def warn(self, text: str) -> None:
        self.warnings.append(text)
        self.observer.note(text)

    def report(self, phase: str, done: int, total: int | None) -> None:
        left_s = self.budget.left_s if self.budget.is_timed else None
        ledger = self.ledger
        self.observer.update(Progress(phase, done, total, ledger.counts, ledger.leader, left_s))

    def pace(self, unit: str) -> float:
        return self.paces.get(unit, 1.0)

    def run_s(self, trial: Trial | None) -> float:
        """What one checked run of a trial takes from the budget."""
        if trial is None or not self.effort.real:
            return 0.0
        return trial.summary.get("run_s", 0.0) * self.pace(trial.unit) / trial.pace

    def begin(self, request: Request, need_s: float) -> tuple[Trial, Request]:
        """Marks a trial as running, unless it needs more time than is left."""
        left_s = self.budget.left_s
        if left_s <= need_s:
            raise OutOfTimeError
        trial = self.journal.start(request.config)
        if self.effort.real:
            self.journal.commit()
        return trial, replace(request, left_s=left_s)

    def measure(self, request: Request, need_s: float = 0.0) -> tuple[Trial, Outcome]:
        """Measures now. The caller records the outcome."""
        trial, request = self.begin(request, need_s)
        return trial, self.unless_late(self.evaluator.measure(request))

    def measure_on(
        self, units: Sequence[str], request: Request, need_s: float = 0.0
    ) -> tuple[Trial, list[Outcome]]:
        trial, request = self.begin(request, need_s)
        return trial, [self.unless_late(o) for o in self.evaluator.measure_on(units, request)]

    def unless_late(self, outcome: Outcome) -> Outcome:
        """A run that the deadline stopped is not the configuration's fault."""
        if outcome.status is Status.TIMEOUT and self.budget.left_s <= 0:
            raise OutOfTimeError
        return outcome

    def record_screening(self, trial: Trial, outcome: Outcome, request: Request | None) -> Trial:
        leader = self.ledger.leader
        summary: dict[str, float] = {}
        cut_by = None
        if outcome.status is Status.OK:
            summary = summarize(outcome.samples, screening=True)
            summary["run_s"] = self._one_run_s(outcome)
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
        measured = replace(trial, summary=summary, cut_by=cut_by, pace=self.pace(outcome.unit))
        return self.record(
            trial, outcome, "search", replace(measured, unit=outcome.unit), fresh=True
        )

    def record(
        self,
        trial: Trial,
        outcome: Outcome,
        stage: str,
        changed: Trial | None = None,
        input: int = 0,
        heat: tuple[int, int] | None = None,
        fresh: bool = False,
    ) -> Trial:
        """Stores an outcome with all that follows from it, in one commit.

        `changed` is the trial with whatever else the caller has learned of it; `fresh` says
        that it was built just now.
        """
        after = replace(changed or trial, status=outcome.status, reason=outcome.reason)
        if outcome.status is Status.OK:
            for cleared in [outcome.unit, *[BUILDS] * fresh]:
                self.suspects.pop(cleared, None)
            self.requests.passed(input, self._one_run_s(outcome))
            after = replace(after, runs=trial.runs + (0 if input else len(outcome.samples)))
            if trial.status and trial.status is not Status.OK and stage != "search":
                after = trial  # passing as a witness does not undo a rejection
        elif outcome.status is not Status.CUT_OFF:
            unbuilt = outcome.status is Status.BUILD_FAILED
            self.suspects[BUILDS if unbuilt else outcome.unit].append(trial.id)
        if outcome.status is Status.TIMEOUT:  # so that a later run can see that they were raised
            limits = {"timeout_s": self.requests.timeout_s(input)}
            limits["build_timeout_s"] = self.case.spec.search.build_timeout or 0.0
            after = replace(after, summary={**after.summary, **limits})
        self.spent_s += outcome.elapsed_s
        self.journal.add_samples(trial, outcome, stage, heat)
        if outcome.expected is not None:
            self.requests.expected[self.case.inputs[input].key] = outcome.expected
            self.journal.add_expected(self.case.inputs[input].key, outcome.expected)
        if sensors := self.sensors():
            self.journal.add_telemetry(trial, sensors)
        self.ledger.update(trial, after, outcome.log)
        self.journal.commit()
        return after

    def baseline_failed(self, outcome: Outcome) -> RunError:
        """Withdraws the verdict too: whatever is wrong may be wrong with the reference."""
        self.journal.set_verdict(Verdict(terms=self.case.terms))
        self.journal.commit()
        advice = "Mend it or choose another [baseline], and run again."
        if outcome.status is Status.TIMEOUT:
            advice = "If it needs longer, raise `timeout` or `build_timeout` in [search]."
        elif outcome.status is Status.WRONG and self.case.trusts_baseline and self.ledger.ranked:
            advice = (
                "It disagrees with the earlier [baseline], which the stored trials were checked "
                "against. If the new one is right, start afresh with another --db."
            )
        elif outcome.status is Status.WRONG and self.case.spec.opencl:
            advice = "Check `args`, the roles and the reference; for mere rounding, set `rtol`."
        log = f"{outcome.log}\n" if outcome.log and outcome.log != outcome.reason else ""
        baseline = f"the baseline failed; {self.case.baseline}"
        return RunError(f"{baseline} is {outcome.status}: {outcome.reason}\n{log}{advice}")

    @staticmethod
    def _one_run_s(outcome: Outcome) -> float:
        """With the checks around it, but without a first launch's compiling."""
        warm = [s.measurements.get("wall_s", s.time_s) for s in outcome.timed]
        cold = [s.measurements.get("wall_s", s.time_s) for s in outcome.samples if s.warmup]
        around_s = max(outcome.elapsed_s - sum(warm) - sum(cold), 0.0) / len(outcome.samples)
        return sum(warm) / len(warm) + around_s
