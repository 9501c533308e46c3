"""Leads a strategy that knows one cost toward the front of several objectives.

Each trial's cost is its maximin fitness: how far it lies behind the other trials' front, or ahead
of it. A point that stands alone on the front scores best, so the search goes where the gaps are.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from autotune.model import Config, Observation
from autotune.strategies import SMALL_SPACE
from autotune.strategies.base import Brief, Strategy, StrategyFactory
from autotune.strategies.exhaustive import Exhaustive
from autotune.strategies.random import Random
from autotune.strategies.stopping import HOPELESS_FACTOR, MIN_GAIN, patience_for

Logs = NDArray[np.float64]
"""A row for each trial, with its log cost by each objective."""

LEAST_SPAN = 0.05
"""An objective that varies by less than this is not stretched to count as much as the others."""
CORRECTED = 0.02
"""The strategy is told a cost again once it has changed by this share."""


def non_dominated(logs: Logs) -> list[int]:
    """The rows that no other matches or beats in every column. Of equal rows, the first is kept."""
    left, front = np.lexsort(logs.T[::-1]), []
    while len(left):
        front.append(int(left[0]))
        left = left[(logs[left] < logs[left[0]]).any(axis=1)]
    return front


def scaled(logs: Logs, front: Sequence[int]) -> Logs:
    """Gives each objective the same weight, though times may span decades and sizes a tenth."""
    return np.asarray(logs / np.maximum(np.ptp(logs[front], axis=0), LEAST_SPAN))


def _by_fitness(observations: Sequence[Observation]) -> list[Observation]:
    timed = [observation for observation in observations if observation.costs]
    if not timed:
        return list(observations)
    logs = np.log([observation.costs for observation in timed])
    front = non_dominated(logs)
    places, fitness = scaled(logs, front), np.full(len(timed), -1.0)
    for row in front:
        behind = (places - places[row]).min(axis=1)
        behind[row] = -1.0
        fitness = np.maximum(fitness, behind)
    costs = iter((2 + fitness).tolist())
    return [replace(one, cost=next(costs)) if one.costs else one for one in observations]


def toward_front(factory: StrategyFactory) -> StrategyFactory:
    def make(brief: Brief) -> Strategy:
        # A strategy without a budget would stop by its best cost, which here is always changing.
        own = replace(brief, trials=brief.trials or SMALL_SPACE)
        strategy = factory(replace(own, priors=list(map(_by_fitness, brief.priors))))
        return (
            strategy if isinstance(strategy, Exhaustive | Random) else FrontSearch(brief, strategy)
        )

    return make


class FrontSearch:
    def __init__(self, brief: Brief, strategy: Strategy) -> None:
        self._brief = brief
        self._strategy = strategy
        self._results: dict[Config, Observation] = {}
        self._told: dict[Config, float] = {}
        self._has_news = False
        self.stop_reason: str | None = None

    def tell(self, observation: Observation) -> None:
        self._results[observation.config] = observation
        self._told.pop(observation.config, None)
        self._has_news = True

    def ask(self, count: int) -> Sequence[Config]:
        if self._has_news:
            self._has_news = False
            for observation in _by_fitness(list(self._results.values())):
                told, cost = self._told.get(observation.config), observation.cost or 0.0
                if told is None or abs(cost - told) > CORRECTED * told:
                    self._told[observation.config] = cost
                    self._strategy.tell(observation)
            if self._brief.trials is None:
                self.stop_reason = self._reason_to_stop()
        return [] if self.stop_reason else self._strategy.ask(count)

    def _reason_to_stop(self) -> str | None:
        """As with one objective, it stops after as long without a gain as the last one took."""
        results = [result for result in self._results.values() if not result.duplicate]
        gains: Logs | None = None
        gained_at = 0
        for number, result in enumerate(results, start=1):
            row = np.log([result.costs])
            if result.costs and (gains is None or (row < gains - MIN_GAIN).any(axis=1).all()):
                gains, gained_at = row if gains is None else np.vstack([gains, row]), number
        idle = len(results) - gained_at
        if idle < max(
            patience_for(self._brief.space) * (1 if gained_at else HOPELESS_FACTOR), gained_at
        ):
            return None
        return (
            f"The last {idle:,} of {len(results):,} trials moved the front by less than "
            f"{MIN_GAIN:.1%}, so more search is unlikely to pay."
        )
