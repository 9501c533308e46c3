"""Writes the tuning of one key as a search, in one transaction."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
import torch
import triton

from autotune.api.session import system_facts
from autotune.api.triton.outcome import Measured, Tuning
from autotune.api.triton.stored import Subject
from autotune.model import Config, Sample, Status, Trial
from autotune.store import database, records, schema
from autotune.targets.triton.configs import parameters_of
from autotune.tuning.confirm.statistics import summarize


def store(path: Path, subject: Subject, tuning: Tuning) -> None:
    with database.writing(path, shared=True) as engine, engine.begin() as connection:

        def insert(table: sa.Table, row: Mapping[str, Any]) -> int:
            return connection.execute(table.insert(), dict(row)).lastrowid

        search_id = insert(schema.searches, _search(connection, subject))
        owner = {"search_id": search_id}
        run_id = insert(schema.runs, _run(subject, tuning) | owner)
        rows = [_trial(config, own) | owner for config, own in tuning.trials.items()]
        connection.execute(schema.trials.insert(), rows)
        trials = schema.trials.c
        query = sa.select(trials.config, trials.id).where(trials.search_id == search_id)
        ids = {row.config: row.id for row in connection.execute(query)}

        race_id = None
        if entrants := [ids[finalist.config.key] for finalist in tuning.verdict.finalists]:
            race = {"terms": "", "entrants": entrants, "trials": len(ids), "compared": False}
            race_id = insert(schema.races, race | owner | {"finished": True})
        samples = [
            sample | {"trial_id": ids[config.key], "run_id": run_id}
            for config, own in tuning.trials.items()
            for sample in _samples(own, race_id)
        ]
        if samples:
            connection.execute(schema.samples.insert(), samples)
        verdict = records.verdict_json(replace(tuning.verdict, race=race_id))
        own_search = schema.searches.update().where(schema.searches.c.id == search_id)
        connection.execute(own_search.values(verdict=verdict))


def _search(connection: sa.Connection, subject: Subject) -> dict[str, Any]:
    """A key is tuned again if its winner fails on another. The earlier search is kept."""
    same = schema.searches.c.fingerprint.op("GLOB")(f"{subject.fingerprint}*")
    earlier = connection.scalar(sa.select(sa.func.count()).where(same))
    return {
        "fingerprint": subject.fingerprint + (f"-{earlier}" if earlier else ""),
        "parts": subject.parts,
        "device": asdict(subject.device),
        "problem": subject.problem,
        "label": subject.kernel,
        "study": {"triton": {"kernel": subject.kernel}},
        "parameters": parameters_of(subject.configs),
        "space": {"valid": len(subject.configs), "exact": True},
        "verdict": {},
    }


def _run(subject: Subject, tuning: Tuning) -> dict[str, Any]:
    budget = subject.trials if subject.trials < len(subject.configs) else None
    return {
        "started_at": tuning.started_at,
        "ended_at": time.time(),
        "ending": "done",
        "settings": {"strategy": tuning.strategy, "seed": 0, "confirm": True, "trials": budget},
        "system": _system(),
        "phases": tuning.phases_s,
    }


@cache
def _system() -> dict[str, Any]:
    facts = system_facts()
    facts["versions"] |= {"triton": triton.__version__, "torch": str(torch.__version__)}
    return facts


def _trial(config: Config, own: Measured) -> dict[str, Any]:
    summary = {}
    if own.screening and own.status in (Status.OK, Status.CUT_OFF):
        summary = summarize(list(map(Sample, own.screening)), screening=True)
        summary["run_s"] = summary["mean_s"]
    runs = own.checked_runs if own.status is Status.OK else 0
    columns = records.trial_columns(Trial(0, config, own.status, own.reason, summary, runs))
    progress = {"running": False, "deaths": 0, "started_at": own.started_at}
    return columns | progress | {"config": config.key, "log": own.log}


def _samples(own: Measured, race_id: int | None) -> Iterator[dict[str, Any]]:
    shared = {"worker": "", "unit": "", "warmup": False, "measurements": {}, "at": own.started_at}
    for time_s in own.screening:
        yield shared | {"stage": "search", "race_id": None, "round": None, "time_s": time_s}
    for round, time_s in enumerate(own.rounds):
        yield shared | {"stage": "confirm", "race_id": race_id, "round": round, "time_s": time_s}
