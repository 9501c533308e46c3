"""What the database knows of a kernel. A process that tunes nothing imports only this much."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autotune.api.lookup import APPLICATION_ID, FORMAT
from autotune.api.triton.outcome import Measured
from autotune.model import Config, Device, Status, Value
from autotune.store.uri import database_uri

BUSY_TIMEOUT_S = 30
NEIGHBOURS = 16
_VERDICT = """
    SELECT id, verdict FROM searches WHERE fingerprint GLOB ? AND parts = ? ORDER BY id DESC
"""
# If nothing passed on a key, its data or its reference may have been at fault.
_FAULTS = """
    SELECT config, status, reason, problem, search_id
    FROM searches JOIN trials ON search_id = searches.id
    WHERE parts = ? AND json_extract(verdict, '$.best') IS NOT NULL
    AND status IN ('wrong', 'crashed') ORDER BY trials.id DESC
"""
_NEIGHBOURS = "SELECT id, problem FROM searches WHERE parts = ? ORDER BY id DESC LIMIT ?"
_TIMES = """
    SELECT config, json_extract(summary, '$.time_s') FROM trials
    WHERE search_id = ? AND status = 'ok'
"""


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Subject:
    """One key of one kernel on one device: what a stored search is about."""

    kernel: str
    device: Device
    parts: Mapping[str, str]
    """Digests of what all the kernel's keys share. A fault counts wherever these are the same."""
    problem: Mapping[str, Value]
    configs: Sequence[Config]
    trials: int

    @property
    def fingerprint(self) -> str:
        keys = sorted(config.key for config in self.configs)
        return digest([self.parts, self.problem, keys, min(self.trials, len(keys))])


@dataclass(frozen=True)
class Neighbour:
    """Another key of the same kernel."""

    problem: Mapping[str, Value]
    times: Mapping[Config, float]


@dataclass(frozen=True)
class Stored:
    best: Config | None = None
    warnings: Sequence[str] = ()
    """What must be said again whenever the result is used."""
    faults: Mapping[Config, Measured] = field(default_factory=dict)
    times: Mapping[Config, float] = field(default_factory=dict)


def read_stored(path: Path, subject: Subject) -> Stored:
    parts, known = json.dumps(subject.parts), {config.key: config for config in subject.configs}
    rows = _query(path, _FAULTS, parts)
    first_failed_in = {key: id for key, *_, id in rows}
    faults = {
        known[key]: Measured(Status(status), f"in the run for {Config(json.loads(at))}: {why}")
        for key, status, why, at, _ in rows
        if key in known
    }
    for id, text in _query(path, _VERDICT, f"{subject.fingerprint}*", parts)[:1]:
        verdict = json.loads(text)
        best = verdict["best"] and known.get(Config(verdict["best"]["config"]).key)
        # One that won after it had failed on another key had no rival that passed on this one.
        if best and first_failed_in.get(best.key, 0) < id:
            times = {known[key]: time_s for key, time_s in _query(path, _TIMES, id)}
            for finalist in verdict["finalists"]:
                times[known[Config(finalist["config"]).key]] = finalist["time_s"]
            warnings = verdict["warnings"] if verdict["kind"] == "unconfirmed" else ()
            return Stored(best, warnings, faults, times)
    return Stored(faults=faults)


def read_neighbours(path: Path, subject: Subject) -> list[Neighbour]:
    known = {config.key: config for config in subject.configs}
    found = [
        Neighbour(json.loads(at), {known[k]: s for k, s in _query(path, _TIMES, id) if k in known})
        for id, at in _query(path, _NEIGHBOURS, json.dumps(subject.parts), NEIGHBOURS)
    ]
    return [one for one in found if one.times and _kinds(one.problem) == _kinds(subject.problem)]


def _kinds(problem: Mapping[str, Value]) -> dict[str, type]:
    """A key's value may be None in one call and a number in the next, which are not near at all."""
    return {name: type(value) for name, value in problem.items()}


def _query(path: Path, sql: str, *values: object) -> list[Any]:
    """A database that cannot be read counts as empty. Writing to it then says what is wrong."""
    try:
        uri = database_uri(path, "rw" if Path(f"{path}-journal").exists() else "ro")
        with closing(sqlite3.connect(uri, BUSY_TIMEOUT_S, uri=True)) as connection:
            marks = "SELECT * FROM pragma_application_id, pragma_user_version"
            application, format = connection.execute(marks).fetchone()
            is_known = application == APPLICATION_ID and format <= FORMAT
            return connection.execute(sql, values).fetchall() if is_known else []
    except (sqlite3.Error, OSError):
        return []
