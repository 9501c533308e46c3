"""Distances between points, from those between their values. Most of a proposal's time is here."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from autotune.strategies.bayes.axes import Axis, Floats
from autotune.study.space import Points

Singles = NDArray[np.float32]

# Up to this many values, picking rows by a matrix product beats copying them.
MAX_NARROW = 16


class Distances:
    """The senses of all axes that vary, one after another."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self._axes = {column: axis for column, axis in enumerate(axes) if axis.size > 1}
        self.weights = np.array([w for axis in self._axes.values() for w in axis.weights])
        ends = accumulate(len(axis.weights) for axis in self._axes.values())
        self._senses = {
            column: slice(end - len(axis.weights), end)
            for (column, axis), end in zip(self._axes.items(), ends, strict=True)
        }
        self._tables = {
            column: axis.distances(np.arange(axis.size), np.arange(axis.size))
            for column, axis in self._axes.items()
            if axis.size <= MAX_NARROW
        }

    def by_sense(self, points: Points) -> Singles:
        """One row for each sense, one column for each pair of points."""
        blocks = []
        for column, axis in self._axes.items():
            values, places = np.unique(points[:, column], return_inverse=True)
            rows = axis.distances(values, points[:, column]).astype(np.float32)
            blocks.append(rows.take(places, axis=1))
        return np.concatenate(blocks).reshape(len(self.weights), -1)

    def summed(self, weights: Floats, left: Points, right: Points) -> Singles:
        """For each row of weights, the weighted distance from each left to each right point."""
        starts = np.cumsum([0, *(self._axes[column].size for column in self._tables)])
        picks = np.zeros((len(left), starts[-1]), dtype=np.float32)
        np.put_along_axis(picks, left[:, list(self._tables)] + starts[:-1], 1, axis=1)
        rows = np.empty((len(weights), starts[-1], len(right)), dtype=np.float32)
        for start, (column, table) in zip(starts.tolist(), self._tables.items(), strict=False):
            weighted = self._weigh(weights, column, table)
            rows[:, start : start + table.shape[1]] = weighted.take(right[:, column], axis=2)
        sums: Singles = picks @ rows
        for column, axis in self._axes.items():
            if column not in self._tables:
                values, places = np.unique(left[:, column], return_inverse=True)
                others, spots = np.unique(right[:, column], return_inverse=True)
                weighted = self._weigh(weights, column, axis.distances(values, others))
                sums += weighted.take(spots, axis=2).take(places, axis=1)
        return sums

    def _weigh(self, weights: Floats, column: int, table: Floats) -> Singles:
        weighted = weights[:, self._senses[column]] @ table.reshape(len(table), -1)
        return weighted.astype(np.float32).reshape(len(weights), *table.shape[1:])
