"""Which candidates to try: those with the most improvement to expect, unlike each other."""

import numpy as np
from scipy.special import ndtr

from autotune.strategies.bayes.axes import Floats


def expected_improvement(mean: Floats, variance: Floats, best: float | Floats) -> Floats:
    deviation = np.sqrt(np.maximum(variance, 1e-9))
    lead = (mean - best) / deviation
    gain: Floats = deviation * (lead * ndtr(lead) + np.exp(-lead * lead / 2) / np.sqrt(2 * np.pi))
    return gain


def choose_batch(
    mean: Floats, covariance: Floats, chance: Floats, best: float, pending: int, count: int
) -> list[int]:
    """Picks rows one by one, each as if the earlier ones had come out as forecast.

    The first `pending` rows are being tried already. `chance` is that of a row working at all,
    and `covariance` includes the noise.
    """
    variance = covariance.diagonal().copy()
    taken: list[int] = []
    factor = np.zeros((min(pending + count, len(mean)), len(mean)))
    for step in range(len(factor)):
        row = step
        if step >= pending:
            worth = expected_improvement(mean, variance, best) * chance
            worth[taken] = -1
            row = int(np.argmax(worth))
        taken.append(row)
        remaining = covariance[row] - factor[:step, row] @ factor[:step]
        factor[step] = remaining / np.sqrt(max(remaining[row], 1e-3))
        variance -= factor[step] ** 2
        best = max(best, mean[row])
    return taken[pending:]
