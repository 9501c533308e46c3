"""Writes a call of `tune_kernel` out as a study, so that it gets every check that a study gets."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from autotune.api.calls.files import Files
from autotune.api.calls.keywords import formulas, named
from autotune.api.calls.values import plain, table_of
from autotune.api.calls.written import Written
from autotune.api.kernel.arguments import Call
from autotune.api.kernel.buffers import buffer_tables, roles_of
from autotune.api.kernel.constants import with_constants
from autotune.api.kernel.errors import in_own_words
from autotune.api.kernel.files import EXPECTED, fill_of, write_arrays
from autotune.api.kernel.flat import can_be_flat
from autotune.api.kernel.keywords import Keywords, sort_keywords
from autotune.api.kernel.language import Language, kernels_in, language_of, only_kernel
from autotune.api.kernel.launches import Launcher, Plan
from autotune.api.kernel.reference import expected_of
from autotune.api.kernel.sources import Sources, example
from autotune.errors import StudyError
from autotune.model import Value
from autotune.store.faults import KERNEL_LABEL
from autotune.targets.registry import read_spec
from autotune.targets.saving import saving_in


@contextmanager
def written_out(given: Mapping[str, Any]) -> Iterator[Written]:
    """`given` holds the call's arguments by name. Errors in the block are put in its words."""
    data: dict[str, Any] = {}
    with in_own_words(given, data), tempfile.TemporaryDirectory(prefix="autotune-") as work:
        yield _write(given, Path(work), data)


def _write(given: Mapping[str, Any], folder: Path, data: dict[str, Any]) -> Written:
    """`data` gets the tables, even if one of them is wrong."""
    timed = Call.read(given["args"], given["defines"], given["keys"].get("problem"))
    timed, constants = with_constants(timed, given["keys"].get("constants"))
    parameters, baseline = plain(given["parameters"]), plain(given["baseline"])
    sources = Sources(given["source"], given["join"], partial(example, timed, parameters, baseline))
    whole = [*sources.texts, *sources.with_headers()]
    language, files = language_of(given["language"], whole, _keywords(given)), Files()
    keys = sort_keywords(given["keys"], language, given.keys() - {"keys"})
    target = sources.keys(language.suffix, files)
    target |= _launches(given, keys, timed, language, sources, files)
    may_be_flat = language.key == "opencl" and not sources.is_generated
    timed = replace(timed, is_flat=may_be_flat and can_be_flat(given, timed, target, whole))
    checks = [given["checks"]] if isinstance(given["checks"], Mapping) else given["checks"] or ()
    calls = [timed, *(timed.varied(number, check) for number, check in enumerate(checks, 1))]

    reference, buffers = given["reference"], table_of(given["buffers"], "buffers")
    others = buffers.keys() - timed.arrays.keys()
    expected = expected_of(calls, reference, others, any_form=given["compare"] is not None)
    roles = roles_of(
        timed, reference, expected[0] or (), table_of(given["roles"], "roles"), buffers
    )
    target |= {
        "options": plain(given["options"] or ()),
        "defines": {name: name for name in timed.defines},
        "reference": "baseline" if expected[0] is None else EXPECTED,
        "buffers": buffer_tables(timed, roles, buffers, files),
    }
    if given["compare"] is not None:
        target["compare"] = files.function(given["compare"], "compare")
    target |= _set(
        rtol=given["rtol"], atol=given["atol"], **{**keys.target, "constants": constants or None}
    )

    rules = named(given["constraints"], "rule")
    data |= {
        **keys.study,
        "parameters": parameters,
        "constraints": {name: rule for name, rule in rules.items() if not callable(rule)},
        "problem": timed.problem,
        "checks": [_differences(call.problem, timed.problem) for call in calls[1:]],
        language.key: target,
        **_set(baseline=baseline, metrics=formulas(given["metrics"], "metrics")),
    }
    spec = read_spec(data)
    filled = [name for name, b in target["buffers"].items() if b.get("fill") == fill_of(name)]
    with saving_in(folder):
        files.write(folder)
        for call, results in zip(calls, expected, strict=True):
            write_arrays(folder, call, filled, results)
    functions = {name: rule for name, rule in rules.items() if callable(rule)}
    return Written(KERNEL_LABEL, folder, data, spec, functions, keys.run)


def _keywords(given: Mapping[str, Any]) -> set[str]:
    """The keywords that are not in the signature, and the keys of the launches."""
    launches = given["launches"] if isinstance(given["launches"], list | tuple) else ()
    return {key for one in (given["keys"], *launches) if isinstance(one, Mapping) for key in one}


def _launches(
    given: Mapping[str, Any],
    keys: Keywords,
    call: Call,
    language: Language,
    sources: Sources,
    files: Files,
) -> dict[str, Any]:
    if given["launches"] is not None and given["keys"].get("plan") is not None:
        raise StudyError("`plan` is another name for `launches`; give only one")
    launches = given["launches"] if given["launches"] is not None else given["keys"].get("plan")
    own = {name: given[name] for name in ("kernel", "global_size", "local_size")}
    defaults = _set(**own, **keys.launch)
    if launches is None and not defaults.keys() & {"global_size", "global", "grid", "problem_size"}:
        if language.key == "cuda":
            raise StudyError("give `grid` and `block`, or `problem_size`, or `launches`")
        raise StudyError("give the number of work-items, or give `launches`", "global_size")
    if callable(launches) or isinstance(launches, str):
        if len(kernels := kernels_in(language, sources.texts)) == 1:
            defaults.setdefault("kernel", *kernels)
        plan = Plan(launches, Launcher(defaults, call.entries)) if callable(launches) else launches
        return {"plan": files.function(plan, "launches")}
    launches = [launches or {}] if isinstance(launches, Mapping | None) else launches
    if not isinstance(launches, list | tuple) or not launches:
        raise StudyError("give a list with a dict for each launch, or a function", "launches")
    if not defaults.get("kernel") and any(
        isinstance(one, Mapping) and "kernel" not in one for one in launches
    ):
        defaults["kernel"] = only_kernel(language, sources.texts, sources.failure)
    return {"launches": list(map(Launcher(defaults, call.entries).table, launches))}


def _set(**values: object) -> dict[str, Any]:
    return {name: plain(value) for name, value in values.items() if value is not None}


def _differences(values: Mapping[str, Value], base: Mapping[str, Value]) -> dict[str, Value]:
    return {name: value for name, value in values.items() if value != base[name]}
