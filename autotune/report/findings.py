"""One search of a database, read for people and programs."""

import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil

from autotune.model import Config, Finalist, FrontPoint, Status, Trial, Value, Verdict
from autotune.report.call_wording import for_call
from autotune.report.changes import Changes
from autotune.report.listing import Listing
from autotune.report.remarks import warnings_of
from autotune.report.widening import Widening
from autotune.store import database
from autotune.store.faults import CALL_INPUT, CALL_LABELS
from autotune.store.queries import JudgedQueries, Queries
from autotune.store.records import Run, Search
from autotune.study.goal import Goal
from autotune.study.schema import Spec
from autotune.targets.base import Target
from autotune.targets.exports import Exports
from autotune.targets.registry import parse_spec, target_of
from autotune.tuning.confirm.statistics import failure_rate_bound

WIDEST_TIE = 1.05
"""Finalists that differ by more than this ratio are not called tied while their race is open."""


@dataclass(frozen=True)
class Findings:
    db: Path
    search: Search
    verdict: Verdict
    counts: Mapping[Status, int]
    last_run: Run
    outdated: str | None = None
    """Why the verdict cannot be exported for the study as it now stands."""
    refuted: str | None = None
    """How the stored winner has failed since its run, if it has."""
    study_file: Path | None = None
    """The file that the result was checked against, if any."""
    left_out: str | None = None
    """Why a run over several problems has left this one out, if it has."""
    widened: Widening | None = None
    others: int = 0
    """For how many other problems or devices the reader's choice would also do."""

    @cached_property
    def spec(self) -> Spec:
        """The study as it was last run."""
        return parse_spec(self.search.study)

    @cached_property
    def target(self) -> Target[Any]:
        return target_of(self.spec)

    @property
    def exports(self) -> Exports:
        return self.target.exports(self.constants)

    @property
    def constants(self) -> dict[str, Value]:
        return {**self.search.problem, **self.search.device.scope}

    @cached_property
    def goal(self) -> Goal:
        return Goal(self.spec, self.constants)

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.spec, self.search.parameters, self.search.device)

    @cached_property
    def listing(self) -> Listing:
        listing = Listing(self.spec, self.search.parameters, self.constants)
        if (baseline := Config(self.changes.baseline)) and not listing.among([baseline]):
            with self.queries() as stored:
                listing.stand_in = (
                    baseline if listing.among(stored.duplicates_of(baseline)) else None
                )
        return listing

    @cached_property
    def outside(self) -> int:
        """How many of the trials are of configurations that the study does not list."""
        if self.last_run.id == 1 and "compare" not in self.last_run.settings:
            # In a first search only the baseline can be, so the trials need not be read.
            baseline = self.changes.baseline
            configs = [dict(baseline)] if baseline and self.counts else []
        else:
            with self.queries() as stored:
                configs = stored.finished_values()
        return len(configs) - len(self.listing.those_listed(configs))

    @cached_property
    def untried(self) -> int:
        valid: int = self.search.space["valid"]
        return max(valid - sum(self.counts.values()) + self.outside, 0)

    @cached_property
    def over_limit(self) -> int:
        """How many `ok` trials break a limit. This reads every one of them."""
        with self.queries() as stored:
            passed = (trial for trial in stored.finished_trials() if trial.status is Status.OK)
            return sum(bool(self._reason(trial)) for trial in passed)

    @property
    def shown_problem(self) -> Mapping[str, Value]:
        """A call numbers its inputs with a problem value of its own, which users never set."""
        is_call = self.search.label in CALL_LABELS
        return {n: v for n, v in self.search.problem.items() if not (is_call and n == CALL_INPUT)}

    @property
    def trials_spent(self) -> int:
        """As `--trials` counts them."""
        return sum(self.counts.values())

    @property
    def undecided(self) -> list[Config]:
        """The `tied` finalists that look clearly different from the best, but raced too little."""
        verdict, best = self.verdict, self.verdict.best
        if not (best and verdict.undecided):
            return []

        def is_far(other: Finalist) -> bool:
            values = [self.goal.value(one.config, one.measurements) or 0 for one in (best, other)]
            return max(values) > WIDEST_TIE * min(values)

        return [
            one.config for one in verdict.finalists if one.config in verdict.tied and is_far(one)
        ]

    @contextmanager
    def queries(self) -> Iterator[Queries]:
        with database.reading(self.db) as connection:
            yield JudgedQueries(connection, self.search.id, list(self.search.parameters))

    @property
    def state(self) -> str:
        """`running`, `done`, `interrupted`, `killed` or `failed`."""
        run = self.last_run
        if run.ending:
            return run.ending if run.ending in ("done", "interrupted") else "failed"
        if run.system["host"] != platform.node():
            return "running"
        with suppress(psutil.Error):
            process = psutil.Process(run.system["pid"])
            same = abs(process.create_time() - run.system["process_started_at"]) < 5
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return "running"
        return "killed"

    @property
    def is_stale(self) -> bool:
        """Whether an edit or a later failure has overtaken the stored result."""
        return bool(self.outdated or self.refuted)

    @property
    def is_open(self) -> bool:
        """Whether the last run has not come to a confirmed result."""
        return self.state != "done" or self.verdict.kind == "unconfirmed"

    @property
    def warnings(self) -> list[str]:
        return warnings_of(self)

    def worded(self, message: str) -> str:
        """A message about a study, in the words of the call if a call wrote that study."""
        is_call = self.search.label in CALL_LABELS
        return for_call(message, self.search.study) if is_call else message

    def as_json(self) -> dict[str, Any]:
        verdict = self.verdict
        front = {"front": list(map(self._point_json, verdict.front))} if self.goal.has_front else {}
        return {
            "verdict": verdict.kind,
            "best": verdict.best and finalist_json(verdict.best),
            **front,
            "validation": {
                "checked_runs": verdict.checked_runs,
                "failure_rate_below": failure_rate_bound(verdict.checked_runs),
            }
            if verdict.checked_runs
            else None,
            "tied": [dict(config) for config in verdict.tied],
            "no_effect": list(verdict.no_effect),
            "counts": {status.value: count for status, count in self.counts.items()},
            "space": dict(self.search.space),
            "warnings": self.warnings,
            "finalists": [finalist_json(finalist) for finalist in verdict.finalists],
            "device": self.search.device.name,
            "problem": dict(self.search.problem),
            "state": self.state,
            "phases_s": dict(self.last_run.phases),
        }

    def _point_json(self, point: FrontPoint) -> dict[str, Any]:
        finalist = point.finalist
        objectives = self.goal.values(finalist.config, finalist.measurements)
        return finalist_json(finalist) | {
            "objectives": objectives,
            "checked_runs": point.checked_runs,
        }

    def _reason(self, trial: Trial) -> str | None:
        judged = trial.status is Status.OK and self.goal.uses <= trial.summary.keys()
        return self.goal.broken_limit(trial.config, trial.summary) if judged else trial.reason

    def trial_json(self, trial: Trial) -> dict[str, Any]:
        passed = trial.status is Status.OK
        measured = {k: v for k, v in trial.summary.items() if passed and k != "run_s"}
        reason = self._reason(trial)
        return {
            "config": dict(trial.config),
            "status": str(trial.status),
            "time_s": measured.get("time_s"),
            "reason": reason and self.worded(reason),
            "measurements": measured | self.goal.metrics(trial.config, measured) if passed else {},
            "checked": passed and len(trial.checked_inputs) >= len(self.spec.checks),
            "device": trial.unit or self.search.device.name,
        }


def finalist_json(finalist: Finalist) -> dict[str, Any]:
    return {
        "config": dict(finalist.config),
        "time_s": finalist.time_s,
        "interval_s": finalist.interval_s and list(finalist.interval_s),
        "speedup": finalist.speedup,
        "speedup_interval": finalist.speedup_interval and list(finalist.speedup_interval),
        "measurements": dict(finalist.measurements),
        "rounds": finalist.rounds,
    }
