"""How much each parameter matters, how sure that is, and which two matter most together.

A search tries good values together, so plain averages credit a parameter with its companions'
effects. One additive model is fitted to all the parameters instead. `benchmarks/explanations.py`
measures how often the claims that are made here are right.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from autotune.report.analysis.additive import AdditiveModel
from autotune.report.analysis.grid import Axis, Floats, Grid, Indices, thinned

MIN_TRIALS = 20
MIN_TRIALS_OF_WHOLE_SPACE = 6
"""If every configuration was tried, no part of the space is left to contradict the trials."""
MIN_TRIALS_TO_RANK = 50
"""On recorded spaces, the effect that looked largest after 25 trials often was not."""
MAX_TRIALS = 5000
MAX_PAIRED = 20
SURE = 0.9
"""An effect is called the largest only if it is so in this share of the model's draws."""
NEGLIGIBLE = 1.02
WIDENING = 1.6
"""A search sees only a part of the space, and parameters interact, so the model is too sure."""


@dataclass(frozen=True)
class Size:
    """How many times worse a parameter's worst value is than its best, other things equal."""

    ratio: float
    interval: tuple[float, float]

    @property
    def is_clear(self) -> bool:
        """Whether the trials show that the parameter has an effect worth a mention."""
        return self.interval[0] > 1 and not self.is_negligible

    @property
    def is_negligible(self) -> bool:
        return self.interval[1] < NEGLIGIBLE


@dataclass(frozen=True)
class Effect:
    axis: Axis
    size: Size | None
    """None if there are too few trials to estimate it."""
    best: Floats
    """The best objective at each level."""
    typical: Floats | None
    """The model's objective at each level, if the effect is clear."""
    rejected: Indices
    """How many trials were rejected at each level."""


@dataclass(frozen=True)
class Effects:
    ranked: Sequence[Effect]
    """The clear effects, largest first, and then the others in the study's order."""
    trials: int
    """How many have a result to learn from."""
    is_estimated: bool
    """False if there are too few trials to estimate any effect."""
    largest: Effect | None
    """The effect that is surely larger than every other, if one is."""
    pair: tuple[Axis, Axis] | None


def effects_of(grid: Grid, is_whole_space: bool = False) -> Effects:
    known = np.flatnonzero(~np.isnan(grid.log_costs))
    rows = thinned(known, MAX_TRIALS)
    logs = grid.log_costs[rows]
    least = MIN_TRIALS_OF_WHOLE_SPACE if is_whole_space else MIN_TRIALS
    widening = 1.0 if is_whole_space else WIDENING
    enough = grid.axes and len(rows) >= least and logs.var() > 1e-20
    model = AdditiveModel(grid.axes, rows, logs, widening) if enough else None
    effects = [_effect(grid, axis, model) for axis in grid.axes]
    effects.sort(key=lambda one: -one.size.ratio if one.size and one.size.is_clear else 0)
    pairs = list(combinations([effect.axis for effect in effects[:MAX_PAIRED]], 2))
    pairs = [pair for pair in pairs if _vary_together(*pair)]
    if not model:
        return Effects(effects, len(known), False, None, pairs[0] if pairs else None)
    pair = min(pairs, key=lambda pair: _joint_error(pair, rows, logs, model), default=None)
    can_rank = is_whole_space or len(rows) >= MIN_TRIALS_TO_RANK
    return Effects(effects, len(known), True, _largest(effects, model) if can_rank else None, pair)


def _effect(grid: Grid, axis: Axis, model: AdditiveModel | None) -> Effect:
    best = grid.best_by(axis.levels, len(axis.groups))
    rejected = np.bincount(axis.levels[grid.rejected & axis.active], minlength=len(axis.groups))
    size = _size(model.draws(axis)) if model else None
    typical = None
    if model and size and size.is_clear:
        modelled = np.exp(model.typical(axis) * (-1 if grid.maximize else 1))
        typical = np.where(np.isnan(best), np.nan, modelled)
    return Effect(axis, size, best, typical, rejected)


def _size(draws: Floats) -> Size | None:
    """The spread of noisy values is never zero, so the lower end is that of one fixed pair."""
    draws = draws[:, ~np.isnan(draws[0])]
    if draws.shape[1] < 2:
        return None
    means = draws.mean(axis=0)
    gaps = draws[:, means.argmax()] - draws[:, means.argmin()]
    low, high = max(np.quantile(gaps, 0.025), 0.0), np.quantile(np.ptp(draws, axis=1), 0.975)
    return Size(float(np.exp(np.ptp(means))), (float(np.exp(low)), float(np.exp(high))))


def _largest(effects: Sequence[Effect], model: AdditiveModel) -> Effect | None:
    """A parameter that has results at only one value might matter more than any that is known."""
    sizes = [effect.size for effect in effects]
    if len(sizes) < 2 or not all(sizes) or not (sizes[0] and sizes[0].is_clear):
        return None
    draws = [model.draws(effect.axis) for effect in effects]
    spreads = np.array([np.nanmax(own, axis=1) - np.nanmin(own, axis=1) for own in draws])
    return effects[0] if np.mean(spreads.argmax(axis=0) == 0) >= SURE else None


def _vary_together(first: Axis, second: Axis) -> bool:
    """A parameter and the switch that it depends on would fill only one row of a table."""
    both = first.active & second.active
    return bool(both.any()) and all(np.ptp(axis.codes[both]) for axis in (first, second))


def _joint_error(
    pair: tuple[Axis, Axis], rows: Indices, logs: Floats, model: AdditiveModel
) -> float:
    """What is left after the two separate effects and, if it helps, their interaction."""
    first, second = pair
    left = logs - sum(
        np.where(axis.active[rows], model.shifts(axis)[axis.levels[rows]], 0) for axis in pair
    )
    left -= left.mean()
    cells = (first.levels[rows] + 1) * (len(second.groups) + 1) + second.levels[rows] + 1
    # Each trial is predicted from the others in its cell. Dividing by the whole count leaves room
    # for one trial without interaction, which tempers small cells.
    predicted = (np.bincount(cells, left)[cells] - left) / np.bincount(cells)[cells]
    return float(min(np.mean(left**2), np.mean((left - predicted) ** 2)))
