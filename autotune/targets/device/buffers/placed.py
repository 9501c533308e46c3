"""A buffer on the device in one layout, which is read and written as its logical array."""

from typing import Generic

from autotune.errors import AutotuneError, located
from autotune.model import Status
from autotune.targets.device.arguments.scalars import scalar_dtype
from autotune.targets.device.buffers.conversion import Conversion
from autotune.targets.device.buffers.data import Data
from autotune.targets.device.buffers.guarded import same_bits
from autotune.targets.device.buffers.layouts import Layout, failing_the_configuration
from autotune.targets.device.buffers.memory import COPIES, check_fits, check_type
from autotune.targets.device.checking.checks import BufferT, Checker, ProbeT
from autotune.targets.device.checking.tolerance import Array, Tolerance


class Placed(Generic[BufferT, ProbeT]):
    def __init__(
        self, checker: Checker[BufferT, ProbeT], data: Data, layout: Layout, expected: Array | None
    ) -> None:
        """Raises `StudyError` if the data or the device does not suit the layout."""
        source, name = data.source, layout.name
        self.layout = layout
        self.conversion = conversion = Conversion(data, layout)
        with located(key=f"{source.table.key}.buffers.{name}"):
            check_type(conversion.scalar, source.assignment.device)
            check_fits(conversion.nbytes, source.assignment.device)
        start = conversion.start(expected).view(scalar_dtype(conversion.scalar))
        self.buffer = checker.allocate(name, conversion.shape, start)
        self.integrity = checker.unchanged(self.buffer, writable=name in source.table.outputs)
        self.comparison: tuple[Tolerance, ProbeT | None] | None = None
        """An output's check keeps its probe here, with the tolerance that it was made for."""
        self.device_bytes = self.buffer.total * COPIES[source.table.buffers[name].role]

    def read(self) -> Array:
        """A wrong result may be one that `from_device` cannot convert."""
        with failing_the_configuration(Status.WRONG):
            return self.conversion.from_device(self.buffer.read())

    def before_launch(self) -> Array | None:
        """None if `from_device` cannot convert that."""
        try:
            return self.conversion.from_device(self.buffer.before_launch())
        except AutotuneError:
            return None

    def untouched(self) -> Array:
        """Marks the logical elements that a launch has left as they were.

        Where `from_device` computes its result, it marks the device's elements instead.
        """
        marks = same_bits(self.buffer.read(), self.buffer.before_launch())
        marks = marks.reshape(self.buffer.shape)
        return self.conversion.gathered(marks) if self.conversion.is_rearrangement else marks
