"""Valid points close to a given one, in a space where small changes are seldom valid."""

import numpy as np

from autotune.strategies.history import Point
from autotune.study.space import Points, Space
from autotune.study.walking import Walk

# In lists up to this long, the usual changes of one or two parameters reach every value.
MAX_SHORT_LIST = 40
SPARSE = 100
TESTS = 8000
NEAREST = 50


def is_sparse(space: Space) -> bool:
    """Whether few combinations are valid, and the lists are too long to try each change."""
    is_long = max(map(len, space.values)) > MAX_SHORT_LIST
    return is_long and space.count.valid * SPARSE < space.raw_size


class Nearby:
    """`pool` is a sample of the space's valid points."""

    def __init__(self, space: Space, pool: Points, rng: np.random.Generator) -> None:
        self._pool = np.unique(pool, axis=0)
        sizes = [len(values) for values in space.values]
        self._walk = Walk(sizes, space.admits, rng)
        # A value's rank in the pool says more than its index: valid values are seldom even.
        self._columns = np.sort(self._pool, axis=0).T
        self._ranks = self._ranked(self._pool)

    def of(self, point: Point) -> Points:
        """The nearest come first. The point itself need not be valid."""
        start = np.array([point], dtype=np.int32)
        own = self._ranked(start)
        closest = self._pool[np.argsort(abs(self._ranks - own).sum(axis=1))[:NEAREST]]
        points = np.concatenate([self._walk.step(start, self._pool, TESTS), closest])
        return points[np.argsort(abs(self._ranked(points) - own).sum(axis=1))]

    def _ranked(self, points: Points) -> Points:
        return np.column_stack([*map(np.searchsorted, self._columns, points.T)])
