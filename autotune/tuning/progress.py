"""What a run tells whoever is watching it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from autotune.model import Status, Trial
from autotune.tuning.budget import Budget

if TYPE_CHECKING:
    from autotune.study.case import Case
    from autotune.tuning.leaderboard import Leaderboard


@dataclass(frozen=True)
class Progress:
    phase: str
    done: int
    total: int | None
    counts: Mapping[Status, int]
    leader: Trial | None
    left_s: float | None
    """Until the deadline, if there is one."""
    case: "Case"


class Observer(Protocol):
    def note(self, text: str) -> None:
        """Something that the user should know now."""

    def update(self, progress: Progress) -> None: ...


class Silent:
    def note(self, text: str) -> None:
        """A note that matters afterwards is also among the verdict's warnings."""

    def update(self, progress: Progress) -> None:
        """Nobody is watching."""


class Reporter:
    """Passes news to the observer, and collects the warnings that go into the verdict."""

    def __init__(
        self, observer: Observer, case: "Case", leaderboard: "Leaderboard", budget: Budget
    ) -> None:
        self._case = case
        self._observer = observer
        self._leaderboard = leaderboard
        self._budget = budget
        self._warnings: dict[str, None] = {}

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings)

    def note(self, text: str) -> None:
        """Shows the text now, and forgets it."""
        self._observer.note(text)

    def warn(self, text: str) -> None:
        """Shows the text now, and again with the verdict."""
        if text not in self._warnings:
            self.note(text)
        self.warn_at_end(text)

    def warn_at_end(self, text: str) -> None:
        self._warnings[text] = None

    def progress(self, phase: str, done: int, total: int | None) -> None:
        left_s = self._budget.left_s if self._budget.is_timed else None
        counts, leader = self._leaderboard.counts, self._leaderboard.leader
        self._observer.update(Progress(phase, done, total, counts, leader, left_s, self._case))


class Stopwatch:
    """Where the time went. Time in an inner phase does not count for the outer one."""

    def __init__(self, started: float) -> None:
        self._seconds: dict[str, float] = defaultdict(float)
        self._phase, self._since = "starting", started

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        outer = self._switch(name)
        try:
            yield
        finally:
            self._switch(outer)

    def move(self, seconds: float, source: str, destination: str) -> None:
        """Reassigns time whose real phase became known only afterwards."""
        seconds = min(seconds, self._seconds[source])
        self._seconds[source] -= seconds
        self._seconds[destination] += seconds

    def read(self) -> dict[str, float]:
        self._switch(self._phase)
        return dict(self._seconds)

    def _switch(self, name: str) -> str:
        now, before = time.time(), self._phase
        self._seconds[before] += now - self._since
        self._phase, self._since = name, now
        return before
