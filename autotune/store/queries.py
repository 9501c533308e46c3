"""Reads a database."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from autotune.model import Config, Sample, Status, Trial, Value
from autotune.store import records, schema
from autotune.store.faults import NOT_ASIDE, Fault, bases, duplicates, known_faults
from autotune.store.records import Hint, Race, Reading, RoundResult, Run, Search, StoredRun, row_of
from autotune.study.tracked import TrackedFile

PAGE = 1000
_trials, _samples, _runs = schema.trials.c, schema.samples.c, schema.runs.c
_BY_CONFIG = sa.select(schema.trials).where(
    _trials.search_id == sa.bindparam("search"), _trials.config == sa.bindparam("key")
)
_RECENT_RUNS = (
    sa.select(
        _samples.time_s, _samples.measurements, _samples.stage, _samples.worker, _samples.unit
    )
    .where(_samples.trial_id == sa.bindparam("trial"), _samples.stage != "check", ~_samples.warmup)
    .order_by(_samples.id.desc())
    .limit(sa.bindparam("limit"))
)


def searches(connection: sa.Connection) -> list[Search]:
    """The one that was run last comes first."""
    own = _runs.search_id == schema.searches.c.id, sa.text(NOT_ASIDE)
    last = sa.select(sa.func.max(_runs.id)).where(*own)
    query = sa.select(schema.searches).order_by(last.scalar_subquery().desc())
    return [records.search_of(row) for row in connection.execute(query)]


def hints(connection: sa.Connection) -> list[Hint]:
    rows = connection.execute(sa.select(schema.hints).order_by(schema.hints.c.id))
    return [row_of(Hint, row, config=records.config_of(row.config)) for row in rows]


def files(connection: sa.Connection, search_id: int) -> list[TrackedFile]:
    query = sa.select(schema.files).where(schema.files.c.search_id == search_id)
    return [records.file_of(row) for row in connection.execute(query.order_by(schema.files.c.id))]


class Queries:
    """What is stored of one search."""

    def __init__(self, connection: sa.Connection, search_id: int, order: Sequence[str]) -> None:
        self._connection = connection
        self._search_id = search_id
        self._order = list(order)
        self._own = _trials.search_id == search_id

    def trials(self, *conditions: sa.ColumnElement[bool]) -> Iterator[Trial]:
        """In the order tried, a page at a time, so that memory does not grow with their number."""
        last = 0
        while True:
            query = sa.select(schema.trials).where(self._own, _trials.id > last, *conditions)
            rows = self._all(query.order_by(_trials.id).limit(PAGE))
            yield from (records.trial_of(row, self._order) for row in rows)
            if len(rows) < PAGE:
                return
            last = rows[-1].id

    def finished_trials(self) -> Iterator[Trial]:
        return (trial for trial in self.trials() if trial.status)

    def duplicates_of(self, config: Config) -> list[Config]:
        groups = (
            group for group in duplicates(self._sqlite, self._search_id) if config.key in group
        )
        return [records.config_of(key) for group in groups for key in group if key != config.key]

    def finished_values(self, statuses: Sequence[Status] = tuple(Status)) -> list[dict[str, Value]]:
        """The parameters of each trial that ended in one of these ways."""
        query = sa.select(_trials.config).where(self._own, _trials.status.in_(statuses))
        return list(json.loads(f"[{','.join(self._connection.scalars(query))}]"))

    def with_status(self, status: Status | None) -> list[Trial]:
        return list(self.trials(_trials.status == status))

    def measured_on(self, unit: str, since: float = 0.0) -> list[Trial]:
        conditions = _trials.unit == unit, _trials.started_at > since, _trials.status.is_not(None)
        return list(self.trials(*conditions))

    def since_last_pass(self) -> list[Trial]:
        """The finished trials that were started after anything last passed."""
        last = sa.select(_samples.at).join(schema.trials).where(self._own)
        at = self._connection.scalar(last.order_by(_samples.id.desc()).limit(1))
        return list(self.trials(_trials.started_at > at, _trials.status.is_not(None))) if at else []

    def by_ids(self, ids: Sequence[int]) -> list[Trial]:
        return sorted(self.trials(_trials.id.in_(ids)), key=lambda trial: ids.index(trial.id))

    def find(self, config: Config) -> Trial | None:
        row = self._connection.execute(
            _BY_CONFIG, {"search": self._search_id, "key": config.key}
        ).first()
        return records.trial_of(row, self._order) if row else None

    def counts(self) -> Counter[Status]:
        query = sa.select(_trials.status, sa.func.count()).where(self._own).group_by(_trials.status)
        found = {row[0]: row[1] for row in self._connection.execute(query)}
        return Counter({status: found[status] for status in Status if status in found})

    def logs(self) -> dict[int, str]:
        query = sa.select(_trials.id, _trials.log).where(self._own, _trials.log.is_not(None))
        return {row.id: row.log for row in self._all(query)}

    def started_at(self) -> dict[int, float]:
        query = sa.select(_trials.id, _trials.started_at).where(self._own)
        return {row.id: row.started_at for row in self._all(query)}

    def runs(self) -> list[Run]:
        query = sa.select(schema.runs).where(_runs.search_id == self._search_id)
        return [row_of(Run, row) for row in self._all(query.order_by(_runs.id))]

    def last_race(self, *, compared: bool) -> Race | None:
        races = schema.races.c
        own = sa.and_(races.search_id == self._search_id, races.compared == compared)
        rows = self._all(sa.select(schema.races).where(own).order_by(races.id.desc()).limit(1))
        return row_of(Race, rows[0]) if rows else None

    def round_results(self, race_id: int) -> list[RoundResult]:
        query = sa.select(schema.samples).where(_samples.race_id == race_id).order_by(_samples.id)
        grouped = groupby(self._all(query), lambda row: (row.trial_id, row.round, row.worker))
        return [RoundResult(*key, [row_of(Sample, row) for row in rows]) for key, rows in grouped]

    def samples(self) -> list[dict[str, Any]]:
        """Every raw sample, with the columns of its table."""
        query = sa.select(schema.samples).join(schema.trials).where(self._own).order_by(_samples.id)
        return [dict(row._mapping) for row in self._all(query)]

    def recent_runs(self, trial_id: int, limit: int) -> list[StoredRun]:
        """A trial's latest timings of the timed problem, oldest first."""
        rows = self._connection.execute(_RECENT_RUNS, {"trial": trial_id, "limit": limit}).all()
        return [StoredRun(Sample(row[0], row[1]), *row[2:]) for row in reversed(rows)]

    def screening_runs(self, trial_ids: Sequence[int]) -> dict[int, int]:
        """How many timings each of these trials was screened with."""
        own = _samples.trial_id.in_(trial_ids), _samples.stage == "search", ~_samples.warmup
        query = sa.select(_samples.trial_id, sa.func.count()).where(*own)
        return {
            row[0]: row[1] for row in self._connection.execute(query.group_by(_samples.trial_id))
        }

    def first_sample(self, trial_id: int) -> Sample | None:
        query = sa.select(schema.samples).where(_samples.trial_id == trial_id)
        rows = self._all(query.order_by(_samples.id).limit(1))
        return row_of(Sample, rows[0]) if rows else None

    def search_warmups(self) -> list[tuple[Trial, Sample]]:
        """Each trial that has a warm-up from the search, with the first of them."""
        own = self._own, _samples.stage == "search", _samples.warmup
        query = sa.select(schema.samples).join(schema.trials).where(*own)
        rows = self._all(query.order_by(_samples.id.desc()))
        warmups = {row.trial_id: row_of(Sample, row) for row in rows}
        return [(trial, warmups[trial.id]) for trial in self.trials() if trial.id in warmups]

    def readings(self) -> list[Reading]:
        return [row_of(Reading, row) for row in self._of_runs(schema.readings)]

    def telemetry(self) -> list[tuple[float, dict[str, float]]]:
        """When each set of sensor values was stored, and the values."""
        return [(row.at, row.sensors) for row in self._of_runs(schema.telemetry)]

    def expected(self) -> dict[str, bytes]:
        query = sa.select(schema.expected).where(schema.expected.c.search_id == self._search_id)
        return {row.input: row.content for row in self._all(query)}

    def files(self) -> list[TrackedFile]:
        return files(self._connection, self._search_id)

    def faults(self, *, own: bool = True) -> dict[str, Fault]:
        """By a configuration's key, why it must not be handed out."""
        return known_faults(self._sqlite, self._search_id, own=own)

    def configs_of_other_problems(self) -> list[Config]:
        """What has been tried in the searches whose faults count for this one."""
        known = bases(self._sqlite)
        own = known.pop(self._search_id)
        alike = [id for id, basis in known.items() if own.is_like(basis)]
        query = sa.select(_trials.config).where(_trials.search_id.in_(alike)).order_by(_trials.id)
        keys = dict.fromkeys(self._connection.scalars(query))
        return [records.config_of(key, self._order) for key in keys]

    @property
    def _sqlite(self) -> sqlite3.Connection:
        connection = self._connection.connection.driver_connection
        assert isinstance(connection, sqlite3.Connection)
        return connection

    def _of_runs(self, table: sa.Table) -> Sequence[sa.Row[Any]]:
        query = sa.select(table).join(schema.runs).where(_runs.search_id == self._search_id)
        return self._all(query.order_by(table.c.id))

    def _all(self, query: sa.Select[Any]) -> Sequence[sa.Row[Any]]:
        return self._connection.execute(query).all()


class JudgedQueries(Queries):
    """For readers: a trial that passed here, but has a fault on another problem, shows that."""

    def __init__(
        self,
        connection: sa.Connection,
        search_id: int,
        order: Sequence[str],
        faults: dict[str, Fault] | None = None,
    ) -> None:
        """A reader of many problems passes the `faults`, so that they are looked up only once."""
        super().__init__(connection, search_id, order)
        self._faults = self.faults(own=False) if faults is None else faults

    def trials(self, *conditions: sa.ColumnElement[bool]) -> Iterator[Trial]:
        for trial in super().trials(*conditions):
            fault = trial.status is Status.OK and self._faults.get(trial.config.key)
            yield replace(trial, status=fault.status, reason=fault.reason) if fault else trial

    def counts(self) -> Counter[Status]:
        counts = super().counts()
        query = sa.select(_trials.config).where(self._own, _trials.status == Status.OK)
        for key in self._connection.scalars(query) if self._faults else ():
            if key in self._faults:
                counts.update({Status.OK: -1, self._faults[key].status: 1})
        return +counts
