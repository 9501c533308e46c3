"""Turns costs into what the model learns: normal scores of their ranks, higher being better.

Run times span orders of magnitude, and most of that is among the losers. Ranks give the small
differences near the top as much room as the large ones at the bottom.
"""

import numpy as np
from scipy.special import ndtri

from autotune.strategies.bayes.axes import Floats
from autotune.study.space import Mask


def normal_scores(costs: Floats, cut_off: Mask) -> Floats:
    """A cost that is only a lower bound ranks halfway between that bound and the slowest."""
    ordered = np.sort(costs)
    ranks = (np.searchsorted(ordered, costs) + np.searchsorted(ordered, costs, side="right")) / 2
    ranks = np.where(cut_off, (ranks + len(costs) - 0.5) / 2, ranks)
    scores: Floats = -ndtri(ranks / len(costs))
    return scores
