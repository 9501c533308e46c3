"""The points worth a forecast: those around the leaders, and some from anywhere."""

from functools import lru_cache

import numpy as np

from autotune.strategies.bayes.keys import find, keys_of
from autotune.strategies.history import Point
from autotune.strategies.nearby import Nearby, is_sparse
from autotune.study.space import Points, Space

POOL = 8192
FROM_ANYWHERE = 400
LEADERS = 4
MAX_VALUES = 40
MAX_PAIRS = 3000
SINGLES_PER_LEADER = 150
PAIRS_PER_LEADER = 150


class Candidates:
    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._space = space
        self._rng = rng
        self.neighbours = lru_cache(maxsize=64)(self._find_neighbours)
        # Drawn once, since under some constraints each valid draw takes many attempts.
        self._pool = space.varied(rng, POOL)
        self._nearby = Nearby(space, self._pool, rng) if is_sparse(space) else None

    def anywhere(self, draws: int = 1) -> Points:
        return self._some(self._pool, draws * FROM_ANYWHERE)

    def around(self, ranked: Points) -> Points:
        """Valid points one or two changes from a leader; constraints often forbid one alone.

        Each leader is the best point beyond the reach of those before it, so that a runner-up in
        another region gets its turn.
        """
        found = [ranked[:0]]
        for _ in range(LEADERS):
            if not len(ranked):
                break
            singles, pairs = self.neighbours(tuple(ranked[0].tolist()))
            found += [self._some(singles, SINGLES_PER_LEADER), self._some(pairs, PAIRS_PER_LEADER)]
            ranked = ranked[(ranked != ranked[0]).sum(axis=1) > 2]
        return np.concatenate(found)

    def _some(self, points: Points, count: int) -> Points:
        if len(points) <= count:
            return points
        return points[self._rng.choice(len(points), count, replace=False)]

    def _find_neighbours(self, point: Point) -> tuple[Points, Points]:
        moves = [(c, v) for c, index in enumerate(point) for v in self._other_values(c, index)]
        columns, values = np.array(moves).T
        singles = np.tile(np.array(point, dtype=np.int32), (len(moves), 1))
        singles[np.arange(len(moves)), columns] = values
        compatible = np.argwhere(columns[:, None] < columns).astype(np.int32)
        first, second = self._some(compatible, MAX_PAIRS).T
        pairs = singles[first]
        pairs[np.arange(len(pairs)), columns[second]] = values[second]
        # A move that switches parameters off resets them too, however many they are.
        singles, pairs = self._space.settled(singles), self._space.settled(pairs)
        singles, pairs = singles[self._space.admits(singles)], pairs[self._space.admits(pairs)]
        if self._nearby:
            pairs = np.concatenate([pairs, self._nearby.of(point)])
        return singles, pairs

    def _other_values(self, column: int, index: int) -> list[int]:
        """All of a short list; of a long one, some at every scale of distance."""
        size = len(self._space.values[column])
        if size <= MAX_VALUES:
            return [other for other in range(size) if other != index]
        steps = np.geomspace(1, size, MAX_VALUES // 4).round().astype(int)
        anywhere = self._rng.integers(size, size=MAX_VALUES // 2)
        others = np.concatenate([index - steps, index + steps, anywhere]).clip(0, size - 1)
        return sorted(set(others.tolist()) - {index})


def without(points: Points, excluded: Points) -> Points:
    """The distinct points that are not excluded."""
    keys, first = np.unique(keys_of(points), return_index=True)
    return points[first[~find(keys, np.sort(keys_of(excluded)))[0]]]
