"""The first trials, chosen before there is anything to model."""

from collections.abc import Sequence

import numpy as np

from autotune.strategies.bayes.axes import Axis
from autotune.strategies.bayes.candidates import without
from autotune.study.space import Points

DRAWN = 10
TOP_FAVOURITES = 25
# How strongly the draw leans toward values with a favourable trend.
LEANING = 6.0


def from_favourites(favourites: Points, tried: Points) -> Points:
    """A prior's best point, and after that another of its best few. Empty if all were tried."""
    best = without(favourites[:1], tried)
    return best if len(best) else _least_like(without(favourites[:TOP_FAVOURITES], tried), tried)


def from_anywhere(
    points: Points, tried: Points, axes: Sequence[Axis], rng: np.random.Generator
) -> Points:
    """Of a few drawn points, the one that brings the most new values. Empty if all were tried."""
    points = without(points, tried)
    trend = sum(axis.trend[points[:, column]] for column, axis in enumerate(axes))
    drawn = np.argsort(-LEANING * trend - rng.gumbel(size=len(points)))[:DRAWN]
    return _least_like(points[drawn], tried)


def _least_like(points: Points, tried: Points) -> Points:
    shared = (points[:, None] == tried).sum(axis=2)
    return points[np.argsort((shared**2).sum(axis=1), kind="stable")[:1]]
