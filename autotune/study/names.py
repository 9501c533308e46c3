"""Checks that the tables of a study agree with each other, before anything runs."""

from collections.abc import Collection

from autotune.errors import StudyError, located, suggestion
from autotune.study.schema import Spec


def check_names(spec: Spec, parameters: Collection[str], device: Collection[str] | None) -> None:
    """`device` is the `device.*` names, or None while the device is not known."""
    constants = {*spec.problem, *(device_names(spec) if device is None else device)}
    for name in set(parameters) & set(spec.problem):
        raise StudyError("is also a parameter; rename one of them", f"problem.{name}")
    for number, check in enumerate(spec.checks, 1):
        _require(check, spec.problem, "[problem] value", f"checks[{number}]")
    conditions = spec.conditions
    for name, when in conditions.items():
        with located(key=f"parameters.{name}.when"):
            when.require({*constants, *parameters})
    if spec.baseline is not None:
        _require(spec.baseline, parameters, "parameter", "baseline")
        if missing := [n for n in parameters if n not in spec.baseline and n not in conditions]:
            raise StudyError(f"give a value for {', '.join(missing)} too", "baseline")
    for name, constraint in spec.constraints.items():
        with located(key=f"constraints.{name}"):
            constraint.require({*constants, *parameters})
    _check_goal(spec, {*constants, *parameters})
    _check_target(spec, constants, parameters)


def device_names(spec: Spec) -> set[str]:
    """Every `device` and `device.*` that the study mentions."""
    return {name for name in used_names(spec) if name.split(".")[0] == "device"}


def used_names(spec: Spec) -> set[str]:
    formulas = [
        *spec.conditions.values(),
        *spec.constraints.values(),
        *spec.metrics.values(),
        *spec.limits.values(),
        *spec.search.formulas,
        *(usage.content for usage in spec.target_table.usages()),
    ]
    return {name for one in formulas for name in one.names}


def _require(names: Collection[str], known: Collection[str], what: str, key: str) -> None:
    for name in names:
        if name not in known:
            raise StudyError(f"unknown {what} `{name}`; {suggestion(name, known)}", key)


def _check_goal(spec: Spec, known: set[str]) -> None:
    known = known | spec.target_table.measurements
    for name, metric in spec.metrics.items():
        with located(key=f"metrics.{name}"):
            if name in known:
                raise StudyError("this name is taken; choose another")
            metric.require(known)
        known.add(name)
    for name, limit in spec.limits.items():
        with located(key=f"limits.{name}"):
            limit.require(known)
    with located(key="search.objective"):
        for formula in spec.search.formulas:
            formula.require(known)


def _check_target(spec: Spec, constants: set[str], parameters: Collection[str]) -> None:
    table = spec.target_table
    for key, content, tunable in table.usages():
        with located(key=f"{table.key}.{key}"):
            if not tunable and (used := content.names & set(parameters)):
                raise StudyError(
                    f"cannot depend on the parameter `{min(used)}`, because every configuration "
                    "is checked on the same data; use [problem] values"
                )
            known = {*constants, *parameters, *table.placeholders(key)}
            for name in sorted(content.names - known):
                if slip := table.slip_behind(key, name):
                    raise StudyError(slip)
            content.require(known)
    table.check_against(spec)
