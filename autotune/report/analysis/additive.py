"""A model in which each parameter adds its own effect to the logarithm of the cost.

It is a Bayesian regression. The effects of one parameter's values share a scale, which has a
half-Cauchy prior, so a parameter is drawn towards no effect unless the trials say otherwise. A
Gibbs sampler draws the effects, the scales and the noise together. Fitting the scales once and then
trusting them would make a dozen trials look far more certain than they are.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from autotune.report.analysis.grid import Axis, Floats, Indices
from autotune.strategies.bayes.threads import one_thread

DRAWS = 600
FEWEST_DRAWS = 60
BUDGET = 1e10
"""A draw takes about the cube of the number of values in operations. All may take this many."""
LEAST_NOISE = 0.003
"""No timing is more exact than this, however well the model happens to fit."""


class AdditiveModel:
    def __init__(self, axes: Sequence[Axis], rows: Indices, logs: Floats, widening: float) -> None:
        """Every draw is moved `widening` times as far from the mean."""
        self._names = [axis.name for axis in axes]
        self._owner = np.repeat(np.arange(len(axes)), [len(axis.groups) for axis in axes])
        design = np.hstack([np.eye(len(axis.groups))[axis.levels[rows]] for axis in axes])
        # Each parameter is centred over the trials in which it is active, and is zero elsewhere.
        # What being active adds is thus credited to the parameter that switches it on.
        active = np.stack([axis.active[rows] for axis in axes], axis=1)[:, self._owner]
        counts = np.maximum(active.sum(axis=0), 1)
        self._frequency = (design * active).sum(axis=0) / counts
        self._active_means = logs @ active / counts
        design, centred = (design - self._frequency) * active, logs - logs.mean()
        with one_thread():
            draws = _sample(design, centred, self._owner)
        means = draws.mean(axis=0)
        self._draws = means + widening * (draws - means)

    def draws(self, axis: Axis) -> Floats:
        """What each level adds to the mean trial, in each draw. NaN if no trial had the level."""
        own = self._owner == self._names.index(axis.name)
        weights, frequency = self._draws[:, own], self._frequency[own]
        return np.where(frequency > 0, weights - (weights @ frequency)[:, None], np.nan)

    def shifts(self, axis: Axis) -> Floats:
        return np.asarray(self.draws(axis).mean(axis=0))

    def typical(self, axis: Axis) -> Floats:
        """The logarithm of the cost at each level, with the other parameters held the same."""
        own = self._owner == self._names.index(axis.name)
        return np.asarray(self._active_means[own] + self.shifts(axis))


def _sample(design: Floats, targets: Floats, owner: Indices) -> Floats:
    """A half-Cauchy scale is drawn as an inverse gamma whose rate is an inverse gamma too."""
    rng, levels = np.random.default_rng(0), np.bincount(owner)
    gram, moments, squares = design.T @ design, design.T @ targets, targets @ targets
    noise = variance = float(targets.var())
    prior = variance / len(levels)
    scales = np.full(len(levels), prior)
    count = int(np.clip(BUDGET / len(owner) ** 3, FEWEST_DRAWS, DRAWS))
    draws = []
    for _ in range(count + count // 3):
        factor = cholesky(gram / noise + np.diag(1 / scales[owner]), check_finite=False)
        spread = solve_triangular(factor, rng.standard_normal(len(owner)), check_finite=False)
        weights = cho_solve((factor, False), moments / noise, check_finite=False) + spread
        misfit = squares - 2 * weights @ moments + weights @ gram @ weights
        noise = max(misfit / rng.chisquare(len(targets) - 1), LEAST_NOISE**2)
        rates = rng.exponential(size=len(levels)) / (1 / prior + 1 / scales)
        scales = (np.bincount(owner, weights**2) / 2 + rates) / rng.gamma((levels + 1) / 2)
        scales = np.clip(scales, 1e-12, 100 * variance + 1e-12)
        draws.append(weights)
    return np.array(draws[-count:])
