"""Writes one run to a database. Nothing counts until `commit`."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from autotune.model import Config, Outcome, Status, Trial, Verdict
from autotune.store import queries, records, schema
from autotune.store.faults import duplicates
from autotune.store.matching import FOR_COMPARISON, match
from autotune.store.queries import Queries
from autotune.store.records import Hint, Race, Reading
from autotune.study.case import Case
from autotune.study.fingerprint import digest
from autotune.study.tracked import TrackedFile

if TYPE_CHECKING:
    from autotune.study.space import Count

REMEMBERED = 64
_trials = schema.trials.c
_NEW_TRIAL = sa.insert(schema.trials)
_SET_TRIAL = sa.update(schema.trials).where(_trials.id == sa.bindparam("trial"))
_NEW_SAMPLES = sa.insert(schema.samples)
_samples = schema.samples.c
_TIMED_SAMPLE = (
    sa.select(_samples.id)
    .where(_samples.trial_id == sa.bindparam("trial"), _samples.run_id == sa.bindparam("run"))
    .where(_samples.stage != "check")
    .limit(1)
)


def add_hints(engine: sa.Engine, source: str, hints: Sequence[Hint]) -> int:
    """Returns how many were new. A run that is now marked wrong becomes so."""
    table = schema.hints
    with engine.begin() as connection:
        known = {(h.config, h.time_s, h.cpu_s) for h in queries.hints(connection)}
        new = [hint for hint in hints if (hint.config, hint.time_s, hint.cpu_s) not in known]
        for hint in new:
            connection.execute(
                table.insert(), vars(hint) | {"config": hint.config.key, "source": source}
            )
        wrong = table.c.config.in_({hint.config.key for hint in hints if hint.wrong})
        connection.execute(table.update().where(wrong).values(wrong=True))
    return len(new)


class Journal(Queries):
    def __init__(
        self,
        connection: sa.Connection,
        case: Case,
        settings: Mapping[str, Any],
        system: Mapping[str, Any],
        among: Sequence[records.Search] | None = None,
    ) -> None:
        self._saved: dict[Config, Trial] = {}
        self._settings = settings
        found = match(connection, case, among)
        own = found.own
        self.others = found.others
        """The database's other searches, the latest first."""
        self.changed = found.changed
        """What has changed since the last run for this device model and problem."""
        self.fingerprint = own.fingerprint if own else _unused(case.fingerprint, found.others)
        self.hints = queries.hints(connection)
        self.verdict = own.verdict if own else Verdict()
        columns = {
            "fingerprint": self.fingerprint,
            "parts": case.parts,
            "device": asdict(case.device),
            "problem": case.problem,
            "label": case.study.label,
            "study": case.study.data,
            "parameters": case.parameters,
            "space": asdict(case.space.count),
            "verdict": records.verdict_json(self.verdict),
        }
        search_id = own.id if own else _insert(connection, schema.searches, columns)
        super().__init__(connection, search_id, list(case.parameters))
        self._set(schema.searches, search_id, **columns)
        tracked = {file.path for file in self.files() if file.input != FOR_COMPARISON}
        self.add_files([file for file in found.shared_files if file.path not in tracked])
        run = {"search_id": search_id, "started_at": time.time(), "phases": {}}
        self._run_id = _insert(
            connection, schema.runs, run | {"settings": settings, "system": system}
        )

    def queries_of(self, search: records.Search) -> Queries:
        return Queries(self._connection, search.id, list(search.parameters))

    def commit(self) -> None:
        self._connection.commit()

    def count_deaths(self, exempt: Config | None) -> list[Trial]:
        """Counts a death for what ran when the tuner last died, and returns trials with two."""
        suspect = sa.and_(_trials.runs == 0, _trials.config != (exempt.key if exempt else ""))
        running = sa.update(schema.trials).where(self._own, _trials.running)
        self._connection.execute(running.where(suspect).values(deaths=_trials.deaths + 1))
        fatal = list(self.trials(_trials.running, suspect, _trials.deaths >= 2))
        self._connection.execute(running.values(running=False))
        return fatal

    def suspects(self) -> list[Config]:
        """The configurations that were under way when the tuner died, and have not run since."""
        return [trial.config for trial in self.trials(_trials.deaths > 0, _trials.status.is_(None))]

    def find(self, config: Config) -> Trial | None:
        """A race asks for the same few trials thousands of times, so those are kept in memory."""
        return self._saved.get(config) or super().find(config)

    def start(self, config: Config) -> Trial:
        """Marks a configuration as running, so that a resume knows of it if everything dies.

        One that has passed before is never blamed for that, and so needs no mark.
        """
        if trial := self.find(config):
            return trial if trial.runs and trial.status else self.restart(trial)
        columns = records.trial_columns(Trial(0, config)) | {"config": config.key, "deaths": 0}
        columns |= {"search_id": self._search_id, "running": True, "started_at": time.time()}
        return Trial(_insert(self._connection, _NEW_TRIAL, columns), config)

    def restart(self, trial: Trial) -> Trial:
        timing = {} if trial.status else {"started_at": time.time()}
        self._connection.execute(_SET_TRIAL, {"trial": trial.id, "running": True, **timing})
        return trial

    def save(self, trial: Trial, log: str | None = None) -> None:
        columns = records.trial_columns(trial) | {"trial": trial.id, "running": False}
        if log or trial.status in (None, Status.OK):
            columns["log"] = log
        self._connection.execute(_SET_TRIAL, columns)
        self._saved.pop(trial.config, None)
        self._saved[trial.config] = trial
        if len(self._saved) > REMEMBERED:
            del self._saved[next(iter(self._saved))]

    def rename(self, trial: Trial, config: Config) -> None:
        """Moves a trial, with all its runs, to a configuration that gives the same command."""
        self._connection.execute(_SET_TRIAL, {"trial": trial.id, "config": config.key})
        self._saved.pop(trial.config, None)
        verdict, names = self.verdict, {trial.config: config}
        best, *finalists = (
            one and replace(one, config=names.get(one.config, one.config))
            for one in (verdict.best, *verdict.finalists)
        )
        tied = tuple(names.get(one, one) for one in verdict.tied)
        renamed = tuple(filter(None, finalists))
        front = tuple(
            replace(point, finalist=renamed[verdict.finalists.index(point.finalist)])
            for point in verdict.front
        )
        self.set_verdict(replace(verdict, best=best, tied=tied, finalists=renamed, front=front))

    def set_duplicates(self, groups: Sequence[Sequence[Config]]) -> None:
        """These are stored with the run, so that a reader without the study knows them too."""
        keys = [sorted(config.key for config in group) for group in groups]
        if sorted(keys) != duplicates(self._sqlite, self._search_id):
            settings = {**self._settings, "duplicates": sorted(keys)}
            self._set(schema.runs, self._run_id, settings=settings)

    def set_count(self, count: "Count") -> None:
        self._set(schema.searches, self._search_id, space=asdict(count))

    def add_samples(
        self, trial: Trial, outcome: Outcome, stage: str, race_round: tuple[int, int] | None = None
    ) -> None:
        """`race_round` is a race's id and the number of the round."""
        race_id, round = race_round or (None, None)
        shared = {"trial_id": trial.id, "run_id": self._run_id, "stage": stage, "at": time.time()}
        shared |= {
            "race_id": race_id,
            "round": round,
            "worker": outcome.worker,
            "unit": outcome.unit,
        }
        if outcome.samples:
            self._connection.execute(_NEW_SAMPLES, [shared | vars(s) for s in outcome.samples])

    def mark_first_as_warmup(self, trial: Trial) -> None:
        """Does nothing if the trial has no sample yet."""
        samples = schema.samples.c
        own = samples.trial_id == trial.id, samples.stage == "search"
        first = sa.select(sa.func.min(samples.id)).where(*own).scalar_subquery()
        self._connection.execute(
            schema.samples.update().where(samples.id == first).values(warmup=True)
        )

    def add_reading(self, reading: Reading) -> None:
        row = records.columns_of(reading) | {"run_id": self._run_id}
        _insert(self._connection, schema.readings, row)

    def add_telemetry(self, trial: Trial, sensors: Mapping[str, float]) -> None:
        row = {"run_id": self._run_id, "trial_id": trial.id, "sensors": sensors, "at": time.time()}
        _insert(self._connection, schema.telemetry, row)

    def add_expected(self, input: str, content: bytes) -> None:
        row = {"search_id": self._search_id, "input": input, "content": content}
        self._connection.execute(schema.expected.insert().prefix_with("OR REPLACE"), row)

    def add_files(self, files: Sequence[TrackedFile]) -> None:
        if rows := [records.file_columns(file) | {"search_id": self._search_id} for file in files]:
            self._connection.execute(schema.files.insert().prefix_with("OR REPLACE"), rows)

    def has_run_now(self, trial: Trial) -> bool:
        """Whether the trial has passed on the timed problem in this very run."""
        own = {"trial": trial.id, "run": self._run_id}
        return self._connection.scalar(_TIMED_SAMPLE, own) is not None

    def add_race(self, terms: str, entrants: Sequence[int], trials: int, compared: bool) -> Race:
        row = {"terms": terms, "entrants": entrants, "trials": trials, "compared": compared}
        row |= {"search_id": self._search_id, "finished": False}
        return Race(
            _insert(self._connection, schema.races, row), terms, entrants, trials, compared, False
        )

    def save_race(self, race: Race) -> None:
        changing = {"entrants": race.entrants, "trials": race.trials, "finished": race.finished}
        self._set(schema.races, race.id, **changing)

    def set_verdict(self, verdict: Verdict) -> None:
        if verdict != self.verdict:
            self.verdict = verdict
            self._set(schema.searches, self._search_id, verdict=records.verdict_json(verdict))

    def end(self, ending: str, phases: Mapping[str, float]) -> None:
        """A run that ends in an orderly way blames nothing that was running."""
        self._connection.rollback()
        running = sa.update(schema.trials).where(self._own, _trials.running)
        self._connection.execute(running.values(running=False))
        self._set(schema.runs, self._run_id, ended_at=time.time(), ending=ending, phases=phases)
        self.commit()

    def _set(self, table: sa.Table, id: int, **columns: Any) -> None:
        self._connection.execute(table.update().where(table.c.id == id).values(columns))


def _unused(fingerprint: str, others: Sequence[records.Search]) -> str:
    """Searches that differ only in a file that the study does not name still need a key each."""
    taken = any(search.fingerprint == fingerprint for search in others)
    return digest([fingerprint, len(others)]) if taken else fingerprint


def _insert(connection: sa.Connection, into: sa.Table | sa.Insert, row: Mapping[str, Any]) -> int:
    statement = into.insert() if isinstance(into, sa.Table) else into
    return connection.execute(statement, dict(row)).lastrowid
