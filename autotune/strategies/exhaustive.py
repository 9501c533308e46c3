"""Every valid configuration, in order."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from autotune.model import Config, Observation
from autotune.strategies.base import Brief

# The listing can meet billions of invalid points in a row. After this many chunks of them, some
# later points are taken out of turn, so that the search goes on meanwhile.
MAX_EMPTY_CHUNKS = 256
OUT_OF_TURN = 1024


class Exhaustive:
    def __init__(self, brief: Brief) -> None:
        self._space = brief.space
        self._told: set[tuple[int, ...] | None] = set()
        self._asked: set[tuple[int, ...]] = set()
        self._unseen = (point for point in self._points() if point not in self._told)

    def ask(self, count: int) -> list[Config]:
        points = list(islice(self._unseen, count))
        self._asked.update(points)
        return [self._space.config(point) for point in points]

    def tell(self, observation: Observation) -> None:
        # A point that the listing has passed cannot come again, so memory need not grow with it.
        point = self._space.locate(observation.config)
        if point in self._asked:
            self._asked.remove(point)
        else:
            self._told.add(point)

    def _points(self) -> Iterator[tuple[int, ...]]:
        # Only a space whose count is an estimate has invalid points to pass over.
        given: set[tuple[int, ...]] | None = None if self._space.count.exact else set()
        rng, empty = np.random.default_rng(0), 0
        for chunk in self._space.chunks():
            points, empty = chunk, 0 if len(chunk) else empty + 1
            if empty == MAX_EMPTY_CHUNKS:
                points, empty = self._space.sample(rng, OUT_OF_TURN), 0
            for point in map(tuple, points.tolist()):
                if given is None:
                    yield point
                elif point not in given:
                    given.add(point)
                    yield point
