"""The logical inputs and the expected outputs of one problem, on the host.

They are made once for a run and kept in the work folder, so every worker sees the same data.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autotune.errors import StudyError, located, suggestion
from autotune.targets import functions
from autotune.targets.backend import Assignment
from autotune.targets.device.buffers.arrays import Shape, conform, load, numbers
from autotune.targets.device.buffers.dtypes import BFLOAT16, ElementType
from autotune.targets.device.buffers.inputs import Inputs, inputs_of
from autotune.targets.device.buffers.kept import Arrays, kept
from autotune.targets.device.buffers.memory import problem_bytes
from autotune.targets.device.checking.tolerance import Array
from autotune.targets.device.table import KernelTable
from autotune.targets.functions import function_name


@dataclass(frozen=True)
class Data:
    source: Inputs
    inputs: Arrays
    expected: Arrays | None
    """None while the baseline has yet to produce them."""

    @property
    def folder(self) -> Path:
        """The place in the work folder for whatever else the workers share about this input."""
        return self.source.folder

    def form(self, name: str) -> tuple[ElementType, Shape | None]:
        """An output's logical type, and its logical shape unless only a result can tell that."""
        type = self.source.logical_type(name)
        if name in self.inputs:
            array = numbers(self.inputs[name])
            type = type or ElementType(array.dtype.name)
            return type, array.shape[:-1] if type.width > 1 else array.shape
        assert type
        if self.source.table.buffers[name].from_device and type.scalar.startswith(("int", "uint")):
            # The sum of partial results may need more bits than each of them.
            type = type if type.scalar == "uint64" else type._replace(scalar="int64")
        return type, self.source.declared_shape(name)


def load_data(
    assignment: Assignment, table: KernelTable, input: int, run_baseline: Callable[[Data], Arrays]
) -> Data:
    source = inputs_of(assignment, table, input)
    problem_bytes(source)
    data = Data(source, source.logical(), None)

    def reference() -> Arrays:
        name, key = table.reference(source.constants), f"{table.key}.reference"
        if name == "baseline":
            return run_baseline(data)
        with located(key=key):
            if not function_name(name):
                return _conform_results(load(assignment.folder / name), table, data)
            offered = offered_to_judge(source, name, key)
            return _conform_results(
                functions.call(name, assignment.folder, key, offered), table, data
            )

    return Data(source, data.inputs, kept(source.folder / "expected", reference))


def offered_to_judge(
    source: Inputs, function: str, key: str, others: Collection[str] = ()
) -> dict[str, object]:
    """What the reference and `compare` may ask for, which is the same for all configurations."""
    inputs = source.logical()  # Layouts are made from another mapping, which stays as it is.
    asked = [n for n in source.asked_by(function, key, with_defaults=False) if n not in others]
    for name in (name for name in asked if name not in inputs):
        if parameters := source.parameters_behind([name]):
            cause = (
                "it is a parameter" if name in parameters else f"it depends on `{min(parameters)}`"
            )
            raise StudyError(
                f"{function} cannot ask for `{name}`, because {cause}, and all configurations "
                "answer to one reference. Use the logical inputs and [problem] values",
                key,
            )
    return {**source.sizes(asked, {}), **source.constants, **inputs}


def comparable(data: Data, name: str) -> Array | None:
    """The expected values of an output, unless the reference gives none of its shape and type.

    That can be so only beside a custom comparison, which takes them in any form.
    """
    if data.expected is None or name not in data.expected:
        return None
    try:
        return conform(name, data.expected[name], *data.form(name))
    except StudyError:
        return None


def _conform_results(results: object, table: KernelTable, data: Data) -> Arrays:
    if not isinstance(results, Mapping):
        example = ", ".join(f'"{name}": …' for name in table.outputs)
        raise StudyError(f"returned {type(results).__name__}; return a dict such as {{{example}}}")
    if table.compare:
        return {str(name): _any_array(name, values) for name, values in results.items()}
    for name in results.keys() - set(table.outputs):
        raise StudyError(f"`{name}` is not an output; {suggestion(str(name), table.outputs)}")
    for name in set(table.outputs) - results.keys():
        raise StudyError(f'gives nothing for `{name}`; return it, or give it role = "scratch"')
    return {name: conform(name, values, *data.form(name)) for name, values in results.items()}


def _any_array(name: str, values: object) -> Array:
    with suppress(ValueError):
        if not (array := np.asarray(values)).dtype.hasobject:
            return array.astype(np.float32) if array.dtype.name == BFLOAT16 else array
    raise StudyError(f"gives {type(values).__name__} for `{name}`; give an array or a number")
