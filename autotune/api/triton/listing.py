"""Lists the kernels and keys in a database of Triton's results."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from autotune.api.reading import fitting
from autotune.model import FAULTS, Config, Value
from autotune.report.commands import Invocation
from autotune.report.units import measured, plural
from autotune.store import database, queries, schema


def list_kernels(path: Path, device: str | None, settings: Mapping[str, Value]) -> list[Any]:
    """The latest result for each key on each device, as JSON."""
    trials = schema.trials.c
    is_fault = trials.status.in_(FAULTS)
    with database.reading(path) as connection:
        searches = [one for one in queries.searches(connection) if "triton" in one.study]
        faults = connection.execute(
            sa.select(trials.search_id, trials.config).where(is_fault).order_by(trials.id.desc())
        ).all()
    shared = {one.id: tuple(one.parts.values()) for one in searches if one.verdict.best}
    first_failed_in = {(shared[id], key): id for id, key in faults if id in shared}
    rejected = Counter(id for id, _ in faults)
    entries: dict[tuple[str, Config], dict[str, Any]] = {}
    for search in fitting(path, searches, device, settings):
        best = search.verdict.best
        if best and first_failed_in.get((shared[search.id], best.config.key), 0) > search.id:
            best = None
        entry = {
            "device": search.device.name,
            "problem": dict(search.problem),
            "verdict": search.verdict.kind if best else "none",
            "config": best and dict(best.config),
            "time_s": best and best.time_s,
            "wrong": rejected[search.id],
        }
        entries.setdefault((search.device.name, Config(search.problem)), entry)
    oldest_first = list(entries.values())[::-1]
    return sorted(oldest_first, key=lambda one: (one["device"], one["problem"]["kernel"]))


def describe_kernels(entries: list[Any], source: Invocation) -> str:
    lines, heading = [], ""
    for entry in entries:
        key = dict(entry["problem"])
        if heading != (heading := f"{key.pop('kernel')} on {entry['device']}"):
            lines += ["", heading]
        wrong = f", {entry['wrong']:,} rejected as wrong" * bool(entry["wrong"])
        result = f"no result; the next call tunes it again{wrong}"
        if entry["config"]:
            result = (
                f"{Config(entry['config'])}  {measured(entry['time_s'])}, {entry['verdict']}{wrong}"
            )
        lines += [f"  {Config(key)}", f"      {result}"]
    first = source.of_problem(entries[0]["problem"])
    advice = f"To see one, add its kernel and key, as in: autotune status {first}"
    return "\n".join([f"{plural(len(entries), 'key')} tuned", *lines, "", advice])
