"""Takes measurements for the search and the race: sets their limits, and records what comes."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from autotune.errors import RunError, StudyError
from autotune.model import Config, Evaluator, Outcome, Request, Status, Trial
from autotune.store.journal import Journal
from autotune.study.case import Case
from autotune.tuning.budget import EFFORTS, Budget, OutOfTimeError
from autotune.tuning.ledger import Ledger
from autotune.tuning.progress import Observer, Progress, Stopwatch
from autotune.tuning.statistics import summarize

TIMEOUT_FACTOR = 10
MIN_TIMEOUT_S = 10.0
CUT_OFF_FACTOR = 1.5
# A program that prints its own time may spend more than that on setting up.
PRINTED_CUT_OFF_FACTOR = 3.0
CUT_OFF_SLACK_S = 2.0
SCREENING_S = 1.0


@dataclass
class Lab:
    case: Case
    evaluator: Evaluator
    journal: Journal
    budget: Budget
    observer: Observer
    stopwatch: Stopwatch
    sensors: Callable[[], Mapping[str, float]] = dict
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.effort = EFFORTS[self.case.spec.kind]
        tail = self.case.goal.minds_the_tail
        self.screening_runs = self.effort.tail_runs if tail else self.effort.repeats
        self.ledger = Ledger(self.journal, self.case)
        self.paces: dict[str, float] = {}
        """How slow each unit is now, against the start of the study."""
        self.spent_s = 0.0
        """Time spent measuring in this run."""
        self.suspects: dict[str, list[int]] = defaultdict(list)
        """For each unit, the trials that have failed since anything last passed there."""
        self._expected = self.journal.expected()
        self._slowest_s: dict[int, float] = {}
        for trial in self.journal.finished_trials() if self.effort.real else ():
            if trial.status is Status.OK:
                self._note_duration(0, trial.summary["run_s"])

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

    def request(self, config: Config, input: int = 0, **effort: Any) -> Request:
        slowest_s = self._slowest_s.get(input)
        derived_s = max(MIN_TIMEOUT_S, TIMEOUT_FACTOR * slowest_s) if slowest_s else None
        first_s = max(self.effort.first_timeout_s, TIMEOUT_FACTOR * self._slowest_s.get(0, 0))
        return Request(
            config,
            input,
            timeout_s=self.case.spec.search.timeout or derived_s or first_s,
            proven=bool(self._slowest_s),
            energy="energy_j" in self.case.goal.uses and not input,
            expected=self._expected.get(self.case.inputs[input].key),
            **effort,
        )

    def screening(self, config: Config) -> Request:
        """Repeats are for contenders: a kernel stops early, a program is cut off."""
        goal, leader, command = self.case.goal, self.ledger.leader, self.case.spec.command
        request = self.request(config, max_runs=self.screening_runs, max_s=SCREENING_S)
        if not leader or not goal.follows_time or config == self.case.baseline:
            return request
        slowdown = max(self.paces.values(), default=1.0) / leader.pace
        if not command:
            own = goal.objective.expression.text
            return (
                request
                if own == "wall_s"
                else replace(request, leader_s=leader.summary[own] * slowdown)
            )
        wall_s = leader.summary["wall_s"] * slowdown
        factor = PRINTED_CUT_OFF_FACTOR if command.time else CUT_OFF_FACTOR
        return replace(request, cut_off_s=max(factor * wall_s, wall_s + CUT_OFF_SLACK_S))

    def begin(self, request: Request, need_s: float) -> tuple[Trial, Request]:
        """Marks a trial as running, unless it needs more time than is left."""
        left_s = self.budget.left_s
        if left_s <= need_s:
            raise OutOfTimeError
        trial = self.journal.start(request.config)
        if self.effort.real:
            self.journal.commit()
        return trial, replace(request, timeout_s=min(request.timeout_s, left_s))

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
        search, leader = self.case.spec.search, self.ledger.leader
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
        elif outcome.status is Status.TIMEOUT:
            summary = {"timeout_s": request.timeout_s if request else search.timeout or 0.0}
            summary["build_timeout_s"] = search.build_timeout or 0.0
        measured = replace(trial, summary=summary, cut_by=cut_by, pace=self.pace(outcome.unit))
        return self.record(trial, outcome, "search", replace(measured, unit=outcome.unit))

    def record(
        self,
        trial: Trial,
        outcome: Outcome,
        stage: str,
        changed: Trial | None = None,
        input: int = 0,
        heat: tuple[int, int] | None = None,
    ) -> Trial:
        """Stores an outcome with all that follows from it, in one commit.

        `changed` is the trial with whatever else the caller has learned of it.
        """
        after = replace(changed or trial, status=outcome.status, reason=outcome.reason)
        if outcome.status is Status.OK:
            self.suspects[outcome.unit], self.suspects[""] = [], []
            self._note_duration(input, self._one_run_s(outcome))
            after = replace(after, runs=trial.runs + (0 if input else len(outcome.samples)))
        elif outcome.status is not Status.CUT_OFF:
            self.suspects[outcome.unit].append(trial.id)
        self.spent_s += outcome.elapsed_s
        self.journal.add_samples(trial, outcome, stage, heat)
        if outcome.expected is not None:
            self._expected[self.case.inputs[input].key] = outcome.expected
            self.journal.add_expected(self.case.inputs[input].key, outcome.expected)
        if sensors := self.sensors():
            self.journal.add_telemetry(trial, sensors)
        self.ledger.update(trial, after, outcome.log)
        self.journal.commit()
        return after

    def baseline_failed(self, outcome: Outcome) -> RunError:
        advice = "Mend it or choose another [baseline], and run again."
        if outcome.status is Status.TIMEOUT:
            advice = "If it needs longer, raise `timeout` or `build_timeout` in [search]."
        elif outcome.status is Status.WRONG and self.case.spec.opencl:
            advice = "Check it and the reference; if that is only rounding, set `rtol` or `atol`."
        log = f"{outcome.log}\n" if outcome.log and outcome.log != outcome.reason else ""
        baseline = f"the baseline ({self.case.baseline})"
        return RunError(f"{baseline} failed, {outcome.status}: {outcome.reason}\n{log}{advice}")

    def _note_duration(self, input: int, run_s: float) -> None:
        self._slowest_s[input] = max(self._slowest_s.get(input, 0.0), run_s)

    @staticmethod
    def _one_run_s(outcome: Outcome) -> float:
        """With the checks around it, but without a first launch's compiling."""
        warm = [s.measurements.get("wall_s", s.time_s) for s in outcome.timed]
        cold = [s.measurements.get("wall_s", s.time_s) for s in outcome.samples if s.warmup]
        around_s = max(outcome.elapsed_s - sum(warm) - sum(cold), 0.0) / len(outcome.samples)
        return sum(warm) / len(warm) + around_s
