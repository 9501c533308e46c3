"""Reduces what autotune returns to what is the same on every machine and in every run."""

import csv
import io
import json
import re

from tests.promises.containment import growing

WINNER_FORMATS = ("cmdline", "env", "header", "json", "boinc")
# Of these, only the type is promised: they are measured, worded for people, or a count of runs.
VARYING = {
    *("wall_s", "cpu_s", "cold_s", "peak_memory_bytes", "context_switches", "started_at"),
    *("timestamp", "device", "reason", "log", "rounds", "interval_s", "speedup_interval"),
    *("benchmark_time", "run_s"),
}
TIMES = {"time_s", "min_s", "mean_s", "p95_s", "max_s", "speedup"}
# Only some machines have this counter.
OPTIONAL = {"energy_j"}


def kind(value):
    if isinstance(value, dict):
        return {key: kind(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [kind(inner) for inner in value]
    if isinstance(value, bool | str | None):
        return f"<{type(value).__name__}>"
    return "<number>" if isinstance(value, int | float) else f"<{type(value).__name__}>"


def steady(value, varying=VARYING):
    """A program that prints its time keeps its figures; for a kernel, add `TIMES` to `varying`."""
    if isinstance(value, list):
        return [steady(inner, varying) for inner in value]
    if not isinstance(value, dict):
        return round(value, 9) if isinstance(value, float) else value
    reduced = {}
    for key, inner in value.items():
        if key in ("warnings", "phases_s", "times", "runtimes") and _is_flat(inner):
            reduced[key] = f"<{type(inner).__name__}>"
        elif key not in OPTIONAL:
            reduced[key] = kind(inner) if key in varying else steady(inner, varying)
    return reduced


def _is_flat(value):
    inner = value.values() if isinstance(value, dict) else value
    return all(isinstance(item, str | int | float) for item in inner)


def by_config(trials, varying=VARYING):
    """The order of a search is the strategy's own affair."""
    keyed = {json.dumps(trial["config"], sort_keys=True): trial for trial in trials}
    return {"count": len(trials)} | steady(dict(sorted(keyed.items())), varying)


def outline(verdict):
    return {
        "verdict": verdict["verdict"],
        "config": verdict["best"] and verdict["best"]["config"],
        "problem": verdict["problem"],
        "trials": sum(verdict["counts"].values()),
    }


def exported(text, format):
    if format == "header":
        return re.sub(r"(?<=Tuned by autotune on ).*(?=\. \*/)", "<device>", text)
    if format == "csv":
        rows = list(csv.DictReader(io.StringIO(text)))
        return steady({f"{row['x']},{row['y']}": row | {"trial": "<place>"} for row in rows})
    if format == "t4":
        data = json.loads(text)
        for result in data["results"]:
            result["measurements"] = {entry["name"]: entry for entry in result["measurements"]}
        results = {json.dumps(result["configuration"]): result for result in data["results"]}
        return steady(data | {"results": results})
    return steady(json.loads(text)) if format in ("json", "kernel-tuner") else text


def columns(frame):
    """Each column's kind of number; pandas has changed how it holds text."""
    kinds = {name: dtype.kind for name, dtype in frame.dtypes.items() if name not in OPTIONAL}
    return {name: letter if letter in "biufM" else "other" for name, letter in kinds.items()}


def is_page(path):
    text = path.read_text(encoding="utf-8").lower()
    return text.startswith("<!doctype html") and "</html>" in text


def study_keys(schema):
    """Every key that a study file may have, by its dotted name."""

    def walk(node, path):
        if isinstance(node, list):
            for inner in node:
                yield from walk(inner, path)
        if not isinstance(node, dict):
            return
        if "$ref" in node:
            yield from walk(schema["$defs"][node["$ref"].rpartition("/")[2]], path)
        for name, inner in node.get("properties", {}).items():
            yield ".".join([*path, name])
            yield from walk(inner, [*path, name])
        for key in ("anyOf", "oneOf", "allOf", "items"):
            yield from walk(node.get(key), path)
        yield from walk(node.get("additionalProperties"), [*path, "*"])

    return growing(set(walk(schema, [])))
