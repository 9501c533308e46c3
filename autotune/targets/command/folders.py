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
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from autotune.targets.command.staging import project_entries, stage
from autotune.targets.command.templates import FilledTemplate

SPARE_BYTES = 2**30
"""The copies of files that only other configurations name may take up this much."""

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


@dataclass
class _Staged:
    source: Path
    home: Path
    """Where the copy lies between runs."""
    signature: Signature
    is_tracked: bool
    """Whether the fingerprint leaves its source out, so that what is read of it must be tracked."""


@dataclass
class _Loan:
    """What a folder has been given, by the names in it."""

    copies: dict[str, _Staged] = field(default_factory=dict)
    templates: set[str] = field(default_factory=set)


class Folders:
    def __init__(self, work: Path, keep: Sequence[str], read_back: set[str]) -> None:
        """`keep` names what passes from run to run; results that are `read_back` never do."""
        self.root = Path(tempfile.mkdtemp(prefix="runs-", dir=work))
        self._keep = keep
        self._read_back = read_back
        self._kept = self.root / "kept"
        self._staged: dict[tuple[str, Path], _Staged] = {}
        self._loans: dict[Path, _Loan] = {}
        self._spare: dict[tuple[str, Path], int] = {}
        """The sizes of the copies that `write` has made, with the least recently used first."""

    @contextmanager
    def inputs(self, folder: Path, files: Mapping[str, Path]) -> Iterator[None]:
        """Lends the inputs to a folder. Afterwards it takes back those that are unchanged."""
        loan = self._loans[folder] = _Loan()
        try:
            for name, source in files.items():
                self._lend(folder, name, source, is_listed=True)
            yield
        finally:
            del self._loans[folder]
            for name in loan.templates:
                remove(folder / name)
            for name, staged in reversed(list(loan.copies.items())):
                if signature(folder / name) == staged.signature:
                    _move(folder / name, staged.home)
            while len(self._spare) > len(loan.copies) and sum(self._spare.values()) > SPARE_BYTES:
                del self._spare[oldest := next(iter(self._spare))]
                remove(self._staged[oldest].home)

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
            # A folder that the build has worked in comes with its products.
            lent = {n: path for n, path in files.items() if not (built and (built / n).is_dir())}
            try:
                with self.inputs(folder, lent):
                    yield folder
            finally:
                self._save_kept(folder, files)
        finally:
            remove(folder)

    def write(self, folder: Path, contents: Mapping[str, FilledTemplate | Path]) -> None:
        """Within `inputs`, adds templates to the folder, and copies of the files that it lacks."""
        for name, content in contents.items():
            if isinstance(content, FilledTemplate):
                self._loans[folder].templates.add(name)
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                remove(folder / name)
                (folder / name).write_bytes(content.content)
                (folder / name).chmod(content.mode)
            elif name == ".":
                entries = project_entries(content, self.root.parent)
                self.write(folder, {path.name: path for path in entries})
            elif not os.path.lexists(folder / name) and name not in self._read_back:
                self._lend(folder, name, content, is_listed=False)

    def tracked_copies(self) -> dict[Path, Path | None]:
        """The source of each lent copy that is not in the fingerprint. A template has none."""
        copies: dict[Path, Path | None] = {}
        for folder, loan in self._loans.items():
            copies |= {folder / n: one.source for n, one in loan.copies.items() if one.is_tracked}
            copies |= dict.fromkeys(folder / name for name in loan.templates)
        return copies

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

    def _lend(self, folder: Path, name: str, source: Path, *, is_listed: bool) -> None:
        """`is_listed` says that it is one of the study's `files`."""
        staged = self._staged.get((name, source))
        if not staged or not staged.home.exists():
            home = Path(tempfile.mkdtemp(dir=self.root)) / "input"
            # The result of the user's own run must not pass for that of a run that wrote none.
            results = [Path(result) for result in self._read_back if not is_listed]
            stale = {source / one.relative_to(name) for one in results if one.is_relative_to(name)}
            is_tracked = stage(source, home, stale) or not is_listed
            staged = self._staged[name, source] = _Staged(source, home, signature(home), is_tracked)
        if not is_listed:
            self._spare.pop((name, source), None)
            self._spare[name, source] = sum(size for _, _, size, _ in staged.signature)
        _move(staged.home, folder / name)
        self._loans[folder].copies[name] = staged


def _move(source: Path, destination: Path) -> None:
    try:
        source.rename(destination)
    except OSError:  # The folder is missing, or something is in the way.
        destination.parent.mkdir(parents=True, exist_ok=True)
        remove(destination)
        source.rename(destination)
