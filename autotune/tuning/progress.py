"""What a run tells whoever is watching it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from autotune.model import Status, Trial


@dataclass(frozen=True)
class Progress:
    phase: str
    done: int
    total: int | None
    counts: Mapping[Status, int]
    leader: Trial | None
    left_s: float | None
    """Until the deadline, if there is one."""


class Observer(Protocol):
    def note(self, text: str) -> None:
        """Something that the user should know now."""

    def update(self, progress: Progress) -> None: ...


class Silent:
    def note(self, text: str) -> None:
        """Notes that last are in the verdict's warnings too."""

    def update(self, progress: Progress) -> None:
        """Nobody is watching."""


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
        """For time that could be told apart only afterwards."""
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
