"""When a search over several problems ends, if it has no budget."""

import math
from collections.abc import Iterable

from autotune.strategies.history import Result
from autotune.strategies.stopping import MIN_GAIN, patience_for
from autotune.study.space import Space

PATIENCE_PER_PROBLEM = 8


class Progress:
    """Follows the weighted geometric mean of the problems' lowest costs."""

    def __init__(self, space: Space, problems: int) -> None:
        self._patience = patience_for(space) + PATIENCE_PER_PROBLEM * problems
        self._trials = self._gained_at = 0
        self._gain = 0.0

    def add(self, weight: float, earlier: Iterable[Result], result: Result) -> None:
        self._trials += 1
        if cost := result.measured:
            lowest = min(filter(None, (one.measured for one in earlier)), default=math.inf)
            self._gain += weight * max(math.log(lowest / cost), 0.0)
        if self._gain > MIN_GAIN:
            self._gain, self._gained_at = 0.0, self._trials

    @property
    def reason_to_stop(self) -> str | None:
        if (idle := self._trials - self._gained_at) < max(self._patience, self._gained_at / 2):
            return None
        return (
            f"The last {idle:,} of {self._trials:,} trials gained less than {MIN_GAIN:.1%} over "
            "all problems, so more search is unlikely to pay."
        )
