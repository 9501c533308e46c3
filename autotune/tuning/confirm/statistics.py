"""Trimmed means, which outliers cannot move far, and their confidence intervals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean, median

from autotune.model import Sample

TRIM = 0.2
POOLED_DEGREES = 8
"""How much weight the other pairs' spread can have beside a pair's own."""


@dataclass(frozen=True)
class Spread:
    """A trimmed mean with what Yuen's method needs for its interval."""

    center: float
    variance: float
    kept: int

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        ordered, cut = sorted(values), int(TRIM * len(values))
        kept = ordered[cut : len(ordered) - cut]
        winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
        mean = fmean(winsorized)
        squares = sum((value - mean) ** 2 for value in winsorized)
        return cls(fmean(kept), squares / max(len(kept) - 1, 1), len(kept))

    def radius(self, alpha: float, others: Iterable["Spread"] = ()) -> float:
        """Half the width of the two-sided interval.

        Three differences can agree by luck, above all when noise has two modes, so their variance
        is drawn towards that of `others`, which were measured in the same rounds.
        """
        others = [other for other in others if other.kept > 1]
        own = self.kept - 1
        if own < 1:
            return math.inf
        available = sum(other.kept - 1 for other in others)
        borrowed = min(available, POOLED_DEGREES)
        pooled = sum(o.variance * (o.kept - 1) for o in others) / max(available, 1)
        variance = (own * self.variance + borrowed * pooled) / (own + borrowed)
        return t_quantile(own + borrowed, 1 - alpha / 2) * math.sqrt(variance / self.kept)


@cache
def t_quantile(degrees: int, probability: float) -> float:
    from scipy.special import stdtrit  # It is slow to import, and only confirmation needs it.

    return float(stdtrit(degrees, probability))


def failure_rate_bound(passes: int) -> float:
    """The failure rate that this many passes in a row rule out, with 95% confidence."""
    return 1 - math.pow(0.05, 1 / passes) if passes else 1.0


def summarize(samples: Sequence[Sample], *, screening: bool) -> dict[str, float]:
    """One figure for each measurement.

    While builders run, the minimum time is by far the least disturbed, so screening takes it.
    Otherwise `time_s` is a trimmed mean, which unlike a median resolves steps of the timer.
    """
    timed = [sample for sample in samples if not sample.warmup]
    times = sorted(sample.time_s for sample in timed)
    names = dict.fromkeys(name for sample in timed for name in sample.measurements)
    return {
        "time_s": times[0] if screening else Spread.of(times).center,
        "min_s": times[0],
        "mean_s": fmean(times),
        "p95_s": times[math.ceil(0.95 * len(times)) - 1],
        "max_s": times[-1],
        **{n: median(s.measurements[n] for s in timed if n in s.measurements) for n in names},
    }
