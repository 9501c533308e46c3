"""Converts one buffer between its logical array and one layout on the device."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from autotune.errors import AutotuneError, StudyError, located
from autotune.targets import functions
from autotune.targets.device.arguments.scalars import scalar_dtype
from autotune.targets.device.buffers.arrays import Shape, conform, numbers, pick
from autotune.targets.device.buffers.data import Data
from autotune.targets.device.buffers.dtypes import ElementType
from autotune.targets.device.buffers.guarded import marker, output_marker, poison
from autotune.targets.device.buffers.layouts import OWN_ARRAY, Layout
from autotune.targets.device.buffers.padding import crop, pad, rearrangement
from autotune.targets.device.buffers.precision import (
    host_dtype,
    loaded,
    misfit,
    stored,
    stored_dtype,
)
from autotune.targets.device.checking.tolerance import Array


class Conversion:
    """Raises `StudyError` if the data does not fit the layout."""

    def __init__(self, data: Data, layout: Layout) -> None:
        self.layout = layout
        self._data = data
        self._name = name = layout.name
        self._declared = data.source.table.buffers[name]
        self._start: Array | None = None
        self.has_marked_padding = False
        """Whether an input has padding for which the study has chosen no value."""
        with located(key=f"{data.source.table.key}.buffers.{name}"):
            if name in data.source.filled:
                self._start = self._to_device()
                self.scalar = layout.type.scalar if layout.type else self._start.dtype.name
                self.shape: Shape = self._start.shape
            else:
                assert layout.type
                self.scalar = layout.type.scalar
                shape = layout.shape or data.form(name)[1] or ()
                self.shape = data.source.on_device(layout.type, shape)
            self.nbytes = math.prod(self.shape) * stored_dtype(self.scalar).itemsize
            if self._declared.role != "input":
                self._logical_dtype = host_dtype(data.form(name)[0].scalar)
                self._logical_shape = self._find_logical_shape()
                self.is_plain = not self._declared.from_device and self._fills_the_buffer()
                """Whether the device's elements are the logical ones, in their order."""

    def start(self, expected: Array | None) -> Array:
        """What the buffer holds before a launch, or one element to fill it with."""
        if self._start is not None:
            return self._start
        mark = output_marker(scalar_dtype(self.scalar), self._name)
        if expected is None or not self.is_rearrangement:
            return mark
        wrong = poison(loaded(stored(expected, self.scalar), self.scalar), self._name)
        if wrong.dtype != mark.dtype:  # bfloat16, whose marker has to be put in as bits.
            wrong = np.where(np.isnan(wrong), mark, stored(wrong, self.scalar))
        return wrong if self.is_plain else self._scatter(wrong, mark)

    @property
    def is_rearrangement(self) -> bool:
        """Whether each logical element is one of the device's, so that it can be compared there."""
        return self.is_plain or self._places is not None

    def compared(self) -> Array | None:
        """Marks the device's elements that are logical ones. None means all of them."""
        if self.is_plain or self._places is None or self._places.size == math.prod(self.shape):
            return None
        return self._scatter(np.ones(1, np.uint8), np.zeros(1, np.uint8))

    def rearranged(self, logical: Array) -> Array:
        """A result as the device would hold it. This needs `is_rearrangement`."""
        values = stored(logical, self.scalar)
        return values if self.is_plain else self._scatter(values, np.zeros(1, values.dtype))

    def gathered(self, on_device: Array) -> Array:
        """Puts anything that is said of each of the device's elements into the logical order."""
        if self.is_plain:
            return on_device.reshape(self._logical_shape or self.shape)
        return np.asarray(on_device.ravel()[self._places])

    def from_device(self, on_device: Array) -> Array:
        values = loaded(on_device, self.scalar)
        if self.is_rearrangement:
            return self.gathered(values).astype(self._logical_dtype, copy=False)
        with located(key=self._data.source.key(self._name, "from_device")):
            type = ElementType(self._logical_dtype.name)
            return conform(self._name, self._call("from_device", values), type, self._logical_shape)

    @cached_property
    def _places(self) -> Array | None:
        """For each logical element, its index in the device's buffer."""
        if self._declared.from_device:
            try:
                places = rearrangement(lambda array: self._call("from_device", array), self.shape)
                return (
                    None
                    if places is None
                    else conform(self._name, places, None, self._logical_shape)
                )
            except AutotuneError:  # It may need real results, and will be called with those.
                return None
        assert self._logical_shape
        return crop(np.arange(math.prod(self.shape)).reshape(self.shape), self._logical_shape)

    def _scatter(self, values: Array, background: Array) -> Array:
        assert self._places is not None
        on_device = np.repeat(background, math.prod(self.shape))
        on_device[self._places.ravel()] = values.ravel()
        return on_device.reshape(self.shape)

    def _fills_the_buffer(self) -> bool:
        assert self._logical_shape
        cropped = crop(np.broadcast_to(np.uint8(0), self.shape), self._logical_shape)
        return cropped.size == math.prod(self.shape)

    def _find_logical_shape(self) -> Shape | None:
        (type, shape), expected = self._data.form(self._name), self._data.expected or {}
        if shape:
            return type.logical(shape)
        if self._declared.from_device and self._data.source.table.compare:
            return None
        if self._name in expected:
            return expected[self._name].shape
        if not self._declared.from_device:
            raise StudyError("add `logical_shape`, the shape of the result without its padding")
        return None

    def _to_device(self) -> Array:
        name, type, shape = self._name, self.layout.type, self.layout.shape
        if name in self._data.inputs:
            values = self._data.inputs[name]
        else:
            values = self._data.source.array(name, dict(self.layout.values))
        if self._declared.to_device:
            with located(key=self._data.source.key(name, "to_device")):
                logical_type = self._data.source.logical_type(name)
                values = conform(name, self._call("to_device", values), logical_type, None)
        if type is None:
            filler = np.zeros(1, values.dtype)
            shape = shape and (*shape, *numbers(filler).shape[1:])
            values, scalar = numbers(values), numbers(filler).dtype.name
        else:
            filler, scalar = np.zeros(1, values.dtype), type.scalar
            shape = shape or (values.shape[:-1] if type.width > 1 else values.shape)
            shape = self._data.source.on_device(type, shape)
            if reason := misfit(name, values, scalar):
                raise StudyError(reason)
            values = stored(values, scalar)
        if shape is None or shape == values.shape:
            return values
        if self._declared.to_device and math.prod(shape) == values.size:
            return values.reshape(shape)
        return pad(values, shape, self._padding(filler, scalar, values.size < math.prod(shape)))

    def _padding(self, filler: Array, scalar: str, is_used: bool) -> Array:
        value = self._declared.padding
        if value is None:
            self.has_marked_padding = is_used
            return marker(scalar_dtype(scalar), f"padding {self._name}")
        if filler.dtype.names:
            return numbers(np.array([value]).astype(filler.dtype)).ravel()
        if reason := misfit("padding", np.array([value]), scalar):
            raise StudyError(reason.replace("padding[0]", "padding"))
        return stored(np.array([value]), scalar)

    def _call(self, key: str, array: Array) -> Any:
        source, name = self._data.source, self._name
        function, key = getattr(self._declared, key), source.key(name, key)
        asked = set(source.asked_by(function, key, with_defaults=True)) - {name, OWN_ARRAY}
        own = array.copy()
        offered = source.offered(asked, dict(self.layout.values)) | {name: own, OWN_ARRAY: own}
        with np.errstate(invalid="ignore"):  # Poison is a signalling NaN.
            return pick(name, functions.call(function, source.assignment.folder, key, offered))
