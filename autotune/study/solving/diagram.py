"""A decision diagram: valid combinations as the paths through one layer for each parameter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autotune.study.solving.rules import Places
from autotune.study.tables import Points


@dataclass(frozen=True)
class Layer:
    """Edges in the order of their sources. Each gives a value, and leads to the next state."""

    column: int
    sources: Places
    indices: Points
    targets: Places


class Diagram:
    """Numbers the paths, so that any one can be had without listing the others."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.columns = tuple(layer.column for layer in layers)
        self._layers = layers
        self._before = _paths_before(layers, float)
        self._before = _paths_before(layers, np.int64 if self._before[0][-1] < 2**62 else object)
        self.size = int(self._before[0][-1])

    def take(self, numbers: NDArray[Any]) -> Points:
        numbers = numbers.astype(self._before[0].dtype)
        states: Places = np.zeros(len(numbers), dtype=np.int32)
        columns = []
        for layer, before in zip(self._layers, self._before, strict=True):
            numbers = numbers + before[np.searchsorted(layer.sources, states)]
            edges = np.searchsorted(before, numbers, side="right") - 1
            numbers, states = numbers - before[edges], layer.targets[edges]
            columns.append(layer.indices[edges])
        return np.column_stack(columns)


def _paths_before(layers: Sequence[Layer], kind: type) -> list[NDArray[Any]]:
    """For each edge, how many paths start with an earlier edge of its layer; then their total."""
    totals: list[NDArray[Any]] = []
    from_state: NDArray[Any] = np.ones(1, dtype=kind)
    for number, layer in reversed(list(enumerate(layers))):
        before = np.concatenate([np.zeros(1, dtype=kind), np.cumsum(from_state[layer.targets])])
        totals.insert(0, before)
        states = layers[number - 1].targets.max() + 1 if number else 1
        from_state = np.diff(before[np.searchsorted(layer.sources, np.arange(states + 1))])
    return totals
