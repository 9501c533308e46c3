"""What the results so far suggest: how fast a point would be, and whether it would work."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from autotune.strategies.bayes.acquisition import choose_batch, expected_improvement
from autotune.strategies.bayes.axes import Axis, Floats
from autotune.strategies.bayes.observations import Observations
from autotune.strategies.bayes.priors import Prior, opinion_axis
from autotune.strategies.bayes.process import GaussianProcess
from autotune.study.space import Points

MAX_MODELLED = 200
MAX_FAILURES = 50
MAX_FITTED = 100
REFIT_GROWTH = 1.2
SHORTLIST = 200
# A failed point counts as scoring what the others suggest for it, but no more than this.
FAILED_SCORE_CAP = 0.7
# Where nothing works, speed stays unknown and can promise enough to outweigh any small chance.
# So candidates with less than this share of the best chance are dropped.
HOPELESS = 0.3


class Surrogate:
    """Speed and failure have a model each: the fastest points often lie next to failing ones."""

    def __init__(self, axes: Sequence[Axis], priors: Sequence[Prior]) -> None:
        self._priors = priors
        self._speed = GaussianProcess([*axes, *(opinion_axis(len(priors)) for _ in priors)])
        self._success = GaussianProcess([replace(axis, trend=axis.trend * 0) for axis in axes])
        self._speed_fitted = self._success_fitted = 0

    def choose(
        self, observed: Observations, pending: Points, candidates: Points, count: int
    ) -> Points:
        """Up to `count` of the candidates."""
        self._refit(observed)
        known, scores = self._scored(observed)
        best = float(scores.max())
        wanted = np.concatenate([pending, candidates])
        chance = self._chance(observed, wanted)
        chance[: len(pending)] = chance[len(pending) :].max()
        hopeful = chance >= HOPELESS * chance.max()
        wanted, chance = wanted.compress(hopeful, axis=0), chance[hopeful]
        inputs = self._with_opinions(wanted)
        forecast = self._speed.forecast(known, scores, inputs)
        worth = expected_improvement(forecast.mean, forecast.variance, best) * chance
        if count == 1 and not len(pending):
            return wanted[[int(np.argmax(worth))]]
        worth[: len(pending)] = np.inf
        rows = np.argsort(-worth, kind="stable")[: len(pending) + SHORTLIST]
        explained = forecast.explained[rows]
        covariance = self._speed.covariance(inputs[rows], inputs[rows]) - explained @ explained.T
        noisy = covariance + self._speed.weights.noise * np.eye(len(rows))
        chosen = choose_batch(forecast.mean[rows], noisy, chance[rows], best, len(pending), count)
        return wanted[rows[chosen]]

    def _scored(self, observed: Observations) -> tuple[Points, Floats]:
        """Left out, failed regions would stay unknown, and so promising, for ever."""
        timed = observed.timed.thinned(MAX_MODELLED)
        known, scores = self._with_opinions(timed.points), timed.scores
        if not observed.failed.any():
            return known, scores
        failed = self._with_opinions(observed.points[observed.failed][-MAX_FAILURES:])
        guesses = self._speed.forecast(known, scores, failed).mean.clip(max=FAILED_SCORE_CAP)
        return np.concatenate([known, failed]), np.concatenate([scores, guesses])

    def _with_opinions(self, points: Points) -> Points:
        return np.column_stack([points, *(prior.opinion(points) for prior in self._priors)])

    def _refit(self, observed: Observations) -> None:
        """At most one model each time, so that no proposal waits for two fits."""
        if len(observed) >= self._speed_fitted * REFIT_GROWTH:
            self._speed_fitted = len(observed)
            timed = observed.timed.thinned(MAX_FITTED)
            self._speed.fit(self._with_opinions(timed.points), timed.scores)
        elif self._success_fitted < self._speed_fitted and observed.failed.any():
            self._success_fitted = self._speed_fitted
            sample = observed.thinned(MAX_FITTED)
            self._success.fit(sample.points, _signs(sample))

    def _chance(self, observed: Observations, points: Points) -> Floats:
        if not observed.failed.any():
            return np.ones(len(points))
        sample = observed.thinned(MAX_FITTED)
        forecast = self._success.forecast(sample.points, _signs(sample), points)
        deviation = np.sqrt(forecast.variance + self._success.weights.noise)
        chance: Floats = ndtr(forecast.mean / deviation)
        return chance


def _signs(observed: Observations) -> Floats:
    return np.where(observed.failed, -1.0, 1.0)
