"""How many trials and how much time a run has, and how much effort each kind of target is worth."""

import math
import time
from dataclasses import dataclass


class OutOfTimeError(Exception):
    """The next run could not end before the deadline."""


@dataclass(frozen=True)
class Budget:
    trials: int | None = None
    deadline: float = math.inf
    """As `time.time()` gives it, so that a laptop's sleep counts."""
    started: float = 0.0

    @property
    def left_s(self) -> float:
        return self.deadline - time.time()

    @property
    def is_timed(self) -> bool:
        return self.deadline < math.inf

    def reserve_s(self, heat_s: float, overhead_s: float) -> float:
        """The time kept for confirmation, where a heat is one finalist's runs in one round.

        That is a quarter of the budget, but no more than a full race could use, at least three
        rounds of three entrants, and never more than half.
        """
        total_s = self.deadline - self.started
        least, most = overhead_s + 9 * heat_s, overhead_s + 160 * heat_s
        return min(total_s / 2, max(least, min(total_s / 4, most)))


@dataclass(frozen=True)
class Effort:
    repeats: int
    """The most runs that screening gives a contender."""
    heat_runs: int
    """The fewest runs of a finalist in one round."""
    tail_runs: int
    """How many runs it takes to see a slow one, where the objective or a limit is about those."""
    winner_runs: int
    """Checked runs that a winner must have passed: a race condition may show in few of them."""
    first_timeout_s: float
    """The limit for one run until some run has shown what is normal."""
    race_overhead_s: float = 0.0
    """What a race costs beside its runs: new processes and builds."""
    real: bool = True
    """False if the times are played back, and so neither spend the budget nor endanger anything."""

    @property
    def usual_runs(self) -> int:
        """What a trial or a reading of the watch takes on average, for estimates of time."""
        return min(self.repeats, 4)


EFFORTS = {
    "opencl": Effort(
        7, heat_runs=5, tail_runs=60, winner_runs=50, first_timeout_s=60, race_overhead_s=5
    ),
    "command": Effort(1, heat_runs=1, tail_runs=10, winner_runs=1, first_timeout_s=3600),
    "replay": Effort(7, heat_runs=5, tail_runs=60, winner_runs=1, first_timeout_s=60, real=False),
}
