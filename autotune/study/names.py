"""Checks that the tables of a study agree with each other, before anything runs."""

from collections.abc import Collection

from autotune.errors import StudyError, located, suggestion
from autotune.study.goal import measurement_names
from autotune.study.opencl import fits_in_a_define, require_buffers
from autotune.study.schema import Spec

_COMMAND_PLACEHOLDERS = {
    "program": {"flags", "device", "python"},
    "build": {"flags", "device", "python"},
    "reference": {"device", "python"},
    "expect": {"actual", "expected", "python"},
}


def check_names(spec: Spec, parameters: Collection[str], device: Collection[str] | None) -> None:
    """`device` is the `device.*` names, or None while the device is not known."""
    constants = {*spec.problem, *(device_names(spec) if device is None else device)}
    for name in set(parameters) & set(spec.problem):
        raise StudyError("is also a parameter; rename one of them", f"problem.{name}")
    for number, check in enumerate(spec.checks, 1):
        _require(check, spec.problem, "[problem] value", f"checks[{number}]")
    if spec.baseline is not None:
        _require(spec.baseline, parameters, "parameter", "baseline")
        if missing := [name for name in parameters if name not in spec.baseline]:
            raise StudyError(f"give a value for {', '.join(missing)} too", "baseline")
    for name, constraint in spec.constraints.items():
        with located(key=f"constraints.{name}"):
            constraint.require({*constants, *parameters})
    _check_goal(spec, {*constants, *parameters})
    _check_target(spec, constants, parameters)


def device_names(spec: Spec) -> set[str]:
    """Every `device` and `device.*` that the study mentions."""
    target = spec.opencl or spec.command
    parts = [
        *spec.constraints.values(),
        *spec.metrics.values(),
        *spec.limits.values(),
        spec.search.objective.expression,
        *(part for _, part, _ in (target.parts() if target else ())),
    ]
    return {name for part in parts for name in part.names if name.split(".")[0] == "device"}


def _require(names: Collection[str], known: Collection[str], what: str, key: str) -> None:
    for name in names:
        if name not in known:
            raise StudyError(f"unknown {what} `{name}`; {suggestion(name, known)}", key)


def _check_goal(spec: Spec, known: set[str]) -> None:
    known = known | measurement_names(spec)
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
        spec.search.objective.expression.require(known)


def _check_target(spec: Spec, constants: set[str], parameters: Collection[str]) -> None:
    target = spec.opencl or spec.command
    for key, part, tunable in target.parts() if target else ():
        with located(key=f"{spec.kind}.{key}"):
            if not tunable and (used := part.names & set(parameters)):
                raise StudyError(
                    f"cannot depend on the parameter `{min(used)}`, because every configuration "
                    "is checked on the same data; use [problem] values"
                )
            extra = _COMMAND_PLACEHOLDERS.get(key.split("[")[0], {"device"}) if spec.command else ()
            part.require({*constants, *parameters, *extra})
    if spec.opencl:
        for name, values in spec.parameters.items():
            for value in values:
                if isinstance(value, str) and not fits_in_a_define(value):
                    raise StudyError(
                        f"{value!r} would spill out of its #define; remove the comment, the "
                        "backslash or the open quote",
                        f"parameters.{name}",
                    )
        for number, launch in enumerate(spec.opencl.launches, 1):
            with located(key=f"opencl.launches[{number}].args"):
                require_buffers(launch, spec.opencl.buffers)
        if spec.opencl.reference.text == "baseline" and spec.baseline is None:
            raise StudyError('"baseline" needs a [baseline] table; add one', "opencl.reference")
    if spec.command:
        if spec.command.needs_reference and not spec.command.reference and spec.baseline is None:
            raise StudyError(
                "nothing says what is right; add `equals`, a [baseline] or a `reference` command",
                "command.expect",
            )
        used = frozenset().union(*(part.names for _, part, _ in spec.command.parts()))
        for name in parameters:
            if name not in used and len(spec.parameters[name]) > 1:
                raise StudyError(
                    f"never reaches the program; put {{{name}}} in command.flags or command.env",
                    f"parameters.{name}",
                )
