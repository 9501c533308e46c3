"""What a call or a command line says about how to measure, and the budget that follows."""

import math
import re
import time as clock
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from autotune.errors import AutotuneError, located
from autotune.model import Value, spell
from autotune.study.schema import SearchTable
from autotune.study.values import seconds
from autotune.tuning.budget import Budget


@dataclass(frozen=True)
class Options:
    """Whatever is None is taken from the study's `[search]`."""

    trials: int | None = None
    time: str | float | None = None
    until: str | None = None
    seed: int | None = None
    device: str | int | Sequence[str | int] | None = None
    jobs: int | None = None
    problem: Mapping[str, Value] | None = None
    started: float = field(default_factory=clock.time)
    scheduler: object = None
    """The address of a Dask scheduler, or a client."""
    prefer: str = ""
    """The name of the device to use if it is there and `device` names none."""
    unlimited: bool = False
    """Whether every deadline is ignored, the study's own too."""
    line: str | None = None
    """For `autotune quick`, which has no study file, the line that goes on with this run."""

    def __post_init__(self) -> None:
        for name, least in (("trials", 1), ("seed", 0), ("jobs", 0)):
            if (given := getattr(self, name)) is not None and not least <= given < 2**63:
                raise AutotuneError(f"--{name} must be {least} or more, not {given}")
        self._deadlines()

    @property
    def selectors(self) -> list[str]:
        given = [self.device] if isinstance(self.device, str | int) else self.device or ()
        return [str(selector) for selector in given]

    @property
    def selection(self) -> list[tuple[str, str]]:
        """The flags that say what to measure on, which a later run must repeat to go on."""
        scheduler = [self.scheduler] if isinstance(self.scheduler, str) else []
        return [
            *(("--device", selector) for selector in self.selectors),
            *(("--set", f"{name}={spell(value)}") for name, value in (self.problem or {}).items()),
            *(("--scheduler", address) for address in scheduler),
        ]

    @property
    def for_resuming(self) -> dict[str, object]:
        """A run stores these, so that the report can give the command that continues it."""
        time = None if self.time is None else str(self.time)
        return {"time": time, "until": self.until, "selection": self.selection, "line": self.line}

    @property
    def names_several(self) -> bool:
        return len(self.selectors) > 1 or "all" in self.selectors

    def shared_by(self, search: SearchTable, ways: int) -> "Options":
        """For the next of so many searches that have to share the time that is left."""
        deadline, now = self.budget(search, "gpu").deadline, clock.time()
        if deadline == math.inf:
            return replace(self, started=now)
        return replace(self, time=max(deadline - now, 1e-3) / ways, until=None, started=now)

    def without_deadline(self) -> "Options":
        return replace(self, unlimited=True)

    def seed_for(self, search: SearchTable) -> int:
        return search.seed if self.seed is None else self.seed

    def budget(self, search: SearchTable, device_type: str) -> Budget:
        """The earlier of `time` and `until` ends the run; either overrides the study's own."""
        trials = self.trials or search.trials_for(device_type)
        deadline = min(self._deadlines(), default=self.started + (search.time or math.inf))
        return Budget(trials, math.inf if self.unlimited else deadline, self.started)

    def _deadlines(self) -> list[float]:
        ends = []
        if self.time is not None:
            with located(key="--time"):
                ends.append(self.started + seconds(self.time))
        if self.until is not None:
            now = datetime.fromtimestamp(self.started)
            ends.append(next_time_of_day(self.until, now).timestamp())
        return ends


def next_time_of_day(text: str, now: datetime) -> datetime:
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", text.strip())
    if not found:
        raise AutotuneError(f"--until: `{text}` is not a time of day such as 07:00 or 22:30")
    hour, minute, second = (int(part or 0) for part in found.groups())
    today = now.replace(hour=hour, minute=minute, second=second, microsecond=0)
    return today if today > now else today + timedelta(days=1)
