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

    @property
    def spent_s(self) -> float:
        return time.time() - self.started
