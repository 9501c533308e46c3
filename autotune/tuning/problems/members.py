"""The problems of a run. Each has a stored search and an engine of its own."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

import sqlalchemy as sa

from autotune.errors import RunError, StudyError
from autotune.model import Config, Status, Trial
from autotune.store import queries
from autotune.store.faults import Fault
from autotune.store.journal import Journal
from autotune.store.records import config_of
from autotune.study.case import Case
from autotune.study.cases import terms_of
from autotune.tuning.budget import Budget
from autotune.tuning.problems.sharing import ProblemEvaluator, SharedWorkers
from autotune.tuning.progress import Observer, Progress, Stopwatch
from autotune.tuning.resume import recover
from autotune.tuning.setup import Setup
from autotune.tuning.wiring import Engine
from autotune.workers.evaluator import Evaluator

SHOWN_EVERY_S = 0.2


class MemberJournal(Journal):
    """All problems share one table of faults, so that a wrong answer counts at once for all."""

    barred: dict[str, Fault]

    def faults(self, *, own: bool = True) -> dict[str, Fault]:
        return self.barred

    def faults_elsewhere(self) -> dict[str, Fault]:
        return super().faults(own=False)


@dataclass(eq=False)
class Member:
    case: Case
    weight: float
    engine: Engine
    evaluator: ProblemEvaluator
    failure: RunError | StudyError | None = field(default=None, init=False)
    """Why it cannot be tuned."""

    @property
    def problem(self) -> Config:
        return Config(self.case.problem)

    def passed(self, config: Config) -> Trial | None:
        """The configuration's trial, if it can win here."""
        trial = self.engine.leaderboard.find(config)
        return trial if trial and self.engine.leaderboard.cost(trial) else None

    def allows(self, config: Config) -> bool:
        return config == self.case.baseline or self.case.holds(config)

    def passes_any(self, configs: Sequence[Config]) -> bool:
        """If none passes, the input may be at fault, so no failure on it is kept."""
        engine = self.engine
        for config in configs:
            if any(trial.runs for trial in engine.journal.finished_trials()):
                break
            with suppress(RunError, StudyError):
                engine.validator.screen(config, alone=True)
        trials = list(engine.journal.finished_trials())
        if not (has_passed := any(trial.runs for trial in trials)):
            for trial in trials:
                engine.leaderboard.requeue(trial)
            engine.journal.commit()
        return has_passed


class Members:
    def __init__(
        self,
        setup: Setup,
        connection: sa.Connection,
        settings: Mapping[str, Any],
        system: Mapping[str, Any],
        budget: Budget,
        seed: int,
        observer: Observer,
        sensors: Callable[[], Mapping[str, float]],
    ) -> None:
        assert setup.cases
        self.setup, self.cases, self.connection = setup, setup.cases, connection
        self.budget, self.seed = budget, seed
        self.terms = terms_of(setup.case.study, self.cases.weights)
        self.stopwatch = Stopwatch(budget.started)
        self.workers = SharedWorkers(setup.evaluator)
        self.barred: dict[str, Fault] = {}
        """The faults of all problems, by the configuration's key."""
        self.all: list[Member] = []
        self._settings, self._system = {**settings, "problems": self.terms}, system
        self.observer, self._sensors = observer, sensors
        self._shown = "", 0
        self._noted: set[str] = set()
        self._journals: list[MemberJournal] = []
        self._between: dict[Case, Member] = {}
        searches = queries.searches(connection)
        self._stored = defaultdict(list)
        for search in searches:
            self._stored[Config(search.problem)].append(search)
        self._latest = searches[:1]

    @property
    def active(self) -> list[Member]:
        return [member for member in self.all if not member.failure]

    def open(self) -> None:
        """Picks up what the last run left of each problem."""
        journals = [self._journal(case, self._settings) for case in self.cases.timed]
        self.update_faults()
        for case, journal in zip(self.cases.timed, journals, strict=True):
            self.all.append(self._member(case, self.cases.weights[Config(case.problem)], journal))
        for member in self.all:
            engine = member.engine
            recover(member.case, engine.journal, engine.leaderboard, engine.reporter)

    def between(self, case: Case) -> Member:
        """A size between the problems gets a search too, which keeps the evidence from it."""
        if case not in self._between:
            journal = self._journal(case, {**self._settings, "aside": True})
            self._between[case] = self._member(case, 0.0, journal)
        return self._between[case]

    def update_faults(self) -> list[Config]:
        """Returns the configurations that have newly been barred."""
        found: dict[str, Fault] = {}
        for journal in self._journals[:2]:  # Each sees all the faults but its own.
            found |= journal.faults_elsewhere()
        changed = list(map(config_of, found.keys() ^ self.barred.keys()))
        self.barred.clear()
        self.barred |= found
        for member in self.all:
            for config in changed:
                member.engine.leaderboard.reconsider(config)
        return [config for config in changed if config.key in found]

    @property
    def trials(self) -> int:
        return sum(member.engine.leaderboard.counts.total() for member in self.all)

    def progress(self, phase: str, done: int, total: int | None) -> None:
        """Adding up many problems takes time, so a phase is shown only every now and then."""
        if (moment := (phase, int(time.monotonic() / SHOWN_EVERY_S))) == self._shown:
            return
        self._shown, counts = moment, Counter[Status]()
        for member in self.all:
            counts.update(member.engine.leaderboard.counts)
        left_s = self.budget.left_s if self.budget.is_timed else None
        self.observer.update(Progress(phase, done, total, counts, None, left_s, self.setup.case))

    def note(self, text: str) -> None:
        """The engines report here. What several say, with whatever figures, is shown once."""
        if (words := re.sub(r"[\d.]+(e-\d+)?", "", text)) not in self._noted:
            self._noted.add(words)
            self.observer.note(text)

    def update(self, progress: Progress) -> None:
        """One problem's progress says little about the run's."""

    def end(self, ending: str) -> None:
        phases = self.stopwatch.read()
        for journal in self._journals:
            journal.end(ending, phases)

    def _journal(self, case: Case, settings: Mapping[str, Any]) -> MemberJournal:
        own = self._stored[Config(case.problem)]
        among = [*own, *(search for search in self._latest if search not in own)]
        journal = MemberJournal(self.connection, case, settings, self._system, among)
        journal.barred = self.barred
        self._journals.append(journal)
        return journal

    def _member(self, case: Case, weight: float, journal: Journal) -> Member:
        inputs = case.inputs if weight else case.inputs[:1]
        evaluator = ProblemEvaluator(self.workers, list(map(self.cases.number, inputs)))
        # The engine's search loop is not used, so its evaluator needs no queue.
        setup = replace(self.setup, case=case, evaluator=cast(Evaluator, evaluator), cases=None)
        setup = replace(setup, problems=max(len(self.cases.timed), 2))
        parts = self.budget, self.seed, self, self.stopwatch, self._sensors
        engine = Engine(setup, journal, *parts, continuation=lambda *_: "run again with more time")
        engine.leaderboard.keep_verdict()
        return Member(case, weight, engine, evaluator)
