"""What a study says of its buffers for one input: their types, and what they depend on."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from autotune.errors import AutotuneError, StudyError, located
from autotune.study.expression import Expression
from autotune.study.template import Template
from autotune.targets import functions
from autotune.targets.backend import Assignment
from autotune.targets.device.buffers.dtypes import ElementType, element_type
from autotune.targets.device.buffers.precision import choices, widest
from autotune.targets.device.buffers.table import size_names
from autotune.targets.device.table import KernelTable
from autotune.targets.functions import function_name


class Declared:
    def __init__(self, assignment: Assignment, table: KernelTable, input: int) -> None:
        self.assignment = assignment
        self.table = table
        self.constants = assignment.inputs[input]
        self.filled = [n for n, b in table.buffers.items() if b.role in ("input", "inout")]
        taken = {*self.constants, *assignment.parameters}
        self.size_names = {n: s for n, s in size_names(table.buffers).items() if n not in taken}
        self._behind_fill: dict[str, frozenset[str]] = {}
        self._open: list[str] = []

    def key(self, name: str, key: str) -> str:
        return f"{self.table.key}.buffers.{name}.{key}"

    def types(self, name: str) -> list[ElementType]:
        """The types that configurations give the buffer. There are none if its fill decides."""
        if not (dtype := self.table.buffers[name].dtype):
            return []
        with located(key=self.key(name, "dtype")):
            return choices(self._texts(dtype))

    def on_device(self, type: ElementType, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape of the numbers that so many elements take on the device."""
        return (*shape, self.table.room_of_three) if type.width == 3 else type.logical(shape)

    def logical_type(self, name: str) -> ElementType | None:
        types = self.types(name)
        return widest(types) if types else None

    def standard_type(self, name: str) -> ElementType | None:
        """The type whose default tolerance holds for all: the baseline's, or else the widest."""
        dtype, baseline = self.table.buffers[name].dtype, self.assignment.baseline
        if dtype and baseline is not None:
            own = element_type(dtype({**self.constants, **baseline}))
            if "int" not in own.scalar:
                return own
        return self.logical_type(name)

    def logical_shape(self, name: str) -> Sequence[Expression] | None:
        """None if only the fill's array, or the reference's, can tell."""
        buffer = self.table.buffers[name]
        if buffer.logical_shape or not buffer.shape:
            return buffer.logical_shape
        names = {used for size in buffer.shape for used in size.names}
        is_own = any(self.size_names[used][0] == name for used in names & self.size_names.keys())
        is_converted = buffer.to_device or buffer.from_device
        has_other_source = buffer.is_given_array or buffer.role == "output"
        if is_own or self.parameters_behind(names) or (is_converted and has_other_source):
            return None
        return buffer.shape

    def asked_by(self, function: str, key: str, *, with_defaults: bool) -> list[str]:
        """The names of a function's arguments."""
        found = functions.find(function, self.assignment.folder, key)
        names: list[str] = []
        for name, declared in inspect.signature(found).parameters.items():
            if declared.kind is declared.VAR_KEYWORD:
                names += self.assignment.parameters if with_defaults else ()
            elif with_defaults or declared.default is declared.empty:
                names.append(name)
        return names

    def parameters_behind(self, names: Iterable[str]) -> frozenset[str]:
        """The parameters among these names, and those that the named inputs are made from."""
        found: set[str] = set()
        for name in names:
            if name in self.assignment.parameters:
                found.add(name)
            elif name in self.size_names:
                found |= self.parameters_of_fill(self.size_names[name][0])
            elif name in self.filled and name not in self.constants:
                found |= self.parameters_of_fill(name)
        return frozenset(found)

    def parameters_of_fill(self, name: str) -> frozenset[str]:
        """An input that has some is made for each configuration, and has no logical array."""
        if name not in self._behind_fill:
            with self.resolving(name):
                self._behind_fill[name] = self.parameters_behind(self._named_by_fill(name))
            if self._behind_fill[name] and self.table.buffers[name].role == "inout":
                raise StudyError(
                    f"cannot depend on the parameter `{min(self._behind_fill[name])}`, because the "
                    "reference needs what an `inout` buffer starts with; fill in the logical "
                    "array, and lay it out with `to_device` and `from_device`",
                    self.key(name, "fill"),
                )
        return self._behind_fill[name]

    @contextmanager
    def resolving(self, name: str) -> Iterator[None]:
        """Refuses buffers whose fills or shapes need each other."""
        if name in self._open:
            circle = " needs ".join(f"`{n}`" for n in [*self._open[self._open.index(name) :], name])
            raise StudyError(
                f"{circle}, so none of them can be made first", f"{self.table.key}.buffers.{name}"
            )
        self._open.append(name)
        try:
            yield
        finally:
            self._open.pop()

    def _named_by_fill(self, name: str) -> Iterable[str]:
        fill = self.table.buffers[name].fill
        if fill is None:
            return ()
        names, key = set(fill.names - self.constants.keys()), self.key(name, "fill")
        if fill.text.endswith((".npy", ".npz")):
            return names
        # Where a parameter chooses the function, one that is missing fails its own configurations.
        excused = (AutotuneError,) if names else ()
        for function in filter(function_name, self._texts(fill)):
            with suppress(*excused):
                names.update(self.asked_by(function, key, with_defaults=False))
        return names

    def _texts(self, template: Template) -> list[str]:
        """All that the parameters can make of it. The baseline may have values of its own."""
        parameters = self.assignment.parameters
        values = {name: list(parameters[name]) for name in template.names & parameters.keys()}
        if baseline := self.assignment.baseline:
            for name in values.keys() & baseline.keys():
                values[name].append(baseline[name])
        return template.renderings({name: [one] for name, one in self.constants.items()} | values)
