"""Decides how long to go on with the questions that a race has not settled."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from autotune.tuning.confirm.gaps import Look

FEWEST = 5
"""No gap is given up with fewer replicates than this, since those can show so little."""
WITHIN_SIGHT = 12
"""A gap is within sight if it would settle with this many replicates, or three times its own."""
MOST_EXTENDED = 20
EXTENSION = 6
"""While a verdict is within sight, a race may take this many times its allowance."""
RESOLUTION = 2
"""Without a deadline, gaps are not pursued below this many margins."""


class Stop(Enum):
    """Why a race gave up its open questions. It means nothing if none was open."""

    DEADLINE = auto()
    ALLOWANCE = auto()
    NOISE = auto()
    FULL = auto()
    """It holds as many runs or entrants as a race may."""
    OVERTAKEN = auto()
    """Rejections have sent the run back to the search."""


@dataclass(frozen=True)
class Patience:
    allowance_s: float
    until_deadline: bool
    """Whether the user has given the time, so that all of it may be used."""

    def pursued(self, open: Mapping[int, Look], baseline: int | None, spent_s: float) -> list[int]:
        """The open rivals that are worth another replicate."""
        if self.until_deadline:
            return list(open) if spent_s < self.allowance_s else []
        young = {rival for rival, look in open.items() if look.gap.replicates < FEWEST}
        near = {rival for rival, look in open.items() if _is_within_sight(look)}
        if spent_s < self.allowance_s:
            return [r for r, look in open.items() if r in young | near or _is_coarse(look)]
        # Beyond the allowance, only a chance to beat the baseline or to name a winner counts.
        if baseline not in near and 2 * len(near) < len(open):
            return [rival for rival in open if rival in young]
        is_cheap = spent_s < EXTENSION * self.allowance_s
        return [r for r, look in open.items() if is_cheap or look.gap.replicates < MOST_EXTENDED]

    def stop(self, spent_s: float) -> Stop:
        """Why no rival is pursued."""
        if spent_s < self.allowance_s:
            return Stop.NOISE
        return Stop.DEADLINE if self.until_deadline else Stop.ALLOWANCE


def _is_within_sight(look: Look) -> bool:
    most = max(WITHIN_SIGHT, 3 * look.gap.replicates)
    return look.gap.center > look.margin and look.replicates_to_settle() <= most


def _is_coarse(look: Look) -> bool:
    return look.radius > RESOLUTION * look.margin
