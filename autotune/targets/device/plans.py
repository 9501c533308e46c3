"""Works out the launches, the programs and the scratch buffers of one configuration."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from autotune.errors import StudyError, located
from autotune.model import Config, Status, Value
from autotune.study.expression import UndefinedError
from autotune.study.inactive import InactiveError
from autotune.targets import functions
from autotune.targets.backend import Assignment, Rejection
from autotune.targets.device.arguments.forms import Argument
from autotune.targets.device.arguments.values import ArgumentValue, value_of
from autotune.targets.device.buffers.dtypes import element_type
from autotune.targets.device.buffers.inputs import Inputs, inputs_of
from autotune.targets.device.buffers.layouts import Layout, Layouts, failing_the_configuration
from autotune.targets.device.buffers.table import BufferTable
from autotune.targets.device.building.compilations import Compilation, compilation_for
from autotune.targets.device.building.generated import offered_values
from autotune.targets.device.launches import Geometry, LaunchTable, resolve_names
from autotune.targets.device.sizes import sizes
from autotune.targets.device.table import KernelTable


@dataclass(frozen=True)
class Launch:
    key: str
    compilation: Compilation
    kernel: str
    geometry: Geometry
    args: Sequence[tuple[Argument, ArgumentValue]]
    timed: bool = True

    @property
    def global_size(self) -> tuple[int, ...]:
        return self.geometry.global_size

    @property
    def local_size(self) -> tuple[int, ...] | None:
        return self.geometry.local_size


@dataclass(frozen=True)
class Scratch:
    name: str
    dtype: str
    """The type of one number. A vector's numbers are the last size of the shape."""
    shape: tuple[int, ...]
    zeroed: bool


@dataclass(frozen=True)
class LaunchList:
    launches: Sequence[Launch]
    scratch: Sequence[Scratch]
    config: Config


@dataclass(frozen=True)
class _Tables:
    """What the study or its plan function gives, before any expression is evaluated."""

    launches: Mapping[str, LaunchTable]
    """By their keys."""
    scratch: Mapping[str, BufferTable]
    size_names: Set[str]
    """The sizes of inputs that these use."""


_WITHOUT_A_PLAN: WeakKeyDictionary[Inputs, _Tables] = WeakKeyDictionary()


def plan(assignment: Assignment, table: KernelTable, config: Config, input: int) -> LaunchList:
    """Raises `Rejection` if this configuration has no launch on this input."""
    inputs = inputs_of(assignment, table, input)
    return _planned(inputs, config, input, _tables(inputs, config, input))


def programs_of(
    assignment: Assignment, table: KernelTable, config: Config, input: int = 0
) -> list[Compilation]:
    """What a builder compiles. It never makes the inputs, so it ignores sizes that need them."""
    inputs = inputs_of(assignment, table, input)
    tables = _tables(inputs, config, input)
    with suppress(Rejection, UndefinedError):  # The worker that measures will report it.
        if not tables.size_names:
            return [one.compilation for one in _planned(inputs, config, input, tables).launches]
        with suppress(InactiveError):  # The source may have a macro for the grid's size.
            launches = tables.launches.values()
            return [compilation_for(assignment, table, one, config, input, {}) for one in launches]
    return []


def layouts_of(
    assignment: Assignment, table: KernelTable, config: Config, input: int
) -> list[Layout]:
    """Those that depend on parameters. Raises `Rejection`."""
    layouts = Layouts(inputs_of(assignment, table, input))
    with failing_the_configuration():
        return [layouts.of(name, config) for name in layouts.varying]


def _planned(inputs: Inputs, config: Config, input: int, tables: _Tables) -> LaunchList:
    assignment, table = inputs.assignment, inputs.table
    input_sizes = _input_sizes(inputs, tables.size_names, config) if tables.size_names else {}
    scope = {**inputs.constants, **config, **input_sizes}
    try:
        planned = []
        for key, launch in tables.launches.items():
            with located(key=key):
                compilation = compilation_for(assignment, table, launch, config, input, input_sizes)
                planned.append(_launch(key, launch, compilation, scope))
        scratch = [_scratch(inputs, name, own, scope) for name, own in tables.scratch.items()]
    except UndefinedError as error:
        raise Rejection(Status.LAUNCH_FAILED, str(error)) from None
    return LaunchList(planned, scratch, config)


def _tables(inputs: Inputs, config: Config, input: int) -> _Tables:
    if known := _WITHOUT_A_PLAN.get(inputs):
        return known
    assignment, table = inputs.assignment, inputs.table
    launches, buffers, key = table.launches, table.buffers, f"{table.key}.launches"
    if table.plan:
        key = f"{table.key}.plan"
        offered = offered_values(assignment, config, input)
        returned = functions.call(table.plan, assignment.folder, key, offered)
        try:
            made = table.plan_type.read(
                {"launches": returned} if isinstance(returned, list) else returned
            )
        except StudyError as error:
            raise StudyError(f"{table.plan} returned a mistake: {error}", key) from None
        launches = made.launches
        extra = {name: b.model_copy(update={"role": "scratch"}) for name, b in made.scratch.items()}
        buffers = extra | buffers
    values = [*inputs.constants, *assignment.parameters, *inputs.size_names]
    resolved = {}
    for number, launch in enumerate(launches, 1):
        with located(key=f"{key}[{number}]"):
            resolved[f"{key}[{number}]"] = resolve_names(launch, buffers, values)
    scratch = {name: buffer for name, buffer in buffers.items() if buffer.role == "scratch"}
    parts: list[LaunchTable | BufferTable] = [*resolved.values(), *scratch.values()]
    used = {name for part in parts for usage in part.usages() for name in usage.content.names}
    tables = _Tables(resolved, scratch, used & inputs.size_names.keys())
    if not table.plan:
        _WITHOUT_A_PLAN[inputs] = tables
    return tables


def _input_sizes(inputs: Inputs, wanted: Set[str], config: Config) -> dict[str, int]:
    own = {name for name in wanted if inputs.parameters_behind([name])}
    common = inputs.sizes(wanted - own, config)
    with failing_the_configuration():
        return common | inputs.sizes(own, config)


def _scratch(inputs: Inputs, name: str, buffer: BufferTable, scope: Mapping[str, Value]) -> Scratch:
    if not (buffer.dtype and buffer.shape):
        raise StudyError(f"the scratch buffer `{name}` needs a `dtype` and a `shape`")
    type = element_type(buffer.dtype(scope))
    shape = inputs.on_device(type, sizes(buffer.shape, scope))
    return Scratch(name, type.scalar, shape, buffer.fill is not None)


def _launch(
    key: str, table: LaunchTable, compilation: Compilation, scope: Mapping[str, Value]
) -> Launch:
    args = [(argument, value_of(argument, scope)) for argument in table.args]
    return Launch(key, compilation, table.kernel, table.geometry(scope), args, table.timed)
