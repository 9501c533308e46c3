"""Makes the input arrays of one problem, and knows their sizes."""

import math
import zlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from autotune.errors import StudyError, located
from autotune.model import Value
from autotune.targets import functions
from autotune.targets.backend import Assignment
from autotune.targets.device.buffers.arrays import Shape, conform, generate, load, member_type, pick
from autotune.targets.device.buffers.declared import Declared
from autotune.targets.device.buffers.kept import Arrays, kept
from autotune.targets.device.buffers.precision import host_dtype, rounded
from autotune.targets.device.buffers.table import FILLS
from autotune.targets.device.checking.tolerance import Array
from autotune.targets.device.sizes import sizes
from autotune.targets.device.table import KernelTable
from autotune.targets.functions import function_name

Scope = Mapping[str, Value]


class Inputs(Declared):
    """Nothing is made or read until it is asked for."""

    def __init__(self, assignment: Assignment, table: KernelTable, input: int) -> None:
        super().__init__(assignment, table, input)
        self.folder = assignment.work / f"input-{input}"
        self._making: dict[str, Array] | None = None
        self._given: dict[tuple[str, str | None], tuple[object, object]] = {}
        """For which values each fill was last read, and what it gave, for one buffer or for all."""

    @cached_property
    def logical_names(self) -> list[str]:
        return [name for name in self.filled if not self.parameters_of_fill(name)]

    def logical(self) -> Arrays:
        """Maps the arrays afresh, so a function that works in place spoils nothing."""
        return kept(self.folder / "inputs", self._make_logical)

    def array(self, name: str, config: Scope) -> Array:
        """The logical array, or the one that is made for this configuration."""
        if self.parameters_of_fill(name):
            return self._fill(name, config)
        if self._making is None:
            return self._mapped[name]
        if name not in self._making:
            with self.resolving(name):
                self._making[name] = self._fill(name, {})
        return self._making[name]

    def declared_shape(self, name: str) -> Shape | None:
        """The logical shape in elements, if the study states it."""
        if not (shape := self.logical_shape(name)):
            return None
        key = "logical_shape" if self.table.buffers[name].logical_shape else "shape"
        names = {used for size in shape for used in size.names}
        with located(key=self.key(name, key)):
            if parameters := self.parameters_behind(names):
                raise StudyError(
                    f"cannot depend on the parameter `{min(parameters)}`, as it does through "
                    "another buffer's size"
                )
            return sizes(shape, {**self.constants, **self.sizes(names, {})})

    def sizes(self, names: Iterable[str], config: Scope) -> dict[str, int]:
        """The values of those of the names that are an input's size."""
        found = {}
        for used in self.size_names.keys() & names:
            name, axis = self.size_names[used]
            with self.resolving(f"{name}_size"):
                shape = None if self.parameters_of_fill(name) else self.declared_shape(name)
            if shape is None:
                shape, type = self.array(name, config).shape, self.logical_type(name)
                shape = shape[:-1] if type and type.width > 1 else shape
            if axis is not None and axis >= len(shape):
                raise StudyError(f"there is no `{used}`, because `{name}` has the shape {shape}")
            found[used] = math.prod(shape) if axis is None else shape[axis]
        return found

    def offered(self, asked: Iterable[str], config: Scope) -> dict[str, Any]:
        """The problem values, and the parameters, inputs and sizes that a function asks for."""
        asked = [name for name in asked if name not in self.constants]
        arrays = {name: self.array(name, config).copy() for name in asked if name in self.filled}
        chosen = {name: config.get(name) for name in asked if name in self.assignment.parameters}
        return {**self.constants, **self.sizes(asked, config), **arrays, **chosen}

    @cached_property
    def _mapped(self) -> Arrays:
        return self.logical()

    def _make_logical(self) -> Arrays:
        self._making = {}
        try:
            return {name: self.array(name, {}) for name in self.logical_names}
        finally:
            self._making, self._given = None, {}

    def _fill(self, name: str, config: Scope) -> Array:
        buffer, parameters = self.table.buffers[name], self.parameters_of_fill(name)
        type, shape = self.logical_type(name), None if parameters else self.declared_shape(name)
        fill = buffer.fill({**self.constants, **config}) if buffer.fill else None
        with located(key=self.key(name, "fill")):
            if fill is None or fill in FILLS:
                return self._generate(name, fill, shape)
            array = conform(name, self._given_for(name, fill, config), type, shape)
            if array.dtype.names and buffer.role == "inout" and not member_type(array.dtype):
                raise StudyError(
                    f"gives structs with members of several types for `{name}`. Those can be only "
                    "an input; to compare them exactly, fill in `array.view(np.uint8)`"
                )
            return array

    def _given_for(self, name: str, fill: str, config: Scope) -> object:
        """Buffers share a call only if it gives arrays by name, since it may draw random ones."""
        values = {used: config.get(used) for used in self.parameters_of_fill(name)}
        for key in (fill, name), (fill, None):
            if key in self._given and self._given[key][0] == values:
                return pick(name, self._given[key][1])
            self._given.pop(key, None)
        given = self._read(fill, self.key(name, "fill"), config)
        own = pick(name, given)
        self._given[fill, name if own is given else None] = values, given
        return own

    def _read(self, fill: str, key: str, config: Scope) -> object:
        if not function_name(fill):
            return load(self.assignment.folder / fill)
        offered = self.offered(self.asked_by(fill, key, with_defaults=False), config)
        return functions.call(fill, self.assignment.folder, key, offered)

    def _generate(self, name: str, fill: str | None, shape: Shape | None) -> Array:
        type = self.logical_type(name)
        if type is None or shape is None:
            raise StudyError(
                "random values and zeros need a `dtype`, and a `logical_shape` or a `shape` that "
                "is the same for all configurations",
                f"{self.table.key}.buffers.{name}",
            )
        # If any configuration stores integers, all compute from integers.
        whole = [one for one in self.types(name) if "int" in one.scalar]
        drawn = np.dtype(max(one.scalar for one in whole)) if whole else host_dtype(type.scalar)
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        fill = fill or ("uniform" if whole else "normal")
        return rounded(generate(fill, drawn, type.logical(shape), rng), type.scalar)


_OF_THIS_RUN: dict[tuple[Path, int], Inputs] = {}


def inputs_of(assignment: Assignment, table: KernelTable, input: int) -> Inputs:
    """One object for each input, so that launch plans and buffers share what it has made."""
    key = assignment.work, input
    if key not in _OF_THIS_RUN or _OF_THIS_RUN[key].assignment is not assignment:
        for old in [k for k, one in _OF_THIS_RUN.items() if one.assignment is not assignment]:
            del _OF_THIS_RUN[old]
        _OF_THIS_RUN[key] = Inputs(assignment, table, input)
    return _OF_THIS_RUN[key]
