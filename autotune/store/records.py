"""Rows as values, and values as rows."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from autotune.model import Config, Device, Sample, Status, Trial, Value, Verdict
from autotune.study.tracked import TrackedFile


@dataclass(frozen=True)
class Search:
    """The trials of one fingerprint, and the study as it stood when they were last added to."""

    id: int
    fingerprint: str
    parts: Mapping[str, str]
    device: Device
    problem: Mapping[str, Value]
    label: str
    study: Mapping[str, Any]
    parameters: Mapping[str, Sequence[Value]]
    space: Mapping[str, Any]
    verdict: Verdict


@dataclass(frozen=True)
class Run:
    id: int
    started_at: float
    ended_at: float | None
    ending: str | None
    """`done`, `interrupted` or an error's text; None while it runs, or if it was killed."""
    settings: Mapping[str, Any]
    system: Mapping[str, Any]
    phases: Mapping[str, float]


@dataclass(frozen=True)
class Race:
    id: int
    terms: str
    entrants: Sequence[int]
    trials: int
    """How many trials the entrants were chosen from."""
    compared: bool
    finished: bool


@dataclass(frozen=True)
class RoundResult:
    """One entrant's runs in one round of a race."""

    trial_id: int
    round: int
    worker: str
    samples: Sequence[Sample]


@dataclass(frozen=True)
class StoredRun:
    """A sample, with where it was measured and what for."""

    sample: Sample
    stage: str
    worker: str
    unit: str


@dataclass(frozen=True)
class Reading:
    """One timing of the control configuration, by which drift is measured."""

    trial_id: int
    unit: str
    time_s: float
    slowdown: float
    at: float


@dataclass(frozen=True)
class Hint:
    config: Config
    time_s: float
    cpu_s: float | None
    wrong: bool


_VERDICT = TypeAdapter(Verdict)
_COLUMNS = {"slowdown": "pace", "remeasured": "quiet"}
"""The fields that are stored in a column of another name."""


def row_of(kind: Any, row: sa.Row[Any], **converted: Any) -> Any:
    """Makes a dataclass from the columns of its fields."""
    columns = row._mapping
    stored = {name: columns[_COLUMNS.get(name, name)] for name in kind.__match_args__}
    return kind(**stored | converted)


def columns_of(record: object) -> dict[str, Any]:
    return {_COLUMNS.get(name, name): value for name, value in vars(record).items()}


def config_of(key: str, order: Sequence[str] = ()) -> Config:
    """A key has its parameters sorted by name. This restores the study's own order."""
    values = json.loads(key)
    return Config({name: values[name] for name in order if name in values} | values)


def trial_of(row: sa.Row[Any], order: Sequence[str]) -> Trial:
    status = Status(row.status) if row.status else None
    config, checks = config_of(row.config, order), frozenset(row.checks)
    trial: Trial = row_of(Trial, row, config=config, status=status, checks=checks)
    return trial


def trial_columns(trial: Trial) -> dict[str, Any]:
    columns = columns_of(trial) | {"summary": dict(trial.summary), "checks": sorted(trial.checks)}
    return {name: value for name, value in columns.items() if name not in ("id", "config")}


def file_of(row: sa.Row[Any]) -> TrackedFile:
    paths = {"path": os.fsdecode(row.path), "folder": os.fsdecode(row.folder)}
    file: TrackedFile = row_of(TrackedFile, row, **paths)
    return file


def file_columns(file: TrackedFile) -> dict[str, Any]:
    """Paths are stored as bytes, because a file's name need not be valid text."""
    return columns_of(file) | {"path": os.fsencode(file.path), "folder": os.fsencode(file.folder)}


def search_of(row: sa.Row[Any]) -> Search:
    verdict = _VERDICT.validate_python(row.verdict)
    search: Search = row_of(Search, row, device=Device(**row.device), verdict=verdict)
    return search


def verdict_json(verdict: Verdict) -> Any:
    return _VERDICT.dump_python(verdict)
