"""Gathers the files that a worker's programs were seen to use, until its parent is told of them."""

import os
import re
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import psutil

from autotune.model import Outcome
from autotune.targets.reads import Accesses, lasting_writes, mentions, worth_tracking
from autotune.targets.reads.paths import absolute, prefixes

_SYSTEM = ("/usr/", "/bin/", "/sbin/", "/lib/", "/etc/", "/opt/")
_CACHE = re.compile(r"cache|wisdom|(^|/)\.\w", re.IGNORECASE)
_SETTINGS = re.compile(r"(^|/)\.config/|(rc|\.(env|conf|cfg|ini|toml|ya?ml))$")


class UsedFiles:
    def __init__(
        self, work: Path, folder: Path, copies: Callable[[], Mapping[Path, Path | None]] = dict
    ) -> None:
        """`copies` gives the sources of those copies in the work folder that must be tracked."""
        self._copies = copies
        self._work = work
        self._folder = folder
        # A file's time comes from a coarser clock than `time.time`, so a new file tells it.
        with tempfile.TemporaryFile(dir=work) as new:
            self._started = os.fstat(new.fileno()).st_mtime
        self._pending = Accesses()
        self._inputs: set[str] = set()
        self._caches: set[str] = set()
        """The inputs that, to judge by their names, may be a cache of the program's own."""
        self.left_outside: set[str] = set()
        """The files that programs have left outside the work folder, in drivers' caches too."""

    def add(self, accesses: Accesses) -> None:
        self._pending |= accesses

    def sift(self, seen: Accesses, environment: Mapping[str, str]) -> Accesses:
        """Keeps, of all that a watch has seen, what the engine needs to know."""
        seen |= Accesses(self._sources(seen.read - seen.written))
        read = worth_tracking(seen, [self._work], environment)
        seen |= Accesses(written=read & _tuners_own_output())
        written = lasting_writes(seen, self._inputs, [self._work], environment)
        read -= written
        self._caches = self._caches.union(filter(self._may_be_cache, read - self._inputs)) - written
        self._inputs = (self._inputs | read) - written
        written_files = (Path(path) for path in seen.written - self.left_outside)
        outside = (path for path in written_files if not path.is_relative_to(self._work))
        self.left_outside.update(map(str, filter(os.path.isfile, outside)))
        return Accesses(read, written)

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        """A cache that changes during a run is taken to have been written by that run.

        The watched runs may only have read it, because it held their entries already.
        """
        before = {path: stamp(Path(path)) for path in self._caches}
        yield
        written = frozenset(path for path in before if stamp(Path(path)) != before[path])
        self._caches -= written
        self.add(Accesses(written=written))

    def guess(self, words: Sequence[str], inputs: Iterable[Path]) -> tuple[Accesses, set[Path]]:
        """Stands in for a watch. Gives the sources that the words lead to, and the other files.

        Any of those others could as well be written as read, so they cannot be tracked.
        """
        tops = [path for path in self._copies().values() if path]
        inside = (file for top in tops for file in islice(top.rglob("*"), mentions.MAX_FILES))
        copied = {file for file in (*tops, *inside) if file.is_file() and ".git" not in file.parts}
        found = mentions.mentioned(words, [*inputs, *copied], [self._folder])
        found = {path for path in found if path.stat().st_mtime < self._started}
        found = {path for path in found if not path.resolve().is_relative_to(self._work.resolve())}
        # A run can write only to its copy, so a copied file that the words name is an input.
        named = {path for path in found & copied if any(path.name in word for word in words)}
        sources = named.union(filter(mentions.is_source, found))
        others = {path for path in found - sources if not str(path).startswith(_SYSTEM)}
        return Accesses(frozenset(map(str, sources))), others

    def forget(self) -> None:
        self._pending = Accesses()

    def annotate(self, outcome: Outcome) -> Outcome:
        files, self._pending = self._pending, Accesses()
        return replace(outcome, read=files.read - files.written, written=files.written)

    def _sources(self, read: Iterable[str]) -> frozenset[str]:
        """The user's files whose copies were read."""
        copies = self._copies()
        copies = {**copies, **{copy.resolve(): source for copy, source in copies.items()}}
        inside = prefixes([self._work])
        sources = set()
        for path in (Path(path) for path in read if copies and path.startswith(inside)):
            copy = next((top for top in (path, *path.parents) if top in copies), None)
            if copy and (source := copies[copy]):
                sources.add(absolute(str(source), str(path.relative_to(copy))))
        return frozenset(sources)

    def _may_be_cache(self, path: str) -> bool:
        # What the path shares with the study's folder says nothing about the file.
        name = path
        with suppress(ValueError):  # On Windows, it may be on another drive.
            name = os.path.relpath(path, self._folder)
        is_named_so = _CACHE.search(name) and not _SETTINGS.search(name)
        return bool(is_named_so) and not mentions.is_source(Path(path))


def stamp(path: Path) -> tuple[int, int] | None:
    """None for a folder, whose own time changes whenever a log or an export is put into it."""
    with suppress(OSError):
        status = path.stat()
        return None if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)
    return None


@cache
def _tuners_own_output() -> frozenset[str]:
    """The database and a log may lie in the study's folder, where a `cp -r` reads them too."""
    with suppress(psutil.Error):
        files = psutil.Process(os.getppid()).open_files()
        return frozenset(file.path for file in files if getattr(file, "mode", "r") != "r")
    return frozenset()
