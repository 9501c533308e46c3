"""Trimmed means, which outliers cannot move far, and their confidence intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import mul
from statistics import fmean, median

from autotune.model import Sample

TRIM = 0.2


@dataclass(frozen=True)
class Spread:
    """A trimmed mean with what Yuen's method needs for its interval."""

    center: float
    variance: float
    kept: int

    @classmethod
    def of(cls, values: Sequence[float], trim: float = TRIM) -> "Spread":
        ordered, cut = sorted(values), int(trim * len(values))
        kept = ordered[cut : len(ordered) - cut]
        winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
        mean = fmean(winsorized)
        squares = sum((value - mean) ** 2 for value in winsorized)
        return cls(fmean(kept), squares / max(len(kept) - 1, 1), len(kept))

    @property
    def error(self) -> float:
        """The standard error of the center."""
        return math.sqrt(self.variance / self.kept)

    def radius(self, alpha: float) -> float:
        """Half the width of the two-sided interval."""
        return t_quantile(self.kept - 1, 1 - alpha / 2) * self.error if self.kept > 1 else math.inf


@lru_cache(maxsize=4096)
def t_quantile(degrees: int, probability: float) -> float:
    from scipy.special import stdtrit  # It is slow to import, and only confirmation needs it.

    return float(stdtrit(degrees, probability))


def lag_correlation(values: Sequence[float]) -> float:
    """How much each value of a series resembles the one before it, from -1 to 1."""
    mean = fmean(values)
    deviations = [value - mean for value in values]
    squares = sum(map(mul, deviations, deviations))
    return sum(map(mul, deviations, deviations[1:])) / squares if squares else 0.0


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
