"""Sorts the keywords of a call by the table of a study that has a key of that name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autotune.api.calls.values import plain, table_of
from autotune.errors import StudyError
from autotune.study.schema import SearchTable, Spec

_RUN = ("until", "priors", "confirm", "scheduler")
SHARED = frozenset({*_RUN, *Spec.model_fields, *SearchTable.model_fields})


def run_and_study(keys: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords that are about the run, and the tables that the other `SHARED` ones make."""
    run, study, search = (
        {name: keys[name] for name in home if keys.get(name) is not None}
        for home in (_RUN, Spec.model_fields, SearchTable.model_fields)
    )
    if study.get("problems"):  # The arguments would stay the same for all of them.
        raise StudyError("make a call for each with the same `db`, or write a study", "problems")
    search = plain({**table_of(study.pop("search", None), "search"), **search})
    if untracked := search.get("untracked"):
        patterns = untracked if isinstance(untracked, list) else [untracked]
        search["untracked"] = [str(Path(one).expanduser().absolute()) for one in patterns]
    if isinstance(run.get("priors"), str | Path):
        run["priors"] = [run["priors"]]
    study = plain(study) | ({"search": search} if search else {})
    if "limits" in study:
        study["limits"] = formulas(named(study["limits"], "limit"), "limits")
    return run, study


def formulas(given: Any, key: str) -> Any:
    """They are worked out again whenever the database is read, where no function is at hand."""
    for name, formula in table_of(given, key).items():
        if callable(formula):
            raise StudyError(
                'give an expression as text, such as "2 * n / time_s", and not a function',
                f"{key}.{name}",
            )
    return given


def named(rules: object, prefix: str) -> dict[str, Any]:
    """Constraints or limits by name, from a dict, a list or a single one."""
    if isinstance(rules, Mapping):
        return dict(rules)
    listed: Any = [rules] if isinstance(rules, str) or callable(rules) else rules or ()
    return {f"{prefix}_{number}": rule for number, rule in enumerate(listed, 1)}
