"""Sorts the keywords of a call by the table of a study that has a key of that name."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from autotune.api.calls.keywords import SHARED, run_and_study
from autotune.api.kernel.language import Language, launch_keys, only_for_cuda
from autotune.errors import StudyError, suggestion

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
    homes = language.model_fields, launch_keys(language)
    known = SHARED.union(*homes)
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
    target, launch = (
        {name: keys[name] for name in home if keys.get(name) is not None} for home in homes
    )
    target.pop("plan", None)  # It is another name for `launches`.
    return Keywords(*run_and_study(keys), target, launch)
