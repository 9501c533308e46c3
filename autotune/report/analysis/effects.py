"""How much each parameter matters, and which two matter most together.

A search tries good values together, so plain averages credit a parameter with its companions'
effects. One additive model of the objective's logarithm is fitted to all of them instead. Each
parameter's effects are drawn towards zero as far as the evidence says, so noise earns little.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from autotune.report.analysis.grid import Axis, Floats, Grid, Indices, thinned

MIN_TRIALS = 10
MAX_TRIALS = 5000
MAX_PAIRED = 20
MIN_EXPLAINED = 0.1
"""Below this, shares of what the model explains would be shares of noise."""
_ITERATIONS = 30


@dataclass(frozen=True)
class Effect:
    axis: Axis
    importance: float | None
    """Its share of the variance between values; None if the trials cannot tell."""
    best: Floats
    """The best objective at each level."""
    typical: Floats | None
    """The model's objective at each level, with the other parameters held the same."""
    rejected: Indices
    """How many trials were rejected at each level."""


@dataclass(frozen=True)
class Effects:
    ranked: Sequence[Effect]
    explained: float | None
    """The share of the variance that the model predicts in trials left out of its fit."""
    pair: tuple[Axis, Axis] | None


def effects_of(grid: Grid) -> Effects:
    rows = thinned(np.flatnonzero(grid.timed), MAX_TRIALS)
    logs = np.log(grid.objective[rows])
    enough = grid.axes and len(rows) >= MIN_TRIALS and logs.var() > 1e-20
    model = _Model(grid.axes, rows, logs) if enough else None
    shares = model.importances() if model else None
    effects = []
    for number, axis in enumerate(grid.axes):
        best = grid.best_by(axis.levels, len(axis.groups))
        typical = np.where(np.isnan(best), np.nan, model.typical(axis)) if model else None
        failed = axis.levels[grid.rejected & axis.active]
        rejected = np.bincount(failed, minlength=len(axis.groups))
        effects.append(Effect(axis, shares[number] if shares else None, best, typical, rejected))
    effects.sort(key=lambda effect: -(effect.importance or 0))
    pairs = list(combinations([effect.axis for effect in effects[:MAX_PAIRED]], 2))
    pairs = [pair for pair in pairs if _vary_together(*pair)]
    if model:
        pairs.sort(key=lambda pair: _joint_error(pair, rows, logs, model))
    return Effects(effects, model.explained if model else None, pairs[0] if pairs else None)


class _Model:
    """Ridge regression with a penalty for each parameter, set by MacKay's evidence updates."""

    def __init__(self, axes: Sequence[Axis], rows: Indices, logs: Floats) -> None:
        self._names = [axis.name for axis in axes]
        self._owner = np.repeat(np.arange(len(axes)), [len(axis.groups) for axis in axes])
        design = np.hstack([np.eye(len(axis.groups))[axis.levels[rows]] for axis in axes])
        # Each parameter is centred over the trials in which it is active, and is zero elsewhere.
        # What being active adds is thus credited to the parameter that switches it on.
        active = np.stack([axis.active[rows] for axis in axes], axis=1)[:, self._owner]
        counts = np.maximum(active.sum(axis=0), 1)
        self._frequency, self._mean = (design * active).sum(axis=0) / counts, float(logs.mean())
        self._active_means = logs @ active / counts
        design, centred = (design - self._frequency) * active, logs - self._mean
        gram, penalties = design.T @ design, np.ones(len(axes))
        for _ in range(_ITERATIONS):
            inverse = np.linalg.inv(gram + np.diag(penalties[self._owner]))
            self._weights = inverse @ (design.T @ centred)
            errors = centred - design @ self._weights
            freedom = np.bincount(self._owner, 1 - penalties[self._owner] * inverse.diagonal())
            noise = errors @ errors / max(len(rows) - 1 - freedom.sum(), 1)
            sizes = np.bincount(self._owner, self._weights**2) + 1e-30
            penalties = np.clip(freedom * noise / sizes, 0.01, 1e9)
        leverage = ((design @ inverse) * design).sum(axis=1) + 1 / len(rows)
        self.explained = max(1 - float(np.mean((errors / (1 - leverage)) ** 2) / logs.var()), 0.0)

    def importances(self) -> list[float] | None:
        tried = self._frequency > 0
        weights = [self._weights[tried & (self._owner == n)] for n in range(len(self._names))]
        spreads = [float(own.var()) if len(own) else 0.0 for own in weights]
        telling = self.explained >= MIN_EXPLAINED
        return [spread / sum(spreads) for spread in spreads] if telling else None

    def shifts(self, axis: Axis) -> Floats:
        """What each level adds to the logarithm of the mean trial."""
        own = self._owner == self._names.index(axis.name)
        return np.asarray(self._weights[own] - self._frequency[own] @ self._weights[own])

    def typical(self, axis: Axis) -> Floats:
        own = self._owner == self._names.index(axis.name)
        return np.asarray(np.exp(self._active_means[own] + self.shifts(axis)))


def _vary_together(first: Axis, second: Axis) -> bool:
    """A parameter and the switch that it depends on would fill only one row of a table."""
    both = first.active & second.active
    return all(len(np.unique(axis.codes[both])) > 1 for axis in (first, second))


def _joint_error(pair: tuple[Axis, Axis], rows: Indices, logs: Floats, model: _Model) -> float:
    """What is left after the two separate effects and, if it helps, their interaction."""
    first, second = pair
    left = logs - sum(model.shifts(axis)[axis.levels[rows]] * axis.active[rows] for axis in pair)
    left -= left.mean()
    cells = (first.levels[rows] + 1) * (len(second.groups) + 1) + second.levels[rows] + 1
    # Each trial is predicted from the others in its cell. Dividing by the whole count leaves room
    # for one trial without interaction, which tempers small cells.
    predicted = (np.bincount(cells, left)[cells] - left) / np.bincount(cells)[cells]
    return float(min(np.mean(left**2), np.mean((left - predicted) ** 2)))
