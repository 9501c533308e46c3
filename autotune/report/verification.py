"""What `autotune verify` found."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from autotune.model import Config, Value
from autotune.report.summary import checked
from autotune.report.units import measured, plural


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


@dataclass(frozen=True)
class ProblemsVerification(Verification):
    """Its own figures are those of the first problem that failed, or else of the slowest."""

    problems: list[tuple[Config, str, Verification]]
    """Each problem with its label."""

    @classmethod
    def of(
        cls,
        found: Sequence[tuple[Config, Verification]],
        label: Callable[[Config], str],
        warnings: Sequence[str],
    ) -> "ProblemsVerification":
        problem, worst = min(found, key=lambda pair: (pair[1].passed, -(pair[1].slowdown or 0)))
        reason = worst.reason and f"with {label(problem)} {worst.reason}"
        noted = list(dict.fromkeys([*warnings, *(w for _, one in found for w in one.warnings)]))
        figures = worst.time_s, worst.stored_time_s, sum(one.checked_runs for _, one in found)
        return cls(worst.config, reason, *figures, noted, [(p, label(p), v) for p, v in found])

    def to_dict(self) -> dict[str, Any]:
        each = [{"problem": dict(problem), **one.to_dict()} for problem, _, one in self.problems]
        return super().to_dict() | {"problems": each}

    def __str__(self) -> str:
        failed = sum(not one.passed for *_, one in self.problems)
        count = plural(len(self.problems), "problem")
        lines = [f"Failed on {failed} of {count}." if failed else f"Verified on {count}."]
        width = max(len(label) for _, label, _ in self.problems)
        for _, label, one in self.problems:
            change = "" if one.slowdown is None else f", {one.slowdown:+.1%}"
            outcome = one.reason or f"is right in {measured(one.time_s or 0)}{change}"
            lines.append(f"  {label:<{width}}  {Config(one.config)} {outcome}")
        return "\n".join([*lines, *(f"  {'Warning':<10}{text}" for text in self.warnings)])
