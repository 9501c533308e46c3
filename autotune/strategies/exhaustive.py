"""Every valid configuration, in order."""

from itertools import islice

from autotune.model import Config, Observation
from autotune.strategies.base import Brief


class Exhaustive:
    def __init__(self, brief: Brief) -> None:
        self._space = brief.space
        self._told: set[tuple[int, ...] | None] = set()
        self._asked: set[tuple[int, ...]] = set()
        points = (tuple(point) for chunk in self._space.chunks() for point in chunk.tolist())
        self._unseen = (point for point in points if point not in self._told)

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
