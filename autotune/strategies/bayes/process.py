"""A Gaussian process over points, with one weight for each sense of each axis.

The covariance of two points with distances d is

    amplitude * exp(-sum(joint * d)) + sum(additive * (1 - d)) + 1 + trends + trade-offs

The first term lets parameters interact. The second carries what a value does on its own to every
other point with that value. The trends let the data scale what each axis expects of its values, or
undo it. The trade-offs let the best size of one parameter move with the size of another.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from autotune.strategies.bayes.axes import Axis, Floats
from autotune.strategies.bayes.distances import Distances, Singles
from autotune.strategies.bayes.trade_offs import TradeOffs
from autotune.study.space import Points

ADDITIVE_SHARE = 0.3
NOISE = 0.03
# The priors are log-normal, with these deviations.
WEIGHT_SPREAD = 1.0
NOISE_SPREAD = 1.5
MAX_SPREADS = 4.5
FIT_STEPS = 12
JITTER = 1e-3


@dataclass(frozen=True)
class Weights:
    """The hyperparameters, in one vector for the optimiser."""

    vector: Floats

    @property
    def amplitude(self) -> float:
        return float(self.vector[0])

    @property
    def noise(self) -> float:
        return float(self.vector[1]) + JITTER

    @property
    def joint(self) -> Floats:
        return self.vector[2:].reshape(2, -1)[0]  # type: ignore[no-any-return]

    @property
    def additive(self) -> Floats:
        return self.vector[2:].reshape(2, -1)[1]  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Forecast:
    mean: Floats
    variance: Floats
    explained: Singles
    """Times its transpose, the covariance that the results account for."""


class GaussianProcess:
    """Expects targets of about zero mean and unit variance."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self._distances = Distances(axes)
        self._trending = {c: axis.trend for c, axis in enumerate(axes) if axis.trend.any()}
        self._trade_offs = TradeOffs(axes)
        joint = self._distances.weights
        self._expected = np.log(np.concatenate([[1.0, NOISE], joint, joint * ADDITIVE_SHARE]))
        self._spreads = np.full(len(self._expected), WEIGHT_SPREAD)
        self._spreads[1] = NOISE_SPREAD
        self.weights = Weights(np.exp(self._expected))

    def fit(self, points: Points, targets: Floats) -> None:
        """Moves the weights toward the most probable ones, from where they are."""
        count = len(points)
        distances = self._distances.by_sense(points)
        trends = self._trends(points).astype(float)
        fixed = 1 + trends @ trends.T + self._trade_offs.covariance(points, points)
        residuals = targets - trends.sum(axis=1)
        residuals -= residuals.mean()

        def loss(logs: Floats) -> tuple[float, Floats]:
            weights = Weights(np.exp(logs))
            both = np.array([weights.joint, weights.additive], dtype=np.float32)
            joint, additive = (both @ distances).reshape(2, count, count)
            interacting = weights.amplitude * np.exp(-joint)
            covariance = fixed + interacting + (weights.additive.sum() - additive)
            whitener = _whitener(covariance, weights.noise)
            precision = whitener.T @ whitener
            solved = precision @ residuals
            # Twice the loss's slope along each entry of the covariance.
            slope = (precision - np.outer(solved, solved)).astype(np.float32)
            scaled = slope * interacting
            gradient = np.concatenate(
                [
                    [scaled.sum() / weights.amplitude, slope.trace()],
                    -(distances @ scaled.ravel()),
                    slope.sum() - distances @ slope.ravel(),
                ]
            )
            surprise = (logs - self._expected) / self._spreads
            misfit = residuals @ solved + surprise @ surprise
            return (
                misfit / 2 - np.log(whitener.diagonal()).sum(),
                gradient * weights.vector / 2 + surprise / self._spreads,
            )

        reach = MAX_SPREADS * self._spreads
        found = minimize(
            loss,
            np.log(self.weights.vector),
            jac=True,
            method="L-BFGS-B",
            bounds=np.column_stack([self._expected - reach, self._expected + reach]),
            options={"maxfun": FIT_STEPS, "maxiter": FIT_STEPS, "ftol": 1e-4},
        )
        self.weights = Weights(np.exp(found.x))

    def forecast(self, points: Points, targets: Floats, wanted: Points) -> Forecast:
        """What the targets at `points` say about the `wanted` ones."""
        count = len(points)
        everything = np.concatenate([points, wanted])
        covariance = self.covariance(everything, points)
        whitener = _whitener(covariance[:count].astype(float), self.weights.noise)
        explained = covariance[count:] @ whitener.T.astype(np.float32)
        trends = self._trends(everything)
        expected = trends.sum(axis=1)
        expected += (targets - expected[:count]).mean()
        whitened = (whitener @ (targets - expected[:count])).astype(np.float32)
        unexplained = (
            self.weights.amplitude
            + self.weights.additive.sum()
            + 1
            + (trends[count:] ** 2).sum(axis=1)
            + self._trade_offs.variance(wanted)
            - np.einsum("ij,ij->i", explained, explained)
        )
        mean = expected[count:] + explained @ whitened
        return Forecast(mean, np.maximum(unexplained, 1e-6), explained)

    def covariance(self, left: Points, right: Points) -> Singles:
        """Before any results."""
        both = np.array([self.weights.joint, self.weights.additive])
        joint, additive = self._distances.summed(both, left, right)
        covariance: Singles = np.exp(math.log(self.weights.amplitude) - joint)
        covariance -= additive
        covariance += float(1 + self.weights.additive.sum())
        covariance += self._trade_offs.covariance(left, right)
        if self._trending:
            covariance += np.dot(self._trends(left), self._trends(right).T)
        return covariance

    def _trends(self, points: Points) -> Singles:
        trends = np.empty((len(points), len(self._trending)), dtype=np.float32)
        for place, (column, trend) in enumerate(self._trending.items()):
            trends[:, place] = trend[points[:, column]]
        return trends


def _whitener(covariance: Floats, noise: float) -> Floats:
    """The inverse of the Cholesky factor, with more noise if rounding calls for it."""
    identity = np.eye(len(covariance))
    while True:
        factor, failed = lapack.dpotrf(covariance + noise * identity, lower=True)
        if not failed:
            inverse: Floats = lapack.dtrtri(factor, lower=True)[0]
            return inverse
        noise *= 10
