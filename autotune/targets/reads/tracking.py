"""Chooses, of the files that were read, those whose change should restart a study."""

# Paths stay strings, since `pathlib` is several times slower and this runs for every file.
# ruff: noqa: PTH113, PTH120, PTH202

import os
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from .accesses import Accesses
from .installation import OWN_PACKAGE
from .paths import directory_entry, prefixes, resolved, source_of
from .volatile import cache_folders, is_volatile


def worth_tracking(
    accesses: Accesses,
    leave_out: Iterable[str | Path] = (),
    environment: Mapping[str, str] | None = None,
) -> frozenset[str]:
    """Gives the existing regular files that were read, and that only the user would change.

    `leave_out` names folders or files. `environment` holds the variables that the program had
    on top of this process's own, since they may move its caches.
    """
    variables = {**os.environ, **(environment or {})}
    moved = prefixes(filter(None, [variables.get("PYTHONPYCACHEPREFIX")]))
    excluded = _excluded(*map(str, [*leave_out, OWN_PACKAGE, *cache_folders(variables)]))
    written = accesses.written | _databases_with_commits(accesses.written)

    def is_input(path: str) -> bool:
        return os.path.isfile(path) and not any(
            (name + os.sep).startswith(excluded) or is_volatile(name) or _is_within(name, written)
            for name in {path, directory_entry(path), resolved(path)}
        )

    return frozenset(filter(is_input, {source_of(path, moved) for path in accesses.read}))


def lasting_writes(
    accesses: Accesses,
    inputs: Set[str],
    leave_out: Iterable[str | Path] = (),
    environment: Mapping[str, str] | None = None,
) -> frozenset[str]:
    """Gives the written files that another run could read, under each name that is known for them.

    `inputs` were worth tracking so far. Those of them that have now been written are included.
    """
    caches = cache_folders({**os.environ, **(environment or {})})
    excluded = _excluded(*map(str, [*leave_out, *caches]))
    written = {
        path
        for path in accesses.written | _databases_with_commits(accesses.written)
        if not (path + os.sep).startswith(excluded) and not is_volatile(path)
    }
    # Most of what a compiler writes is temporary and gone by now, which spares the search below.
    written = {path for path in written if path in inputs or os.path.lexists(path)}
    if not written:
        return frozenset()
    others = (
        path
        for path in inputs | accesses.read
        if _is_within(path, written) or _is_within(resolved(path), written)
    )
    return frozenset([*filter(os.path.isfile, written), *others])


@lru_cache(maxsize=16)
def _excluded(*folders: str) -> tuple[str, ...]:
    """Every build asks about the same few dozen folders, and resolving them takes milliseconds."""
    return prefixes(folders)


def _is_within(path: str, written: Set[str]) -> bool:
    """A folder that was renamed or linked into place is written with all that it holds."""
    while path not in written:
        if (parent := os.path.dirname(path)) == path:
            return False
        path = parent
    return True


def _databases_with_commits(written: Set[str]) -> set[str]:
    """A commit to SQLite's write-ahead log changes the database itself only at a later time."""
    databases = set()
    for path in written:
        with suppress(OSError):
            if path.endswith("-wal") and os.path.getsize(path):
                databases.add(path.removesuffix("-wal"))
    return databases
