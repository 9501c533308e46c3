"""The table of trials, packed by column for table.js, which shows one page of it at a time."""

from collections.abc import Sequence
from typing import Any

from autotune.formats.dataset import Dataset
from autotune.model import spell
from autotune.report.analysis.grid import axis_of
from autotune.report.analysis.rejections import label_of

MAX_REASON = 400


def table_of(dataset: Dataset, measurements: Sequence[str]) -> list[dict[str, Any]]:
    """A column holds `numbers`, or `codes` into its `labels`, which are in their sorted order."""
    records = list(dataset.records.values())

    def measured(name: str) -> dict[str, Any]:
        values = (record.measurements.get(name) for record in records)
        numbers = [None if value is None else float(f"{value:.6g}") for value in values]
        return {
            "name": name,
            "kind": "time" if name.endswith("_s") else "number",
            "numbers": numbers,
        }

    columns = [
        {"name": "#", "kind": "number", "numbers": [record.number for record in records]},
        _coded("status", "status", [label_of(record) for record in records]),
        measured("time_s") | {"name": "time"},
        *map(measured, measurements),
    ]
    if dataset.objective not in ("time_s", *measurements):
        numbers = [record.objective and float(f"{record.objective:.6g}") for record in records]
        columns.insert(2, {"name": dataset.objective, "kind": "number", "numbers": numbers})
    for name, values in dataset.parameters.items():
        axis = axis_of(name, values, records)
        if len(axis.values) > 1 or len(records) == 1:
            labels, codes = list(map(spell, axis.values)), axis.codes.tolist()
            columns.append({"name": name, "kind": "parameter", "labels": labels, "codes": codes})
    devices = [record.device for record in records]
    if len(set(devices)) > 1:
        columns.append(_coded("device", "text", devices))
    reasons = [(record.reason or "")[:MAX_REASON] for record in records]
    return [*columns, _coded("reason", "reason", reasons)] if any(reasons) else columns


def _coded(name: str, kind: str, texts: Sequence[str]) -> dict[str, Any]:
    labels = sorted(set(texts) - {""})
    index = {label: code for code, label in enumerate(labels)}
    return {
        "name": name,
        "kind": kind,
        "labels": labels,
        "codes": [index.get(t, -1) for t in texts],
    }
