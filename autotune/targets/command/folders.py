"""A clean folder for every run, without copying large inputs each time.

An input is copied once. That copy is moved into each run's folder and back out, and is copied
again only if the run changed it. The user's own file is never within the program's reach.
"""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

# Older than any write, so that a change shows even where timestamps are coarse.
_LONG_AGO = 1_000_000_000

Signature = list[tuple[str, int, int, int]]


def signature(path: Path) -> Signature:
    """Changes when anything at or below the path does."""
    paths = [path, *sorted(path.rglob("*"))] if os.path.lexists(path) else []
    stats = [(str(entry.relative_to(path)), entry.lstat()) for entry in paths]
    return [
        (name, s.st_mode, *((0, 0) if stat.S_ISDIR(s.st_mode) else (s.st_size, s.st_mtime_ns)))
        for name, s in stats
    ]


class Footprint(NamedTuple):
    """A cheap summary of a folder that may hold thousands of files."""

    entries: int
    size: int
    times: int

    def holds_more_than(self, other: "Footprint") -> bool:
        return self.entries > other.entries or self.size > other.size


def _stats(folder: str) -> Iterator[os.stat_result]:
    with suppress(PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _stats(entry.path)
            else:
                yield entry.stat(follow_symlinks=False)


def remove(path: Path) -> None:
    if not path.is_dir() or path.is_symlink():
        if sys.platform == "win32" and path.is_file() and not path.is_symlink():
            path.chmod(stat.S_IWRITE)  # Windows does not remove a read-only file.
        path.unlink(missing_ok=True)
        return
    path.chmod(stat.S_IRWXU)  # a program may leave folders that cannot be emptied
    for child in path.iterdir():
        remove(child)
    path.rmdir()


class Folders:
    def __init__(self, work: Path, keep: Sequence[str], read_back: set[str]) -> None:
        """`keep` names what passes from run to run; results that are `read_back` never do."""
        self.root = Path(tempfile.mkdtemp(prefix="runs-", dir=work))
        self._keep = keep
        self._read_back = read_back
        self._kept = self.root / "kept"
        self._staged: dict[tuple[str, Path], tuple[Path, Signature]] = {}

    @contextmanager
    def inputs(self, folder: Path, files: Mapping[str, Path]) -> Iterator[None]:
        """Lends the inputs to a folder."""
        for name, source in files.items():
            _move(self._stage(name, source), folder / name)
        try:
            yield
        finally:
            for name, source in reversed(list(files.items())):
                home, before = self._staged[name, source]
                if signature(folder / name) == before:
                    _move(folder / name, home)
                else:
                    del self._staged[name, source]

    @contextmanager
    def clean(self, files: Mapping[str, Path], built: Path | None) -> Iterator[Path]:
        # Always the same path: caches are often keyed by it.
        folder = self.root / "run"
        if self._kept.exists():
            self._kept.rename(folder)
        folder.mkdir(exist_ok=True)
        try:
            if built:
                shutil.copytree(built, folder, symlinks=True, dirs_exist_ok=True)
            try:
                with self.inputs(folder, files):
                    yield folder
            finally:
                self._save_kept(folder, files)
        finally:
            remove(folder)

    def write(self, folder: Path, contents: Mapping[str, bytes]) -> None:
        for name, content in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def drop_kept(self) -> None:
        remove(self._kept)

    def kept_footprint(self) -> Footprint:
        stats = list(_stats(str(self._kept))) if self._kept.exists() else []
        return Footprint(
            len(stats), sum(s.st_size for s in stats), sum(s.st_mtime_ns for s in stats)
        )

    def _save_kept(self, folder: Path, files: Mapping[str, Path]) -> None:
        if not self._keep:
            return
        for name in (*self._read_back, *files):
            remove(folder / name)
        for pattern in self._keep:
            for path in sorted(folder.glob(pattern)):
                if os.path.lexists(path):
                    _move(path, self._kept / path.relative_to(folder))

    def _stage(self, name: str, source: Path) -> Path:
        if (name, source) not in self._staged:
            home = Path(tempfile.mkdtemp(dir=self.root)) / "input"
            if source.is_dir():
                shutil.copytree(source, home)
            else:
                shutil.copy(source, home)
            for entry in (home, *home.rglob("*")):
                entry.chmod(entry.stat().st_mode | stat.S_IWUSR)
                os.utime(entry, (_LONG_AGO, _LONG_AGO))
            self._staged[name, source] = home, signature(home)
        return self._staged[name, source][0]


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    remove(destination)
    source.rename(destination)
