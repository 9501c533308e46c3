"""The part of the model in which the best size of one parameter moves with the size of another.

Hardware limits products, such as a work-group's width times its height, so a larger value of one
parameter often calls for a smaller one of another. Each pair of sizes adds their product to the
score, times an unknown slope. A few results reveal such a slope, and it holds far from them too.
"""

import math
from collections.abc import Sequence

import numpy as np

from autotune.strategies.bayes.axes import Axis
from autotune.strategies.bayes.distances import Singles
from autotune.study.space import Points

# The variance that all pairs together add where every size is at an end of its range.
TRADE_OFF_WEIGHT = 0.4


class TradeOffs:
    """A sum over pairs is half of the squared sum less the squares, so no pair is ever listed."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        sized = {c: axis.magnitudes for c, axis in enumerate(axes) if axis.magnitudes is not None}
        pairs = math.comb(len(sized), 2)
        # Every term is a product of four magnitudes, so each carries a fourth root of the weight.
        scale = (TRADE_OFF_WEIGHT / (2 * pairs)) ** 0.25 if pairs else 0.0
        self._magnitudes = {column: magnitudes * scale for column, magnitudes in sized.items()}

    def covariance(self, left: Points, right: Points) -> Singles:
        rows, columns = self._at(left), self._at(right).T
        covariance: Singles = rows @ columns
        covariance *= covariance
        covariance -= rows**2 @ columns**2
        return covariance

    def variance(self, points: Points) -> Singles:
        squares = self._at(points) ** 2
        variance: Singles = squares.sum(axis=1) ** 2 - (squares**2).sum(axis=1)
        return variance

    def _at(self, points: Points) -> Singles:
        found = np.empty((len(points), len(self._magnitudes)), dtype=np.float32)
        for place, (column, magnitudes) in enumerate(self._magnitudes.items()):
            found[:, place] = magnitudes[points[:, column]]
        return found
