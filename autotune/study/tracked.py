"""Files that a study was seen to read. A result holds only while they are unchanged."""

import hashlib
import os
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

MISSING = "missing"
PICKLED = ".pickled-function"
"""The suffix of a saved function, whose first line is a digest of what it does."""
RECENT_S = 2.0
"""A file that is younger than this could change again without its timestamps showing it."""


@dataclass(frozen=True)
class TrackedFile:
    path: str
    folder: str
    """Where the study was at the time, so that its files can be found after it has moved."""
    input: str
    """The key of the `[[checks]]` input that read it, or "" for the timed problem."""
    digest: str | None
    """None for a file that the study's own runs write, which is never compared."""
    stamp: str = ""
    """While this is the same, the file need not be read again."""

    @classmethod
    def of(cls, path: str, folder: Path, input: str) -> "TrackedFile":
        resolved = folder.resolve()
        home = resolved if Path(path).is_relative_to(resolved) else folder
        return cls(path, str(home), input, MISSING).today(folder)

    @property
    def is_inside(self) -> bool:
        return Path(self.path).is_relative_to(self.folder)

    @property
    def name(self) -> str:
        return str(Path(self.path).relative_to(self.folder)) if self.is_inside else self.path

    def locate(self, folder: Path) -> str:
        """Where the file is now. One outside the study's folder may or may not have moved too."""
        if self.folder == str(folder):
            return self.path
        if self.is_inside:
            return str(folder / self.name)
        if Path(self.path).drive.lower() != Path(self.folder).drive.lower():
            return self.path
        moved = os.path.normpath(folder / os.path.relpath(self.path, self.folder))
        return moved if Path(moved).is_file() else self.path

    def today(self, folder: Path) -> "TrackedFile":
        """This file with the content that it has now."""
        path = Path(self.locate(folder))
        try:
            stamp = stamp_of(path)
            if stamp and stamp == self.stamp:
                return self
            digest = content_digest(path) if path.is_file() else MISSING
        except OSError:
            stamp, digest = "", MISSING
        return replace(self, digest=digest, stamp=stamp)

    def matches(self, patterns: Iterable[str], folder: Path) -> bool:
        """A pattern is a path from the study's folder, with wildcards, and covers all below it."""
        path = self.locate(folder)
        full = [os.path.normpath(folder / Path(pattern).expanduser()) for pattern in patterns]
        full += [os.path.realpath(pattern) for pattern in full]
        return any(fnmatchcase(path, f"{one}{end}") for one in full for end in ("", f"{os.sep}*"))


def stamp_of(path: Path) -> str:
    """Differs after any change to the file. It is empty if the file is too recent for that."""
    status = path.stat()
    # On Windows, `st_ctime` is when the file was made.
    changed = status.st_mtime if sys.platform == "win32" else status.st_ctime
    if abs(time.time() - changed) < RECENT_S:
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def content_digest(path: Path) -> str:
    stamp = stamp_of(path)
    return _remembered_digest(path, stamp) if stamp else _digest(path)


@lru_cache(maxsize=4096)
def _remembered_digest(path: Path, stamp: str) -> str:
    return _digest(path)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        if path.suffix == PICKLED:
            return file.readline().decode().strip()
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
