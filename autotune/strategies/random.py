"""Uniformly random valid configurations, none of them twice."""

from collections.abc import Container, Iterator
from itertools import islice

import numpy as np

from autotune.model import Config, Observation
from autotune.strategies.base import Brief

MAX_SHUFFLED = 200_000


class Random:
    def __init__(self, brief: Brief) -> None:
        self._space = brief.space
        self._rng = np.random.default_rng(brief.seed)
        self._seen: set[tuple[int, ...] | None] = set()
        self._unseen = self._without_repeats()

    def ask(self, count: int) -> list[Config]:
        return [self._space.config(point) for point in islice(self._unseen, count)]

    def tell(self, observation: Observation) -> None:
        self._seen.add(self._space.locate(observation.config))

    def next_outside(self, seen: Container[tuple[int, ...]]) -> tuple[int, ...] | None:
        """For other strategies to fall back on; None once the space is used up."""
        return next((point for point in self._unseen if point not in seen), None)

    def _without_repeats(self) -> Iterator[tuple[int, ...]]:
        for point in self._draws():
            if point not in self._seen:
                self._seen.add(point)
                yield point

    def _draws(self) -> Iterator[tuple[int, ...]]:
        # Drawing mostly repeats itself once a space is nearly used up; a shuffled list ends.
        size, is_exact = self._space.drawable, self._space.count.exact
        while (size > MAX_SHUFFLED or not is_exact) and 2 * len(self._seen) < size:
            yield from map(tuple, self._space.sample(self._rng, 256).tolist())
        for point in self._rng.permutation(np.concatenate(list(self._space.chunks()))):
            yield tuple(point.tolist())
