"""One number for each point, so that numpy can compare and look up points in bulk."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from autotune.study.space import Mask, Points

Keys = NDArray[np.int64]


@cache
def _multipliers(columns: int) -> Keys:
    return np.random.default_rng(0).integers(2**63, size=columns)


def keys_of(points: Points) -> Keys:
    """A 64-bit hash. A collision would only hide one candidate from the model."""
    return points.astype(np.int64) @ _multipliers(points.shape[1])


def find(keys: Keys, ordered: Keys) -> tuple[Mask, NDArray[np.intp]]:
    """Which keys are among the `ordered` ones, and where."""
    if not len(ordered):
        return np.zeros(len(keys), dtype=bool), np.zeros(len(keys), dtype=np.intp)
    places = np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)
    return ordered[places] == keys, places
