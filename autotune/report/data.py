"""A search's trials and samples, read from the database for tables, exports and charts."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from autotune.formats.dataset import Dataset, Record, Timings
from autotune.model import Status, Trial, Value
from autotune.report.findings import Findings
from autotune.store.queries import Queries
from autotune.tuning.leaderboard import corrected_for, observe


def read_dataset(findings: Findings, stored: Queries) -> Dataset:
    started = stored.started_at()
    records = {
        trial.id: _record(findings, trial, number, started[trial.id])
        for number, trial in enumerate(stored.finished_trials(), 1)
    }
    values: dict[str, dict[tuple[type, Value], Value]] = defaultdict(dict)
    for name, listed in findings.search.parameters.items():
        values[name] = {(type(value), value): value for value in listed}
    for record in records.values():
        for name in record.config:
            value = record.config[name]
            values[name][type(value), value] = value
    objective = findings.goal.objective
    return Dataset(
        name=findings.target.title or Path(findings.search.label).stem,
        device=findings.search.device.name,
        parameters={name: list(known.values()) for name, known in values.items()},
        objective=objective.expression.text,
        maximize=objective.maximize,
        records=records,
    )


def without_drift(dataset: Dataset, findings: Findings) -> Dataset:
    """Corrects every measurement for the machine's drift, as each record's objective already is."""

    def corrected(record: Record) -> Record:
        if record.slowdown == 1:
            return record
        own = corrected_for(record.slowdown, record.measurements)
        return replace(
            record,
            measurements=own | findings.goal.metrics(record.config, own) if own else {},
            stopped_s=record.stopped_s and record.stopped_s / record.slowdown,
        )

    return replace(dataset, records={id: corrected(r) for id, r in dataset.records.items()})


def in_present_space(dataset: Dataset, findings: Findings) -> Dataset:
    """Without the trials from before a parameter was added to the study or removed from it."""
    names, conditions = findings.search.parameters.keys(), findings.listing.conditions
    return replace(
        dataset,
        parameters={name: dataset.parameters[name] for name in names},
        records={id: r for id, r in dataset.records.items() if conditions.fits(r.config)},
    )


def as_recording(dataset: Dataset, findings: Findings) -> Dataset:
    """A recording has every column, so an inactive parameter gets the first value of its list."""
    present, conditions = in_present_space(dataset, findings), findings.listing.conditions
    records = {
        id: replace(record, config=conditions.completed(record.config))
        for id, record in present.records.items()
    }
    return replace(present, records=records)


def read_timings(stored: Queries) -> Timings:
    """The drift monitor's runs are left out, since they follow the machine and not the trial."""
    timings = defaultdict(list)
    for sample in stored.samples():
        if not sample["warmup"] and sample["stage"] not in ("check", "watch"):
            timings[sample["trial_id"]].append(sample["time_s"])
    return timings


def sample_columns(dataset: Dataset, stored: Queries) -> dict[str, list[Any]]:
    """One row for each run of a finished trial."""
    samples = [sample for sample in stored.samples() if sample["trial_id"] in dataset.records]
    records = [dataset.records[sample["trial_id"]] for sample in samples]
    own = ("stage", "round", "warmup", "time_s")
    return dataset.around(
        {"trial": [record.number for record in records]},
        [record.config for record in records],
        {name: [sample[name] for sample in samples] for name in own},
        [{n: float(v) for n, v in sample["measurements"].items()} for sample in samples],
        {
            "worker": [sample["worker"] for sample in samples],
            "device": [sample["unit"] or dataset.device for sample in samples],
            "at": [datetime.fromtimestamp(sample["at"], UTC) for sample in samples],
        },
    )


def _record(findings: Findings, trial: Trial, number: int, started_at: float) -> Record:
    assert trial.status
    entry = findings.trial_json(trial)
    cost = observe(findings.goal, trial).cost if trial.status is Status.OK else None
    return Record(
        number=number,
        config=trial.config,
        status=trial.status,
        reason=entry["reason"],
        measurements={name: float(value) for name, value in entry["measurements"].items()},
        objective=cost and (1 / cost if findings.goal.objective.maximize else cost),
        stopped_s=trial.summary.get("time_s") if trial.status is Status.CUT_OFF else None,
        device=entry["device"],
        started_at=started_at,
        checked=entry["checked"],
        slowdown=trial.slowdown,
    )
