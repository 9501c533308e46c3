"""Finds the configuration that `verify` is to run: a stored winner, or one in an exported file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, StrictBool, StrictFloat, StrictInt, StrictStr, ValidationError

from autotune.api.reading import fitting, is_current
from autotune.errors import AutotuneError
from autotune.model import Value
from autotune.store import database, queries
from autotune.study.case import read_settings
from autotune.study.fields import for_device
from autotune.study.load import Study
from autotune.targets.selection import fits

_Values = dict[str, StrictBool | StrictInt | StrictFloat | StrictStr]


@dataclass(frozen=True)
class Candidate:
    values: Mapping[str, Value]
    time_s: float | None = None
    device: str = ""
    problem: Mapping[str, Value] = field(default_factory=dict)
    """The problem on which the time was measured."""
    settings: Mapping[str, Value] = field(default_factory=dict)
    """The `--set` values with which to run it now."""
    confirmed: bool = True
    """False if the time is the search's, which is the fastest of a few runs."""
    also: Mapping[str, Value | Mapping[str, Value]] = field(default_factory=dict)
    """The study's own problem values where they differ, on which it must be right too."""


class _Best(BaseModel):
    time_s: float


class _Exported(BaseModel):
    config: _Values
    verdict: str = "winner"
    best: _Best | None = None
    device: str = ""
    problem: _Values = {}


def stored_winner(study: Study, device: str | None, settings: Mapping[str, Value]) -> Candidate:
    """The latest winner, also if the files have been edited since or it has failed since."""
    with database.reading(study.database) as connection:
        searches = queries.searches(connection)
    # A winner can be verified on another device or problem than its own, though not for its speed.
    on_device = [s for s in searches if device is not None and fits(s.device, device)] or searches
    try:
        latest, *earlier = fitting(study.database, on_device, None, settings)
    except AutotuneError:
        latest, *earlier = fitting(study.database, on_device, None, {})
    alike = [
        s for s in earlier if (s.device.name, s.problem) == (latest.device.name, latest.problem)
    ]
    # If an edit has been undone, an earlier search is the one that `export` uses.
    current = (s for s in (latest, *alike) if s.verdict.best and is_current(study, s))
    for search in (*islice(current, 1), latest, *alike):
        if best := search.verdict.best:
            # A problem that was given with --set holds, unless the study's own has been edited.
            edited = study.data.get("problem") != search.study.get("problem")
            kept = {} if edited else dict(search.problem)
            confirmed = search.verdict.kind != "unconfirmed"
            name = search.device.name
            return Candidate(
                best.config, best.time_s, name, search.problem, kept | dict(settings), confirmed
            )
    raise AutotuneError(f"{study.database} holds no winner to verify; `autotune run` finds one")


def exported_winner(study: Study, path: Path, settings: Mapping[str, Value]) -> Candidate:
    """Reads what `export --format json` wrote, or else a bare object of parameter values."""
    advice = "write one with `autotune export STUDY --format json`"
    try:
        data = json.loads(path.read_bytes())
        is_bare = isinstance(data, dict) and not isinstance(data.get("config"), dict)
        if is_bare and isinstance(data.get("best"), dict):  # This is what `run --json` prints.
            data, is_bare = {**data, "config": data["best"].get("config")}, False
        exported = _Exported.model_validate({"config": data} if is_bare else data)
    except OSError as error:
        raise AutotuneError(f"cannot read {path}: {error.strerror}") from None
    except ValidationError:
        raise AutotuneError(f"{path} holds no configuration; {advice}") from None
    except (ValueError, RecursionError) as error:
        raise AutotuneError(f"{path} is not JSON ({error}); {advice}") from None
    known = for_device(study.spec.problem, "gpu")
    given, written = read_settings(settings, known), study.spec.problem

    def differs(name: str) -> bool:
        own = written[name]
        return exported.problem[name] not in (own.values() if isinstance(own, dict) else [own])

    # The file cannot tell whether it was tuned with --set, or the study has been edited since.
    other = [name for name in exported.problem if name in known.keys() - given and differs(name)]
    return Candidate(
        exported.config,
        exported.best.time_s if exported.best else None,
        exported.device,
        exported.problem,
        {name: exported.problem[name] for name in other} | given,
        exported.verdict != "unconfirmed",
        {name: written[name] for name in other},
    )
