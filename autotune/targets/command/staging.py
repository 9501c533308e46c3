"""Copies a file or a folder of the user's, so that a program never works on the original."""

import os
import shutil
import stat
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from autotune.study.load import database_files, is_own_database

# Older than any write, so that a change shows even where timestamps are coarse.
_LONG_AGO = 1_000_000_000
_PRODUCT_SUFFIXES = (".o", ".obj", ".a", ".lib", ".so", ".exe")
MAX_UNNAMED_BYTES = 2**28


def stage(source: Path, home: Path, leave_out: Set[Path]) -> bool:
    """Copies `source` to `home`. Returns whether it holds a database of the tuner's, left out."""
    databases = []

    def ignore(folder: str, names: list[str]) -> set[str]:
        kept = [path for name in names if _can_be_copied(path := Path(folder, name))]
        databases.extend(own := [path for path in kept if is_own_database(path)])
        unwanted = {file for path in own for file in database_files(path)}
        above = Path(folder).resolve()
        return set(names) - {
            path.name
            for path in kept
            if path not in unwanted and path not in leave_out and not _leads_back(path, above, home)
        }

    if source.is_dir():
        shutil.copytree(source, home, ignore=ignore)
    else:
        shutil.copy(source, home)
    for entry in (home, *home.rglob("*")):
        mode = entry.stat().st_mode
        entry.chmod(mode | stat.S_IWUSR)
        # `make` must not take the products of the user's own build for up to date.
        age = _LONG_AGO - 1000 * _is_product(source.name if entry == home else entry.name, mode)
        os.utime(entry, (age, age))
    return bool(databases)


def project_entries(folder: Path, work: Path) -> list[Path]:
    """What a build is given of a folder that it needs as a whole: all but large data."""
    entries = list(filter(_can_be_copied, sorted(folder.iterdir())))
    own = {file for path in entries if is_own_database(path) for file in database_files(path)}
    return [
        path
        for path in entries
        if path not in own
        and not work.resolve().is_relative_to(path.resolve())
        and not _is_large(path)
        # CMake refuses a build folder that was configured in another place.
        and path.name != "CMakeCache.txt"
        and not os.path.exists(path / "CMakeCache.txt")  # noqa: PTH110 (also for a file)
    ]


def _can_be_copied(path: Path) -> bool:
    """A socket, a pipe, a broken link or another user's private file cannot."""
    return os.access(path, os.R_OK) and (path.is_file() or path.is_dir())


def _is_large(path: Path) -> bool:
    size = path.stat().st_size
    for entry in path.rglob("*"):
        with suppress(OSError):
            size += entry.stat().st_size
        if size > MAX_UNNAMED_BYTES:
            break
    return size > MAX_UNNAMED_BYTES


def _leads_back(path: Path, folder: Path, home: Path) -> bool:
    """Whether copying this would never end: it is a link to a parent, or the work folder."""
    if not path.is_dir():
        return False
    target = path.resolve()
    # `home` is work/runs/staged/input.
    return folder.is_relative_to(target) or target == home.resolve().parents[2]


def _is_product(name: str, mode: int) -> bool:
    is_program = stat.S_ISREG(mode) and mode & stat.S_IXUSR and "." not in name
    return name.endswith(_PRODUCT_SUFFIXES) or bool(is_program and name != "configure")
