"""Writes a Kernel Tuner cache, for its simulation mode. recording.py reads it."""

import json
from collections.abc import Sequence
from typing import Any

from autotune.errors import AutotuneError
from autotune.formats.dataset import Dataset, Record, Timings
from autotune.model import Status

_OWN_KEYS = {"time", "times", "timestamp", "compile_time", "verification_time", "benchmark_time"}


def cache_text(dataset: Dataset, timings: Timings) -> str:
    for name in _OWN_KEYS & dataset.parameters.keys():
        raise AutotuneError(
            f"a Kernel Tuner cache has its own `{name}`, so it cannot hold a parameter of that "
            "name; export as t4 or csv"
        )
    # Without a `problem_size`, Kernel Tuner takes the cache for whichever size it is called with.
    head = {
        "device_name": dataset.device,
        "kernel_name": dataset.name,
        "tune_params_keys": list(dataset.parameters),
        "tune_params": dataset.parameters,
        "objective": "time",
    }
    lines = {
        ",".join(str(record.config[name]) for name in dataset.parameters): _line(
            record, timings.get(id, ())
        )
        for id, record in dataset.records.items()
    }
    if len(lines) < len(dataset.records):
        raise AutotuneError(
            "two configurations would share one key in a Kernel Tuner cache, which joins their "
            "values with commas; export as t4 or csv"
        )
    body = ",\n".join(f"{json.dumps(key)}: {json.dumps(line)}" for key, line in lines.items())
    # Kernel Tuner takes any other ending for a file that was cut short, and adds braces to it.
    return f'{json.dumps(head)[:-1]}, "cache": {{\n{body}}}\n}}\n'


def _line(record: Record, times_s: Sequence[float]) -> dict[str, Any]:
    times = [time_s * 1e3 for time_s in times_s]
    if record.objective is None:
        outcome = _failure(record.status)
    else:
        outcome = {"time": record.measurements["time_s"] * 1e3, "times": times}
    # A simulation with a time limit needs all three; only the last is known for a single trial.
    spent = {"compile_time": 0, "verification_time": 0, "benchmark_time": sum(times)}
    return {
        **record.config,
        **{name: value for name, value in record.measurements.items() if name not in record.config},
        **outcome,
        **spent,
        "timestamp": str(record.started),
    }


def _failure(status: Status) -> dict[str, Any]:
    kinds = {Status.BUILD_FAILED: "CompilationFailedConfig", Status.OK: "InvalidConfig"}
    kind = kinds.get(status, "RuntimeFailedConfig")
    # Kernel Tuner has no word for a wrong answer. It goes by `time`, and a replay by `__error__`.
    return {"time": kind, "__error__": "CorrectnessFailed" if status is Status.WRONG else kind}
