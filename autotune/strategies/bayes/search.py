"""Bayesian optimisation: a spread-out opening, then whatever the model expects most from."""

import numpy as np

from autotune.model import Config, Observation
from autotune.strategies.base import Brief
from autotune.strategies.bayes.axes import parameter_axis
from autotune.strategies.bayes.candidates import Candidates, without
from autotune.strategies.bayes.observations import Observations, as_points
from autotune.strategies.bayes.opening import from_anywhere, from_favourites
from autotune.strategies.bayes.pacing import batch_size
from autotune.strategies.bayes.priors import Prior, usable_priors
from autotune.strategies.bayes.surrogate import Surrogate
from autotune.strategies.bayes.threads import one_thread
from autotune.strategies.history import History, Result
from autotune.strategies.random import Random
from autotune.strategies.stopping import reason_to_stop
from autotune.study.space import Points

OPENING = 7
# Each prior adds a trial to the opening, and together they get this many more of it.
HINTED_OPENING = 1
# A prior can be right about most of the space and wrong at the top, so some turns go without.
UNAIDED_EVERY = 2
MIN_TIMED = 3
CONTENDERS = 100
# Each proposal of a batch brings its own draw of candidates from anywhere. A forecast takes longer
# with each result, so the draws times the results stay within this.
DRAW_ALLOWANCE = 300


class BayesianSearch:
    def __init__(self, brief: Brief) -> None:
        self._space = brief.space
        self._unbounded = brief.trials is None
        self._rng = np.random.default_rng(brief.seed)
        self._history = History(brief.space, brief.trials)
        self._random = Random(brief)
        self._axes = [parameter_axis(values) for values in brief.space.values]
        self._candidates = Candidates(brief.space, self._rng)
        with one_thread():
            self._priors = usable_priors(brief.space, self._axes, brief.priors)
        self._surrogates: dict[tuple[Prior, ...], Surrogate] = {}
        self._turns = 0
        self._observed: Observations | None = None
        self._news: list[Result] = []
        self.stop_reason: str | None = None

    def ask(self, count: int) -> list[Config]:
        if self._unbounded:
            self.stop_reason = reason_to_stop(self._space, self._history.results)
        count = batch_size(self._history, count)
        if self.stop_reason or not count:
            return []
        observed = self._gather()
        configs: list[Config] = []
        while len(configs) < count:
            if (
                len(self._history) < OPENING + len(self._priors)
                or (~observed.failed).sum() < MIN_TIMED
            ):
                points = self._open(observed)
            else:
                with one_thread():
                    points = self._follow_model(observed, count - len(configs))
            fresh = [p for p in map(tuple, points.tolist()) if p not in self._history.seen]
            if not fresh:
                if (point := self._random.next_outside(self._history.seen)) is None:
                    break
                fresh = [point]
            configs += map(self._history.propose, fresh)
        return configs

    def tell(self, observation: Observation) -> None:
        if self._history.result(observation.config) is not None:
            self._observed = None
        self._news.append(self._history.record(observation))

    def _gather(self) -> Observations:
        """Adds what is new to the arrays; only a correction makes it start over."""
        if self._observed is None:
            self._observed = Observations.of(self._history.results, len(self._axes))
        else:
            self._observed += Observations.of(self._news, len(self._axes))
        self._news = []
        return self._observed

    def _pending(self) -> Points:
        return as_points(list(self._history.pending.values()), len(self._axes))

    def _open(self, observed: Observations) -> Points:
        tried = np.concatenate([observed.tried, self._pending()])
        turn = len(self._history)
        if self._priors and turn < HINTED_OPENING + len(self._priors):
            hint = from_favourites(self._priors[turn % len(self._priors)].favourites, tried)
            if len(hint):
                return hint
        points = self._space.in_new_branches(self._candidates.anywhere(), tried)
        return from_anywhere(points, tried, self._axes, self._rng)

    def _follow_model(self, observed: Observations, count: int) -> Points:
        pending = self._pending()
        priors = self._consulted(observed)
        draws = min(count, max(DRAW_ALLOWANCE // len(observed), 1))
        candidates = np.concatenate(
            [
                self._candidates.around(observed.best(CONTENDERS)),
                self._candidates.anywhere(draws),
                *(prior.favourites for prior in priors),
            ]
        )
        candidates = without(candidates, np.concatenate([observed.tried, pending]))
        if not len(candidates):
            return candidates
        if priors not in self._surrogates:
            self._surrogates[priors] = Surrogate(self._axes, priors)
        return self._surrogates[priors].choose(observed, pending, candidates, count)

    def _consulted(self, observed: Observations) -> tuple[Prior, ...]:
        self._turns += 1
        if self._turns % UNAIDED_EVERY == 0:
            return ()
        return tuple(prior for prior in self._priors if prior.agrees_with(observed))
