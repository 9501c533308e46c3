"""Whether the replicates of a gap are enough to show that the t-test's assumptions hold for it.

The test takes a few values for a fair sample of independent ones. Runs that have two modes, or
that follow a slow change of the machine, are no such sample, and a few of them cannot reveal that.
"""

import math
from collections.abc import Sequence

from autotune.tuning.confirm.gaps import Costs, Look, shared
from autotune.tuning.confirm.statistics import Spread

SIGN_LEVEL = 1 / 128
"""The one-sided level of the sign test, which seven replicates can reach."""
FEWEST = 7
MOST = 60
"""With this many replicates, the test itself sees how they depend on each other."""
UNEQUAL = 3.0
"""If one entrant is this many times as noisy as the other, their ratio cannot cancel its noise."""
LARGE_GAP = 0.25
LARGE_IN_NOISES = 10.0
"""Noise is not taken to explain a ratio above 1.28, or this many standard deviations."""


def needs_more(look: Look, ours: Costs, theirs: Costs) -> bool:
    size, pairs = abs(look.gap.center), shared(ours, theirs)
    if len(pairs) >= MOST or size > LARGE_GAP:
        return False
    if len(pairs) < FEWEST:
        return True
    if size > look.radius and _sign_test([a - b for a, b in pairs]) > SIGN_LEVEL:
        return True
    spreads = (Spread.of(list(costs.values()), trim=0.0) for costs in (ours, theirs))
    quiet, noisy = sorted(math.sqrt(spread.variance) for spread in spreads)
    return noisy > max(UNEQUAL * quiet, look.margin, size / LARGE_IN_NOISES)


def _sign_test(differences: Sequence[float]) -> float:
    """How likely it is between equals that so few of these go against the others."""
    signs = [difference > 0 for difference in differences if difference]
    against = min(sum(signs), len(signs) - sum(signs))
    return sum(math.comb(len(signs), k) for k in range(against + 1)) / (1 << len(signs))
