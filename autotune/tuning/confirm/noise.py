"""How much the runs of one configuration differ, and so how far its screening can have misled."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from autotune.tuning.confirm.statistics import t_quantile

MISS = 0.01
"""A trial that is as good as the leader is left out of the race with this probability."""
ASSUMED, ASSUMED_IF_SHORT = 0.03, 0.08
"""The noise of a run until it has been measured. Short runs on the host are the noisiest."""
LEAST_SHIFT = 0.004
"""Between the search and the race, a configuration's cost is taken to shift by at least this."""
MIN_STEPS = 4
TAIL_STEPS = 100
"""With this many steps, their own tail is used where it is longer than a normal one."""
_KEPT, _SPREAD_OF_KEPT = 0.9, 0.789
"""The middle 90% of a normal distribution has this share of its standard deviation."""


@dataclass(frozen=True)
class Noise:
    """All figures are standard deviations of a log cost."""

    run: float = ASSUMED
    """From one run to the next."""
    shift: float = LEAST_SHIFT
    """From one process or hour to another, beyond that."""
    steps: Sequence[float] = ()
    """The sizes of the differences between successive runs, in order of size."""

    @classmethod
    def of(
        cls,
        series: Iterable[Sequence[float]],
        repeats: Iterable[tuple[Sequence[float], int]],
        assumed: float = ASSUMED,
    ) -> "Noise":
        """`series` holds the runs of some configurations, each in order.

        Each of `repeats` holds figures that only noise makes differ, though they were measured far
        apart, and the number of runs behind one figure.
        """
        # Successive differences do not grow when the machine drifts, as a variance would.
        steps = sorted(abs(b - a) for runs in series for a, b in pairwise(runs))
        if len(steps) < MIN_STEPS:
            return cls(assumed)
        kept = steps[: math.ceil(_KEPT * len(steps))]
        run = math.sqrt(fmean(step**2 for step in kept) / 2)
        run /= _SPREAD_OF_KEPT if len(kept) < len(steps) else 1
        excess = [_variance(figures) - run**2 / runs for figures, runs in repeats if figures[1:]]
        return cls(run, math.sqrt(max([LEAST_SHIFT**2, *excess])), steps)

    def reach(self, runs: int) -> float:
        """How far above its true log cost the lowest of so many runs can plausibly lie."""
        each = MISS ** (1 / runs)  # Every one of the runs must be unlucky.
        degrees = max(2 * len(self.steps) // 3, 1) if self.steps else 30
        within = max(t_quantile(degrees, 1 - each), 0.0) * self.run
        if len(self.steps) >= TAIL_STEPS and runs == 1:
            # One slow run makes two large steps.
            within = max(within, self.steps[int((1 - 2 * MISS) * len(self.steps))] / math.sqrt(2))
        return math.hypot(within, t_quantile(30, 1 - MISS) * self.shift)


def _variance(figures: Sequence[float]) -> float:
    mean = fmean(figures)
    return sum((figure - mean) ** 2 for figure in figures) / (len(figures) - 1)
