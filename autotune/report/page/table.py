"""The trials, packed by column for the page's scripts, which draw the table and the heat map."""

import base64
import gzip
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from autotune.formats.dataset import Dataset, Record
from autotune.model import Value, spell
from autotune.report.analysis.grid import axis_of
from autotune.report.analysis.outcomes import NOT_REJECTED, label_of
from autotune.report.analysis.rejections import Cause
from autotune.report.units import printable, rounded
from autotune.study.goal import DURATIONS

MAX_REASON = 400

Column = dict[str, Any]
"""It holds `numbers`, or else `codes` into its `labels`, which are in their sorted order."""


def trials_data(
    dataset: Dataset,
    measurements: Sequence[str],
    confirmed_s: Mapping[int, float],
    marks: Mapping[str, Iterable[int]],
    causes: Sequence[Cause],
    constants: Mapping[str, Value],
) -> dict[str, Any]:
    """`confirmed_s` and `marks` name trials by their places among the records, as causes do."""
    records = list(dataset.records.values())
    rows = range(len(records))

    def measured(name: str) -> Column:
        return _numeric(name, (record.measurements.get(name) for record in records))

    columns = [
        {"name": "#", "kind": "number", "numbers": [record.number for record in records]},
        _coded("status", "status", [label_of(record) for record in records]),
        measured("time_s") | {"name": "time", "title": "search time"},
    ]
    if confirmed_s:
        times = _numeric("time_s", map(confirmed_s.get, rows))
        columns.append(times | {"name": "confirmed", "title": "confirmed time"})
    if dataset.objective not in ("time_s", *measurements):
        columns.append(_numeric(dataset.objective, (record.objective for record in records)))
    columns += map(measured, measurements)
    if any(record.slowdown != 1 for record in records):
        columns.append(_numeric("slowdown", (record.slowdown for record in records)))
    columns += [_parameter(name, values, records) for name, values in dataset.parameters.items()]
    columns.append(_coded("device", "text", [record.device for record in records]))
    columns.append(_coded("reason", "reason", list(map(reason_of, records))))
    numbers = {row: str(number) for number, one in enumerate(causes, 1) for row in one.rows}
    columns.append(_coded("#cause", "hidden", [numbers.get(row, "") for row in rows]))
    return {
        "columns": columns,
        "constants": {name: [spell(value), _typed(value)] for name, value in constants.items()},
        "marks": {name: list(own) for name, own in marks.items()},
        "notRejected": NOT_REJECTED,
    }


def reason_of(record: Record) -> str:
    """Every section shows this same text, so that any of them can be pasted into the filter."""
    reason = printable(record.reason or "")
    return reason if len(reason) <= MAX_REASON else f"{reason[:MAX_REASON]}…"


def packed(data: Mapping[str, Any]) -> str:
    """Compression keeps 100,000 trials of many parameters to a few megabytes."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _numeric(name: str, values: Iterable[float | None]) -> Column:
    is_time = name in DURATIONS
    numbers = [
        rounded(value, is_time) if value is not None and math.isfinite(value) else None
        for value in values
    ]
    return {"name": name, "kind": "time" if is_time else "number", "numbers": numbers}


def _parameter(name: str, listed: Sequence[Value], records: Sequence[Record]) -> Column:
    axis = axis_of(name, listed, records)
    return {
        "name": name,
        "kind": "parameter",
        "labels": [printable(spell(value)) for value in axis.values],
        "values": list(map(_typed, axis.values)),
        "codes": axis.codes.tolist(),
    }


def _typed(value: Value) -> Value:
    return spell(value) if isinstance(value, float) and not math.isfinite(value) else value


def _coded(name: str, kind: str, texts: Sequence[str]) -> Column:
    labels = sorted(set(texts) - {""})
    index = {label: code for code, label in enumerate(labels)}
    codes = [index.get(text, -1) for text in texts]
    return {"name": name, "kind": kind, "labels": labels, "codes": codes}
