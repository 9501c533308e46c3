"""The 95% intervals that a verdict reports.

A race stops when its figures look clear, and reports the entrant that looks best. Both would make
a textbook interval cover too seldom, so each side errs less than 2.5% of the time.
"""

import math
from collections.abc import Sequence
from statistics import covariance, variance

from autotune.tuning.confirm.assumptions import LARGE_GAP
from autotune.tuning.confirm.gaps import MIN_REPLICATES, TRIM, Costs, Error, Gap
from autotune.tuning.confirm.statistics import Spread, lag_correlation

LEVEL = 0.015
"""The nominal error on each side. benchmarks/verdicts.py measures the coverage that results."""
USUAL_EQUALS = 8
"""The best of more equals than this owes more to luck, so its worse side is widened."""
FEW = 14
MAX_CORRELATION = 0.9
TOGETHER = 1.3
"""Two entrants move together if their correlation is this many of its standard errors."""
UNSEEN = 2.0
"""A race may see only a part of a slow change, which is taken to be this many times as large."""
WIDE = 1.2
ENOUGH = 20
"""A speed-up whose interval spans more than the ratio `WIDE` is worth this many replicates."""


def speedup(gap: Gap, picked_from: int) -> tuple[float, float]:
    """`gap` is how far the baseline is behind an entrant that is one of `picked_from` equals."""
    low, high = _radii(gap.paired(), picked_from)
    return math.exp(gap.center - low), math.exp(gap.center + high)


def needs_narrowing(gap: Gap, baseline: Costs, best: Costs) -> bool:
    """A few replicates can show a large gain, and yet say little of its size.

    Only the first ones decide this, because an interval that is run until it happens to look narrow
    covers too seldom.
    """
    if gap.replicates >= ENOUGH or gap.center <= LARGE_GAP:
        return False
    both = [key for key in baseline if key in best]
    low, high = speedup(Gap.between({key: baseline[key] for key in both[:MIN_REPLICATES]}, best), 1)
    return high > WIDE * low


def time(
    logs: Sequence[float], picked_from: int, least_noise: float, wander: float
) -> tuple[float, tuple[float, float]]:
    """An entrant's typical time and its interval, from its log time in each replicate."""
    spread = Spread.of(logs, TRIM)
    # Among a few runs, what the trimming takes for an outlier may be a second mode.
    error = max(spread.error, Spread.of(logs, 0.0).error if len(logs) < FEW else 0.0)
    # Unlike a gap, a time follows the machine. If that changes slowly, replicates tell less.
    correlation = min(max(lag_correlation(logs), 0.0), MAX_CORRELATION)
    size = max(error * math.sqrt((1 + correlation) / (1 - correlation)), wander)
    gap = Gap(0.0, len(logs), (Error(size, spread.kept - 1),))
    # For a time, unlike a speed-up, the worse side is the high one.
    high, low = _radii(gap.drawn_up(least_noise), picked_from)
    return math.exp(spread.center), (math.exp(spread.center - low), math.exp(spread.center + high))


def wander(pairs: Sequence[tuple[float, float]]) -> float:
    """How far the machine's speed strayed for longer than a replicate, by two entrants' log times.

    More replicates do not average this out.
    """
    if len(pairs) < 5:
        return 0.0
    ours, theirs = zip(*pairs, strict=True)
    shared = covariance(ours, theirs)
    if shared <= TOGETHER * math.sqrt(variance(ours) * variance(theirs) / len(pairs)):
        return 0.0
    slow = max(lag_correlation(list(map(sum, pairs))) + 1 / len(pairs), 0.0)
    return UNSEEN * math.sqrt(shared * slow)


def _radii(gap: Gap, picked_from: int) -> tuple[float, float]:
    """How far the truth may lie on the worse side, and on the better side."""
    worse = gap.radius(LEVEL / max(picked_from / USUAL_EQUALS, 1))
    return min(worse, 20), min(gap.radius(LEVEL), 20)
