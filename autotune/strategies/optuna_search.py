"""Any Optuna sampler, kept to valid configurations that were not tried before.

The sampler sees each parameter as a position among its values: an integer range in ascending
order for numbers, and a category otherwise. A very long list of text is a range too.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
import optuna
from numpy.typing import NDArray
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.trial import TrialState

from autotune.model import Config, Observation
from autotune.strategies.base import Brief
from autotune.strategies.history import History, Point, Result, as_result
from autotune.strategies.nearby import Nearby, is_sparse
from autotune.strategies.random import Random
from autotune.strategies.stopping import reason_to_stop

MAX_ATTEMPTS = 5
# A sampler's time grows with its trials, so a long search is cut back to its best and latest.
MAX_TRIALS = 1000
KEPT_TRIALS = 400
HINTS_PER_PRIOR = 3
# A sampler's time also grows with the number of categories.
MAX_CATEGORIES = 1000
POOL = 4096


def tpe_sampler(seed: int) -> BaseSampler:
    return optuna.samplers.TPESampler(seed=seed)


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


class OptunaSearch:
    def __init__(self, brief: Brief, make_sampler: Callable[[int], BaseSampler]) -> None:
        self._brief = brief
        self._space = brief.space
        self._make_sampler = make_sampler
        self._sampler: BaseSampler | None = None
        self._history = History(brief.space, brief.trials)
        self._random = Random(brief)
        self._orders: list[NDArray[np.intp]] = []
        self._distributions: dict[str, BaseDistribution] = {}
        for name, values in zip(self._space.names, self._space.values, strict=True):
            has_labels = not {str, bool}.isdisjoint(map(type, values))
            if has_labels and len(values) <= MAX_CATEGORIES:
                self._distributions[name] = CategoricalDistribution(range(len(values)))
            else:
                self._distributions[name] = IntDistribution(0, len(values) - 1)
            ranked = np.arange(len(values)) if has_labels else np.array(values)
            self._orders.append(np.argsort(ranked, kind="stable"))
        self._positions = [np.argsort(order) for order in self._orders]
        self._nearby: Nearby | None = None
        if is_sparse(self._space):
            rng = np.random.default_rng(brief.seed)
            self._nearby = Nearby(self._space, self._space.sample(rng, POOL), rng)
        self._hints = self._best_of_priors()
        self._study: optuna.Study | None = None
        self._size = 0
        self._running: dict[Config, optuna.Trial] = {}
        self.stop_reason: str | None = None

    def ask(self, count: int) -> list[Config]:
        if self._brief.trials is None:
            self.stop_reason = reason_to_stop(self._space, self._history.results)
        configs: list[Config] = []
        with _quietly():
            while len(configs) < count and self._history.room and not self.stop_reason:
                config = self._hinted() or self._sampled() or self._any_unseen()
                if config is None:
                    break
                configs.append(config)
        return configs

    def tell(self, observation: Observation) -> None:
        corrects = self._history.result(observation.config) is not None
        result = self._history.record(observation)
        if corrects:
            # A finished Optuna trial cannot be changed.
            self._study = None
        if self._study is None:
            return
        if trial := self._running.pop(observation.config, None):
            with _quietly():
                _finish(self._study, trial, _value(result))
        else:
            self._add(self._study, result)

    def _best_of_priors(self) -> list[Point]:
        hints = []
        for prior in self._brief.priors:
            results = [as_result(self._space, observation) for observation in prior]
            ranked = sorted((r.measured, r.point) for r in results if r.measured and r.point)
            hints += [point for _, point in ranked[:HINTS_PER_PRIOR]]
        return [point for point in hints if self._is_valid(point)]

    def _is_valid(self, point: Point) -> bool:
        return bool(self._space.admits(np.array([point], dtype=np.int32))[0])

    def _hinted(self) -> Config | None:
        return self._first_unseen(self._hints)

    def _first_unseen(self, points: Iterable[Point]) -> Config | None:
        unseen = (point for point in points if point not in self._history.seen)
        return next(map(self._history.propose, unseen), None)

    def _sampled(self) -> Config | None:
        if self._study is None or self._size > MAX_TRIALS:
            self._study = self._rebuild()
        for _ in range(MAX_ATTEMPTS):
            trial = self._study.ask(self._distributions)
            self._size += 1
            positions = map(trial.params.__getitem__, self._space.names)
            point = tuple(int(order[p]) for order, p in zip(self._orders, positions, strict=True))
            if not self._is_valid(point):
                if self._nearby:
                    # The sampler would learn only that nearly everything is invalid.
                    _finish(self._study, trial, None)
                    return self._first_unseen(map(tuple, self._nearby.of(point).tolist()))
                _finish(self._study, trial, math.inf)
            elif point in self._history.seen:
                known = self._history.result(self._space.config(point))
                _finish(self._study, trial, _value(known) if known else None)
            else:
                config = self._history.propose(point)
                self._running[config] = trial
                return config
        return None

    def _any_unseen(self) -> Config | None:
        point = self._random.next_outside(self._history.seen)
        return None if point is None else self._history.propose(point)

    def _rebuild(self) -> optuna.Study:
        if self._sampler is None:
            # With the same seed, a resume would draw the first run's opening trials again.
            seed = np.random.SeedSequence([self._brief.seed, len(self._history)])
            self._sampler = self._make_sampler(int(seed.generate_state(1)[0]))
        study = optuna.create_study(sampler=self._sampler)
        self._running.clear()
        self._size = 0
        results = self._history.results
        older, latest = results[: -KEPT_TRIALS // 2], results[-KEPT_TRIALS // 2 :]
        for result in sorted(older, key=_value)[: KEPT_TRIALS // 2] + latest:
            self._add(study, result)
        return study

    def _add(self, study: optuna.Study, result: Result) -> None:
        if result.point is None:
            return
        places = zip(self._space.names, self._positions, result.point, strict=True)
        params = {name: int(positions[index]) for name, positions, index in places}
        study.add_trial(
            optuna.trial.create_trial(
                params=params, distributions=self._distributions, value=_value(result)
            )
        )
        self._size += 1


def _value(result: Result) -> float:
    # Samplers ignore failed trials and would keep going back, so these count as the slowest.
    return math.inf if result.measured is None else result.measured


def _finish(study: optuna.Study, trial: optuna.Trial, value: float | None) -> None:
    # The grid samplers end by calling `study.stop`, which raises outside `study.optimize`.
    with suppress(RuntimeError):
        study.tell(trial, value, TrialState.FAIL if value is None else TrialState.COMPLETE)
