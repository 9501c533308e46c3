"""Writes T4, the results format that auto-tuners share. recording.py reads it."""

import json
from collections.abc import Sequence
from typing import Any

from autotune.formats.dataset import Dataset, Record, Timings
from autotune.model import Status

_INVALIDITY = {
    Status.WRONG: "correctness",
    Status.BUILD_FAILED: "compile",
    Status.LAUNCH_FAILED: "runtime",
    Status.CRASHED: "runtime",
    Status.TIMEOUT: "timeout",
    Status.CUT_OFF: "timeout",
}
_UNITS = {"s": "s", "j": "J", "bytes": "B"}


def t4_text(dataset: Dataset, timings: Timings) -> str:
    objective = "time" if dataset.objective == "time_s" else dataset.objective
    results = [_result(r, timings.get(id, ()), objective) for id, r in dataset.records.items()]
    metadata = {"timeunit": "milliseconds", "device": dataset.device, "kernel": dataset.name}
    lines = ",\n".join(map(json.dumps, results))
    head = f'"schema_version": "1.0.0", "metadata": {json.dumps(metadata)}'
    return f'{{{head}, "results": [\n{lines}\n]}}\n'


def _result(record: Record, times_s: Sequence[float], objective: str) -> dict[str, Any]:
    passed = record.status is Status.OK
    within_limits = "correct" if record.objective is not None else "constraints"
    measured = {
        name: (value, _UNITS.get(name.rpartition("_")[2], "") if "_" in name else "")
        for name, value in record.measurements.items()
    }
    if record.objective is not None and objective != "time":
        measured.setdefault(objective, (record.objective, ""))
    if passed:  # last, so that a metric called `time` cannot pass for the time
        measured["time"] = (measured.pop("time_s")[0] * 1e3, "ms")
    return {
        "timestamp": str(record.started),
        "configuration": dict(record.config),
        "objectives": [objective],
        "times": {"runtimes": [time_s * 1e3 for time_s in times_s] if passed else []},
        "invalidity": within_limits if passed else _INVALIDITY[record.status],
        "correctness": int(passed),
        "measurements": [
            {"name": name, "value": value, "unit": unit}
            for name, (value, unit) in sorted(measured.items(), key=lambda m: m[0] != "time")
        ],
        "status": record.status.value,
        "reason": record.reason,
    }
