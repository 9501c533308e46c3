"""Gathers the files that a worker's programs were seen to use, until its parent is told of them."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from autotune.model import Outcome
from autotune.targets.reads import Accesses, lasting_writes, mentions, worth_tracking

_SYSTEM = ("/usr/", "/bin/", "/sbin/", "/lib/", "/etc/", "/opt/")


class UsedFiles:
    def __init__(self, work: Path, folder: Path) -> None:
        self._work = work
        self._folder = folder
        self._started = time.time()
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

    def guess(self, words: Sequence[str], inputs: Iterable[Path]) -> tuple[Accesses, set[Path]]:
        """Stands in for a watch. Gives the sources that the words lead to, and the other files.

        Any of those others could as well be written as read, so they cannot be tracked.
        """
        found = mentions.mentioned(words, inputs, [self._folder])
        found = {path for path in found if path.stat().st_mtime < self._started}
        sources = set(filter(mentions.is_source, found))
        others = {path for path in found - sources if not str(path).startswith(_SYSTEM)}
        return Accesses(frozenset(map(str, sources))), others

    def forget(self) -> None:
        self._pending = Accesses()

    def annotate(self, outcome: Outcome) -> Outcome:
        files, self._pending = self._pending, Accesses()
        return replace(outcome, read=files.read - files.written, written=files.written)
