"""Has a configuration ever been wrong, or crashed? Every command that hands one out asks here.

A fault counts for every problem that was tuned with the same files on the same device. A launch
that does not fit and a timeout concern only their own problem, and so are no faults here. Nor is a
failure that was the machine's, because its trial has been reopened.

`lookup` imports this, so it uses only the standard library, and reads every released format.
"""

import json
import os
import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from autotune.model import Config, Status, Value

KERNEL_LABEL = "tune_kernel"
_LATEST_FIRST = """
    SELECT id, label, parts, problem FROM searches
    ORDER BY (SELECT max(id) FROM runs WHERE search_id = searches.id) DESC
"""
_OUT_OF_MEMORY = ("SIGKILL", "the whole tuner died")
"""A crash with such a reason depends on the size of the problem, as a timeout does."""


class Fault(NamedTuple):
    status: Status
    reason: str

    def __str__(self) -> str:
        return f"{'was wrong' if self.status is Status.WRONG else 'crashed'} ({self.reason})"


class Basis(NamedTuple):
    """What one search was measured with."""

    id: int
    label: str
    parts: Mapping[str, str]
    problem: Mapping[str, Value]
    files: Mapping[str, str]
    """The digest of each file that it was seen to read, by its path."""

    def differences(self, other: "Basis") -> list[str]:
        """What both were measured with, but with different content."""
        ours, theirs = {**self.parts, **self.files}, {**other.parts, **other.files}
        differing = [name for name in ours if theirs.get(name, ours[name]) != ours[name]]
        # The arrays that `tune_kernel` writes are the problem's data, and not the user's code.
        data = (".npy", ".npz") if self.label == KERNEL_LABEL else ()
        return sorted(name for name in differing if not name.endswith(data))

    def is_like(self, other: "Basis") -> bool:
        """Whether both have the same target, device and driver, and no file that differs."""

        def setting(basis: Basis) -> set[str]:
            return {name for name in basis.parts if name.startswith(("$", "the ["))}

        return setting(self) == setting(other) and not self.differences(other)


def bases(connection: sqlite3.Connection) -> dict[int, Basis]:
    """Each search by its id. The one that was run last comes first."""
    files: dict[int, dict[str, str]] = {}
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'files'").fetchone():
        query = "SELECT search_id, path, digest FROM files WHERE digest IS NOT NULL ORDER BY id"
        for id, path, digest in connection.execute(query):
            files.setdefault(id, {})[os.fsdecode(path)] = digest
    return {
        id: Basis(id, label, json.loads(parts), json.loads(problem), files.get(id, {}))
        for id, label, parts, problem in connection.execute(_LATEST_FIRST).fetchall()
    }


def known_faults(
    connection: sqlite3.Connection, search_id: int, *, own: bool = True
) -> dict[str, Fault]:
    """The faults that count for a search, by the configuration's key. `own` includes its own."""
    searches = bases(connection)
    asking = searches[search_id]
    # An earlier search of a problem was replaced after an edit, perhaps of a mistaken reference.
    latest = {Config(asking.problem): asking}
    for search in searches.values():
        if asking.is_like(search):
            latest.setdefault(Config(search.problem), search)
    faults: dict[str, Fault] = {}
    for problem, search in latest.items():
        query = "SELECT config, status, reason FROM trials WHERE search_id = ? AND status IN (?, ?)"
        rows = connection.execute(query, (search.id, "wrong", "crashed")).fetchall()
        if search is asking:
            faults |= {key: Fault(Status(status), reason) for key, status, reason in rows if own}
        elif len(rows) < 2 or _has_a_pass(connection, search.id):
            for key, status, reason in rows:
                if status == "wrong" or not any(sign in reason for sign in _OUT_OF_MEMORY):
                    why = f"in the run for {problem}: {reason}"
                    faults.setdefault(key, Fault(Status(status), why))
    return faults


def _has_a_pass(connection: sqlite3.Connection, search_id: int) -> bool:
    """If every configuration fails on a problem, the problem or its reference is at fault."""
    query = "SELECT 1 FROM trials WHERE search_id = ? AND runs > 0"
    return connection.execute(query, (search_id,)).fetchone() is not None
