"""The 95% intervals that a verdict reports.

A race stops when its figures look clear, and reports the entrant that looks best. Both would make
a textbook interval cover too seldom, so each side errs a little less than 2.5% of the time, and the
side on which luck would flatter the best is widened by the number of its equals.
"""

import math
from collections.abc import Sequence

from autotune.tuning.confirm.gaps import TRIM, Error, Gap, Look
from autotune.tuning.confirm.statistics import Spread, lag_correlation

LEVEL = 0.015
"""The nominal error on each side. benchmarks/verdicts.py measures the coverage that results."""
CLEAR_LEVEL = 0.02
"""A gap that is twice as large as it had to be did not decide when the race stopped."""
SELECTION = 0.6
"""The flattering side's level is divided by this power of the number of equals. The power is below
1 because their gaps to the baseline are correlated."""
MAX_CORRELATION = 0.9


def speedup(gap: Gap, picked_from: int) -> tuple[float, float]:
    """`gap` is how far the baseline is behind an entrant that is one of `picked_from` equals."""
    if abs(gap.center) > 2 * Look(gap, 0.0).radius:
        low = high = min(gap.paired().radius(CLEAR_LEVEL), 20)
    else:
        low, high = _radii(gap.paired(), picked_from)
    return math.exp(gap.center - low), math.exp(gap.center + high)


def time(
    logs: Sequence[float], picked_from: int, usual_noise: float
) -> tuple[float, tuple[float, float]]:
    """An entrant's typical time and its interval, from its log time in each replicate."""
    spread = Spread.of(logs, TRIM)
    # Unlike a gap, a time follows the machine. If that changes slowly, replicates tell less.
    correlation = min(max(lag_correlation(logs), 0.0), MAX_CORRELATION)
    error = Error(spread.error * math.sqrt((1 + correlation) / (1 - correlation)), spread.kept - 1)
    # For a time, unlike a speed-up, the worse side is the high one.
    high, low = _radii(Gap(0.0, len(logs), (error,)).drawn_up(usual_noise), picked_from)
    return math.exp(spread.center), (math.exp(spread.center - low), math.exp(spread.center + high))


def _radii(gap: Gap, picked_from: int) -> tuple[float, float]:
    """How far the truth may lie on the worse side, and on the better side."""
    worse, better = gap.radius(LEVEL / picked_from**SELECTION), gap.radius(LEVEL)
    return min(worse, 20), min(better, 20)
