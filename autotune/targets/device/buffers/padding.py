"""Where the elements of a logical array lie in a device's buffer that is larger, or reordered."""

import math
from collections.abc import Callable

import numpy as np

from autotune.errors import StudyError
from autotune.targets.device.buffers.arrays import Shape
from autotune.targets.device.checking.tolerance import Array

FEW = 1000
"""With so few elements, a maximum or a median could pass for a rearrangement in a few trials."""


def crop(on_device: Array, shape: Shape) -> Array:
    """A view of the logical array, which starts at index 0 of every axis."""
    have, want = on_device.shape, shape
    if len(have) != len(want):
        if on_device.size == math.prod(shape):
            return on_device.reshape(shape)
        have, want = (tuple(size for size in one if size != 1) or (1,) for one in (have, want))
        if len(want) == 1:
            have = (on_device.size,)
    if len(have) != len(want):
        raise StudyError(
            f"its data has the shape {shape}, and `shape` is {on_device.shape}, so it is not clear "
            "where the padding goes. Give `shape` a size for each axis of the data"
        )
    if any(room < size for room, size in zip(have, want, strict=True)):
        raise StudyError(
            f"its data has the shape {shape}, which does not fit into {on_device.shape}. A layout "
            "that is more than padding needs `to_device` or `from_device`"
        )
    return on_device.reshape(have)[tuple(map(slice, want))].reshape(shape)


def pad(values: Array, shape: Shape, filler: Array) -> Array:
    padded = np.broadcast_to(filler, shape).copy()
    crop(padded, values.shape)[...] = values
    return padded


def rearrangement(convert: Callable[[Array], object], shape: Shape) -> Array | None:
    """The indices that a function takes its result from, if it does nothing but take elements."""
    size = math.prod(shape)
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        found = np.atleast_1d(np.asarray(convert(np.arange(size).reshape(shape))))
        if found.dtype.kind not in "iuf" or not found.size:
            return None
        places = found.astype(np.int64)
        if (places != found).any() or places.min() < 0 or places.max() >= size:
            return None
        if np.bincount(places.ravel()).max() > 1:
            return None
        for _ in range(32 if size < FEW else 1):
            # Signs, fractions and all sizes show whatever is computed, such as `abs` or `clip`.
            trial = np.ldexp(
                rng.random(size, np.float32) - 0.5, rng.integers(-60, 60, size, np.int8)
            )
            taken = np.asarray(convert(trial.reshape(shape)))
            if not np.array_equal(taken.ravel(), trial[places.ravel()]):
                return None
    return places
