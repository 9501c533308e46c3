"""How many trials and how much time a run has."""

import math
import time
from dataclasses import dataclass


class OutOfTimeError(Exception):
    """The next run could not end before the deadline."""


@dataclass(frozen=True)
class Budget:
    trials: int | None = None
    deadline: float = math.inf
    """This is a `time.time()`, so that the time for which a laptop sleeps counts too."""
    started: float = 0.0

    @property
    def left_s(self) -> float:
        return self.deadline - time.time()

    @property
    def is_timed(self) -> bool:
        return self.deadline < math.inf

    def reserve_s(self, round_s: float, overhead_s: float) -> float:
        """The time kept for confirmation, given what one finalist takes in one round.

        That is a quarter of the budget, but no more than a full race could use, at least three
        rounds of three entrants, and never more than half.
        """
        total_s = self.deadline - self.started
        least, most = overhead_s + 9 * round_s, overhead_s + 160 * round_s
        return min(total_s / 2, max(least, min(total_s / 4, most)))
