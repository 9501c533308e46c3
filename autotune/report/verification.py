"""What `autotune verify` found."""

from dataclasses import asdict, dataclass
from typing import Any

from autotune.model import Config, Value
from autotune.report.summary import checked
from autotune.report.units import measured


@dataclass(frozen=True)
class Verification:
    """Only `verify` makes one. It is true if the configuration passed."""

    config: dict[str, Value]
    reason: str | None
    """Why it did not pass, or None if it did."""
    time_s: float | None
    """None if it was not right."""
    stored_time_s: float | None
    """None if no time is stored for this device and problem."""
    checked_runs: int
    warnings: list[str]

    @property
    def passed(self) -> bool:
        return self.reason is None

    @property
    def slowdown(self) -> float | None:
        """How much longer it takes than it did: 0.05 is 5%, and a negative figure is faster."""
        return self.time_s / self.stored_time_s - 1 if self.time_s and self.stored_time_s else None

    def to_dict(self) -> dict[str, Any]:
        """What `autotune verify --json` prints."""
        return {"passed": self.passed, **asdict(self), "slowdown": self.slowdown}

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        config, rows = Config(self.config), []
        if self.time_s:
            time = measured(self.time_s)
            if self.stored_time_s:
                time += f", {self.slowdown:+.1%} against the stored {measured(self.stored_time_s)}"
            rows += [("Time", time), ("Checked", checked(self.checked_runs))]
        rows += [("Warning", warning) for warning in self.warnings]
        heading = f"Verified: {config}." if self.passed else f"Failed: {config} {self.reason}."
        return "\n".join([heading, *(f"  {label:<10}{text}" for label, text in rows)])
