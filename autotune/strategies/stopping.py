"""When a search without a budget ends. The rule reads only results, so a resume agrees with it."""

import math
from collections.abc import Iterable, Sequence

from autotune.strategies.history import Result
from autotune.study.space import Space

MIN_GAIN = 0.005
MIN_PATIENCE = 60
PATIENCE_PER_PARAMETER = 10
# Until something works there is nothing to fall back on, so giving up takes longer.
HOPELESS_FACTOR = 5


def patience_for(space: Space) -> int:
    return patience_with(sum(len(values) > 1 for values in space.values))


def patience_with(tunable: int) -> int:
    """`tunable` counts the parameters that have more than one value."""
    return max(MIN_PATIENCE, PATIENCE_PER_PARAMETER * tunable)


def last_gain(costs: Iterable[float | None]) -> int:
    """The number of the last trial that gained on all before it, or else 0."""
    to_beat, gained_at = math.inf, 0
    for number, cost in enumerate(costs, start=1):
        if cost is not None and cost < to_beat:
            to_beat, gained_at = cost * (1 - MIN_GAIN), number
    return gained_at


def reason_to_stop(space: Space, results: Sequence[Result]) -> str | None:
    """A sentence once the search has gone without a gain for as long as the last one took."""
    results = [result for result in results if not result.duplicate]
    patience = patience_for(space)
    gained_at = last_gain(result.measured for result in results)
    idle = len(results) - gained_at
    if not gained_at:
        hopeless = idle >= HOPELESS_FACTOR * patience
        return f"None of {idle:,} trials gave a usable result." if hopeless else None
    if idle < max(patience, gained_at):
        return None
    return (
        f"The last {idle:,} of {len(results):,} trials gained less than {MIN_GAIN:.1%}, "
        "so more search is unlikely to pay."
    )
