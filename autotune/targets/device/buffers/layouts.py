"""How one configuration lays out each buffer. Configurations with equal layouts share buffers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from autotune.errors import DeviceError, RunError, StudyError
from autotune.model import Status, Value
from autotune.targets.backend import Rejection
from autotune.targets.device.buffers.arrays import Shape
from autotune.targets.device.buffers.dtypes import ElementType, element_type
from autotune.targets.device.buffers.inputs import Inputs
from autotune.targets.device.sizes import sizes

OWN_ARRAY = "array"
"""A function that several buffers share takes the array under this name."""


@dataclass(frozen=True)
class Layout:
    name: str
    type: ElementType | None
    shape: Shape | None
    """In elements. The array tells the type and the shape, where the study does not."""
    values: tuple[tuple[str, Value], ...]
    """The parameters that its fill and its functions depend on."""


class Layouts:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        buffers = {n: b for n, b in inputs.table.buffers.items() if b.role != "scratch"}
        self._used = {name: self._used_by_functions(name) for name in buffers}
        self.varying = [
            name
            for name, buffer in buffers.items()
            if self._used[name]
            or inputs.parameters_behind(
                used
                for part in (buffer.dtype, *(buffer.shape or ()))
                if part
                for used in part.names
            )
        ]
        """The buffers whose layout depends on a parameter."""
        self.fixed = [name for name in buffers if name not in self.varying]

    def of(self, name: str, config: Mapping[str, Value]) -> Layout:
        inputs, buffer = self._inputs, self._inputs.table.buffers[name]
        names = (used for size in buffer.shape or () for used in size.names)
        scope = {**inputs.constants, **config, **inputs.sizes(names, config)}
        return Layout(
            name,
            element_type(buffer.dtype(scope)) if buffer.dtype else None,
            sizes(buffer.shape, scope) if buffer.shape else None,
            tuple((used, config[used]) for used in sorted(self._used[name]) if used in config),
        )

    def _used_by_functions(self, name: str) -> frozenset[str]:
        inputs, buffer = self._inputs, self._inputs.table.buffers[name]
        asked: list[str] = []
        for key, function in ("to_device", buffer.to_device), ("from_device", buffer.from_device):
            if function:
                asked += inputs.asked_by(function, inputs.key(name, key), with_defaults=True)
        own = inputs.parameters_of_fill(name) if name in inputs.filled else frozenset()
        return own | inputs.parameters_behind(asked)


@contextmanager
def failing_the_configuration(status: Status = Status.LAUNCH_FAILED) -> Iterator[None]:
    """What cannot be laid out for one configuration may well suit another."""
    try:
        yield
    except DeviceError:
        raise
    except (StudyError, RunError) as error:
        raise Rejection(status, str(error)) from None
