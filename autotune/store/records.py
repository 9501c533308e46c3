"""Rows as values, and values as rows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from autotune.model import Config, Device, Finalist, Sample, Status, Trial, Value, Verdict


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
class Heat:
    """One entrant's runs in one round of a race."""

    trial_id: int
    round: int
    worker: str
    samples: Sequence[Sample]


@dataclass(frozen=True)
class Reading:
    """One look of the drift watch at its known configuration."""

    trial_id: int
    unit: str
    time_s: float
    pace: float
    at: float


@dataclass(frozen=True)
class Hint:
    config: Config
    time_s: float
    cpu_s: float | None
    wrong: bool


def row_of(kind: Any, row: sa.Row[Any], **converted: Any) -> Any:
    """A dataclass from the columns that have its fields' names."""
    columns = row._mapping
    return kind(**{name: columns[name] for name in kind.__match_args__} | converted)


def config_of(key: str, order: Sequence[str] = ()) -> Config:
    """Keys are stored sorted; this puts the study's own order back."""
    values = json.loads(key)
    return Config({name: values[name] for name in order if name in values} | values)


def trial_of(row: sa.Row[Any], order: Sequence[str]) -> Trial:
    status = Status(row.status) if row.status else None
    config, checks = config_of(row.config, order), frozenset(row.checks)
    trial: Trial = row_of(Trial, row, config=config, status=status, checks=checks)
    return trial


def trial_columns(trial: Trial) -> dict[str, Any]:
    columns = vars(trial) | {"summary": dict(trial.summary), "checks": sorted(trial.checks)}
    return {name: value for name, value in columns.items() if name not in ("id", "config")}


def search_of(row: sa.Row[Any]) -> Search:
    search: Search = row_of(
        Search, row, device=Device(**row.device), verdict=verdict_of(row.verdict)
    )
    return search


def verdict_json(verdict: Verdict) -> dict[str, Any]:
    def finalist(entry: Finalist) -> dict[str, Any]:
        return vars(entry) | {"config": dict(entry.config)}

    return vars(verdict) | {
        "best": verdict.best and finalist(verdict.best),
        "tied": [dict(config) for config in verdict.tied],
        "finalists": [finalist(entry) for entry in verdict.finalists],
    }


def verdict_of(data: Mapping[str, Any]) -> Verdict:
    def tuples(values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}

    def finalist(entry: Mapping[str, Any]) -> Finalist:
        return Finalist(**tuples({**entry, "config": Config(entry["config"])}))

    converted = {
        "best": data["best"] and finalist(data["best"]),
        "tied": tuple(map(Config, data["tied"])),
        "finalists": tuple(map(finalist, data["finalists"])),
    }
    return Verdict(**tuples({**data, **converted}))
