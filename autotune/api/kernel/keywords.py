"""Sorts the keywords of a call by the table of a study that has a key of that name."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autotune.api.kernel.arguments import table_of
from autotune.api.kernel.arrays import plain
from autotune.api.kernel.language import Language, launch_keys, only_for_cuda
from autotune.errors import StudyError, suggestion
from autotune.study.schema import SearchTable, Spec

_RUN = ("until", "priors", "confirm", "scheduler")

_KERNEL_TUNERS = {
    "answer": "reference",
    "arguments": "args",
    "block_size_names": "block",
    "cmem_args": "constants",
    "compiler_options": "options",
    "kernel_name": "kernel",
    "kernel_source": "source",
    "lang": "language",
    "restrictions": "constraints",
    "smem_args": "shared",
    "tune_params": "parameters",
    "verbose": "progress",
    "verify": "compare",
}
"""The keywords that remain in a call that is ported from Kernel Tuner, with ours."""


@dataclass(frozen=True)
class Keywords:
    run: Mapping[str, Any]
    study: Mapping[str, Any]
    target: Mapping[str, Any]
    launch: Mapping[str, Any]


def sort_keywords(keys: Mapping[str, Any], language: Language, own: Collection[str]) -> Keywords:
    """`own` are the names in the signature, which a misspelt keyword may have meant."""
    tables = Spec.model_fields, SearchTable.model_fields, language.model_fields
    homes = _RUN, *tables, launch_keys(language)
    known = {name for home in homes for name in home}
    for name in keys.keys() - known:
        if name in _KERNEL_TUNERS:
            raise StudyError(f"unknown argument `{name}`; here it is `{_KERNEL_TUNERS[name]}`")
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
