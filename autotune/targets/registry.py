"""The only list of targets. The engine reaches a target through here, and imports none itself."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from autotune.errors import StudyError
from autotune.study.names import check_names
from autotune.study.schema import Spec, spec_model
from autotune.targets.base import Driver, Target

TARGETS = {
    "opencl": "autotune.targets.opencl.target:OpenCLTarget",
    "cuda": "autotune.targets.cuda.target:CudaTarget",
    "command": "autotune.targets.command.target:CommandTarget",
    "python": "autotune.targets.python.target:PythonTarget",
    "replay": "autotune.targets.replay.target:ReplayTarget",
}
"""For each table that a study can have, the class of its target as `module:name`."""
TUNED_WHERE_CALLED = {"triton": "autotune.targets.triton.target:TritonTarget"}
"""These have no study file. Only a database holds their table, for the commands that read it."""


def target_types() -> list[type[Target[Any]]]:
    return [resolve_name(location) for location in TARGETS.values()]


def drivers() -> list[Driver]:
    return list(dict.fromkeys(target.driver for target in target_types() if target.driver))


def target_of(spec: Spec) -> Target[Any]:
    location = (TARGETS | TUNED_WHERE_CALLED)[spec.target_table.key]
    target: Target[Any] = resolve_name(location)(spec.target_table)
    return target


def parse_spec(data: Mapping[str, Any]) -> Spec:
    """Checks each table by itself, which is enough for a study that has been run before."""
    called = [resolve_name(where) for key, where in TUNED_WHERE_CALLED.items() if key in data]
    spec = spec_model(*(target.table_type for target in called or target_types())).read(data)
    spec = spec.with_memory_resolved()
    spec.target_table.bind(spec)
    return spec


def read_spec(data: Mapping[str, Any]) -> Spec:
    """Also checks that the tables agree, as far as that can be told without a device."""
    return _checked(parse_spec(data))


def read_study(data: Mapping[str, Any], folder: Path) -> tuple[Mapping[str, Any], Spec]:
    """Like `read_spec`, but first adds the contents of files, such as templates, to the data."""
    for key in TUNED_WHERE_CALLED.keys() & data.keys():
        raise StudyError(f"such a kernel has no study file; put @autotune.{key} on it", key)
    spec = parse_spec(data)
    table = spec.target_table
    if contents := table.read_contents(folder, {*spec.parameters, *spec.problem}):
        data = {**data, table.key: {**data[table.key], **contents}}
        spec = parse_spec(data)
    return data, _checked(spec)


def _checked(spec: Spec) -> Spec:
    if not spec.target_table.brings_parameters:
        check_names(spec, spec.parameters, device=None)
    return spec
