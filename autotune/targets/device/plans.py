"""Works out the launches, the programs and the scratch buffers of one configuration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autotune.errors import StudyError, located
from autotune.model import Config, Status, Value
from autotune.study.expression import UndefinedError
from autotune.targets import functions
from autotune.targets.backend import Assignment, Rejection
from autotune.targets.device.argument_forms import Argument
from autotune.targets.device.argument_values import ArgumentValue, value_of
from autotune.targets.device.compilations import Compilation, compilation_for
from autotune.targets.device.generated import offered_values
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
    shape: tuple[int, ...]
    zeroed: bool


@dataclass(frozen=True)
class LaunchList:
    launches: Sequence[Launch]
    scratch: Sequence[Scratch]


def plan(assignment: Assignment, table: KernelTable, config: Config, input: int) -> LaunchList:
    """Raises `Rejection` if this configuration has no launch on this input."""
    constants = assignment.inputs[input]
    scope = {**constants, **config}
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
    try:
        planned = []
        for number, launch in enumerate(launches, 1):
            with located(key=f"{key}[{number}]"):
                launch = resolve_names(launch, buffers, [*constants, *assignment.parameters])
                compilation = compilation_for(assignment, table, launch, config, input)
                planned.append(_launch(f"{key}[{number}]", launch, compilation, scope))
        scratch = [
            Scratch(name, buffer.dtype, sizes(buffer.shape, scope), buffer.fill is not None)
            for name, buffer in buffers.items()
            if buffer.role == "scratch"
        ]
    except UndefinedError as error:
        raise Rejection(Status.LAUNCH_FAILED, str(error)) from None
    return LaunchList(planned, scratch)


def _launch(
    key: str, table: LaunchTable, compilation: Compilation, scope: Mapping[str, Value]
) -> Launch:
    args = [(argument, value_of(argument, scope)) for argument in table.args]
    return Launch(key, compilation, table.kernel, table.geometry(scope), args, table.timed)
