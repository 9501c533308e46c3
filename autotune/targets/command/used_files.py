"""Gathers the files that a worker's programs were seen to use, until its parent is told of them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from autotune.model import Outcome
from autotune.targets.reads import Accesses, lasting_writes, worth_tracking


class UsedFiles:
    def __init__(self, work: Path) -> None:
        self._work = work
        self._pending = Accesses()
        self._inputs: set[str] = set()

    def add(self, accesses: Accesses) -> None:
        self._pending |= accesses

    def sift(self, seen: Accesses, environment: Mapping[str, str]) -> Accesses:
        """Keeps, of all that a watch has seen, what the engine needs to know."""
        read = worth_tracking(seen, [self._work], environment)
        written = lasting_writes(seen, self._inputs, [self._work], environment)
        self._inputs = (self._inputs | read) - written
        return Accesses(read, written)

    def forget(self) -> None:
        self._pending = Accesses()

    def annotate(self, outcome: Outcome) -> Outcome:
        files, self._pending = self._pending, Accesses()
        return replace(outcome, read=files.read - files.written, written=files.written)
