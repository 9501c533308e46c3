"""When a search without a budget ends. The rule reads only results, so a resume agrees with it."""

import math
from collections.abc import Sequence

from autotune.strategies.history import Result
from autotune.study.space import Space

MIN_GAIN = 0.005
MIN_PATIENCE = 60
PATIENCE_PER_PARAMETER = 10
# Until something works there is nothing to fall back on, so giving up takes longer.
HOPELESS_FACTOR = 5


def patience_for(space: Space) -> int:
    tunable = sum(len(values) > 1 for values in space.values)
    return max(MIN_PATIENCE, PATIENCE_PER_PARAMETER * tunable)


def reason_to_stop(space: Space, results: Sequence[Result]) -> str | None:
    """A sentence once the search has gone without a gain for as long as the last one took."""
    results = [result for result in results if not result.duplicate]
    patience = patience_for(space)
    to_beat, gained_at = math.inf, 0
    for number, result in enumerate(results, start=1):
        if result.measured is not None and result.measured < to_beat:
            to_beat, gained_at = result.measured * (1 - MIN_GAIN), number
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
