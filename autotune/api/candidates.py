"""Finds the configuration that `verify` is to run: a stored winner, or one in an exported file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, StrictBool, StrictFloat, StrictInt, StrictStr, ValidationError

from autotune.api.reading import fitting
from autotune.errors import AutotuneError, RunError
from autotune.model import Value
from autotune.store import database, queries
from autotune.study.case import read_settings
from autotune.study.fields import for_device
from autotune.study.load import Study, read_text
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
    for search in (latest, *earlier):
        same = (search.device.name, search.problem) == (latest.device.name, latest.problem)
        if same and (best := search.verdict.best):
            # A problem that was given with --set holds, unless the study's own has been edited.
            edited = study.data.get("problem") != search.study.get("problem")
            kept = {} if edited else dict(search.problem)
            confirmed = search.verdict.kind != "unconfirmed"
            name = search.device.name
            return Candidate(
                best.config, best.time_s, name, search.problem, kept | dict(settings), confirmed
            )
    raise RunError(f"{study.database} holds no winner to verify; `autotune run` finds one")


def exported_winner(study: Study, path: Path, settings: Mapping[str, Value]) -> Candidate:
    """Reads what `export --format json` wrote, or else a bare object of parameter values."""
    advice = "write one with `autotune export STUDY --format json`"
    try:
        data = json.loads(read_text(path))
        is_bare = isinstance(data, dict) and not isinstance(data.get("config"), dict)
        if is_bare and isinstance(data.get("best"), dict):  # This is what `run --json` prints.
            data, is_bare = {**data, "config": data["best"].get("config")}, False
        exported = _Exported.model_validate({"config": data} if is_bare else data)
    except ValidationError:
        raise AutotuneError(f"{path} holds no configuration; {advice}") from None
    except (ValueError, RecursionError) as error:
        raise AutotuneError(f"{path} is not JSON ({error}); {advice}") from None
    known = for_device(study.spec.problem, "gpu")
    kept = {name: value for name, value in exported.problem.items() if name in known}
    return Candidate(
        exported.config,
        exported.best.time_s if exported.best else None,
        exported.device,
        exported.problem,
        kept | read_settings(settings, known),
        exported.verdict != "unconfirmed",
    )
