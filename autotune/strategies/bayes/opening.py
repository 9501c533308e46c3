"""The first trials, chosen before there is anything to model."""

from collections.abc import Sequence

import numpy as np

from autotune.strategies.bayes.axes import Axis
from autotune.study.space import Points

CONTENDERS = 10
# How strongly the draw leans toward values with a favourable trend.
LEANING = 8.0


def unlike(points: Points, tried: Points) -> int:
    """The row that shares the fewest values with those tried; the first of equals."""
    shared = (points[:, None] == tried).sum(axis=2)
    return int(np.argmin((shared**2).sum(axis=1)))


def spread_out(
    points: Points, tried: Points, axes: Sequence[Axis], rng: np.random.Generator
) -> int:
    """Draws a few rows, and takes the one that brings the most new values."""
    trend = sum(axis.trend[points[:, column]] for column, axis in enumerate(axes))
    drawn = np.argsort(-LEANING * trend - rng.gumbel(size=len(points)))[:CONTENDERS]
    return int(drawn[unlike(points[drawn], tried)])
