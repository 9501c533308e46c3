"""Finds valid points near known ones, where changing one parameter alone breaks a constraint.

It needs nothing but a test, so it also serves for constraints that are Python functions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autotune.study.tables import Mask, Points

MAX_SCANNED = 4096
MIN_SCANS = 12
MAX_MULTIPLIER = 64


@dataclass(frozen=True)
class Walk:
    sizes: Sequence[int]
    """How many values each column has."""
    admits: Callable[[Points], Mask]
    rng: np.random.Generator

    def step(self, starts: Points, known: Points, tests: int) -> Points:
        """Distinct valid points a few changes from the starts, out of about `tests` tried.

        The values in the `known` points are likely to be of use again, as the divisors of N are
        under `a * b * c == N`.
        """
        share = tests // 6
        width = min(max(self.sizes), MAX_SCANNED, 3 * share // MIN_SCANS)
        moved = self._changed(self._some(starts, 3 * share // width), known)
        pairs = self._changed(self._changed(self._some(starts, share), known), known)
        pairs[::3] = self._changed(pairs[::3], known)
        tried = [self._scanned(moved, width), pairs]
        tried += [move(self._some(starts, share)) for move in (self._traded, self._scaled)]
        points = np.concatenate(tried).clip(0, np.array(self.sizes) - 1).astype(np.int32)
        return np.unique(points[self.admits(points)], axis=0)

    def _some(self, points: Points, count: int) -> Points:
        return points[self.rng.integers(len(points), size=count)]

    def _columns(self, count: int) -> NDArray[np.int64]:
        return self.rng.choice(np.flatnonzero(np.array(self.sizes) > 1), count)

    def _distances(self, columns: NDArray[np.int64]) -> NDArray[np.int32]:
        """Up or down, and as often at one scale as at another."""
        lengths = np.array(self.sizes)[columns] ** self.rng.random(len(columns))
        distances: Points = (lengths * self.rng.choice([-1, 1], len(columns))).astype(np.int32)
        return distances

    def _changed(self, points: Points, known: Points) -> Points:
        """Each point with one column moved, or given an index that a known point has."""
        rows, columns = np.arange(len(points)), self._columns(len(points))
        way = self.rng.random(len(points))
        lenders = np.where(way < 0.25, self._columns(len(points)), columns)
        borrowed = known[self.rng.integers(len(known), size=len(points)), lenders]
        moved = abs(points[rows, columns] + self._distances(columns))
        points = points.copy()
        points[rows, columns] = np.where(way < 0.6, borrowed, moved)
        return points

    def _traded(self, points: Points) -> Points:
        """One column gains what another loses, which keeps a sum. Half of them swap the two."""
        rows, giver, taker = np.arange(len(points)), *map(self._columns, [len(points)] * 2)
        gaps = points[rows, giver] - points[rows, taker]
        amounts = np.where(rows % 2, gaps, self._distances(giver))
        points[rows, giver] -= amounts
        points[rows, taker] += amounts
        return points

    def _scaled(self, points: Points) -> Points:
        """Two columns times a fraction or its inverse, which keeps a product or a ratio."""
        rows, first, second = np.arange(len(points)), *map(self._columns, [len(points)] * 2)
        above, below = (MAX_MULTIPLIER ** self.rng.random((2, len(points))) ** 2).astype(int)
        start = self.rng.integers(2, size=len(points))  # Most ranges start at 0 or at 1.
        for columns, power in ((first, 1), (second, self.rng.choice([-1, 1], len(points)))):
            scaled = (points[rows, columns] + start) * (above / below) ** power
            points[rows, columns] = (scaled.round() - start).clip(max=max(self.sizes))
        return points

    def _scanned(self, points: Points, width: int) -> Points:
        """Each point with one column at each of the `width` indices around its own."""
        columns = self._columns(len(points))
        sizes, own = np.array(self.sizes)[columns], points[np.arange(len(points)), columns]
        first = np.minimum(own - width // 2, sizes - width).clip(min=0)
        indices = first[:, None] + np.arange(width)
        rows, offsets = np.nonzero(indices < sizes[:, None])
        lines = points[rows]
        lines[np.arange(len(rows)), columns[rows]] = indices[rows, offsets]
        return lines
