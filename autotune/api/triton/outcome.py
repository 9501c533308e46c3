"""All that the tuning of one key has found."""

import time
from dataclasses import dataclass, field

from autotune.model import Config, Status, Verdict


@dataclass
class Measured:
    """One configuration."""

    status: Status = Status.OK
    reason: str | None = None
    log: str | None = None
    screening: list[float] = field(default_factory=list)
    rounds: list[float] = field(default_factory=list)
    """Its seconds in each round of the race that it ran in."""
    checked_runs: int = 0
    started_at: float = field(default_factory=time.time)

    @property
    def time_s(self) -> float:
        """Noise only ever slows a launch, so screening goes by the fastest."""
        return min(self.screening, default=float("inf"))


@dataclass
class Tuning:
    trials: dict[Config, Measured]
    verdict: Verdict = field(default_factory=Verdict)
    strategy: str = "exhaustive"
    phases_s: dict[str, float] = field(default_factory=dict)
    started_at: float = field(default_factory=time.time)
    is_blank: bool = False
    """Whether the call's data could not tell a wrong configuration from a right one."""
