"""Sorts the keywords of a call by the table of a study that has a key of that name."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autotune.api.kernel.arguments import table_of
from autotune.api.kernel.arrays import plain
from autotune.api.kernel.language import Language, launch_keys, only_for_cuda
from autotune.errors import StudyError, suggestion
from autotune.study.schema import SearchTable

_RUN = ("until", "priors", "confirm", "scheduler")
_STUDY = ("limits", "problem", "search")


@dataclass(frozen=True)
class Keywords:
    run: Mapping[str, Any]
    study: Mapping[str, Any]
    target: Mapping[str, Any]
    launch: Mapping[str, Any]


def sort_keywords(keys: Mapping[str, Any], language: Language, own: Collection[str]) -> Keywords:
    """`own` are the names in the signature, which a misspelt keyword may have meant."""
    homes = _RUN, _STUDY, SearchTable.model_fields, language.model_fields, launch_keys(language)
    known = {name for home in homes for name in home}
    for name in keys.keys() - known:
        if name in only_for_cuda():
            raise StudyError(
                f"`{name}` is for CUDA, but the source is OpenCL, whose sizes are `global_size` "
                'and `local_size`. If it is CUDA, say language="cuda"'
            )
        nearest = suggestion(name, {*own, *known} - {"global", "local"})
        raise StudyError(f"unknown argument `{name}`; {nearest}")
    run, study, search, target, launch = (
        {name: keys[name] for name in home if keys.get(name) is not None} for home in homes
    )
    search = plain({**table_of(study.pop("search", None), "search"), **search})
    if untracked := search.get("untracked"):
        patterns = untracked if isinstance(untracked, list) else [untracked]
        search["untracked"] = [str(Path(one).expanduser().absolute()) for one in patterns]
    target.pop("plan", None)  # It is another name for `launches`.
    if isinstance(run.get("priors"), str | Path):
        run["priors"] = [run["priors"]]
    return Keywords(run, plain(study) | ({"search": search} if search else {}), target, launch)


def named(rules: object, prefix: str) -> dict[str, Any]:
    """Constraints or limits by name, from a dict, a list or a single one."""
    if isinstance(rules, Mapping):
        return dict(rules)
    listed: Any = [rules] if isinstance(rules, str) or callable(rules) else rules or ()
    return {f"{prefix}_{number}": rule for number, rule in enumerate(listed, 1)}
