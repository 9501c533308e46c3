"""Has a configuration ever been wrong, or crashed? Every command that hands one out asks here.

A fault counts for every problem that was tuned with the same files on the same device. A launch
that does not fit and a timeout concern only their own problem, and so are no faults here. Nor is a
failure that was the machine's, because its trial has been reopened.

`lookup` imports this, so it uses only the standard library, and reads every released format.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from autotune.model import Config, Status, Value

KERNEL_LABEL, FUNCTION_LABEL = CALL_LABELS = "tune_kernel", "tune"
"""The labels of the studies that these two functions write for a call."""
CALL_INPUT = "check"
"""The problem value that chooses a call's input: 0 is timed, and the checks follow."""
NOT_ASIDE = "json_extract(runs.settings, '$.aside') IS NULL"
"""A run that is marked `aside` only stores a fault, and does not make its search the latest."""
_LATEST_FIRST = f"""
    SELECT id, label, parts, problem FROM searches
    ORDER BY (SELECT max(id) FROM runs WHERE search_id = searches.id AND {NOT_ASIDE}) DESC
"""
_DUPLICATES = """
    SELECT json_extract(settings, '$.duplicates') AS found FROM runs
    WHERE search_id = ? AND found IS NOT NULL ORDER BY id DESC LIMIT 1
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
        return sorted(name for name in differing if not self._is_data(name))

    def _is_data(self, name: str) -> bool:
        """The arguments that a call writes out are the problem's data, and not the user's code."""
        if self.label == FUNCTION_LABEL:
            return name.startswith("args.")
        return self.label == KERNEL_LABEL and name.endswith((".npy", ".npz"))

    @property
    def input(self) -> tuple[object, ...]:
        """What was computed. For a call, that includes the arguments that it was given."""
        given = (name for name in self.parts if self._is_data(name) and not name.endswith(".npz"))
        return Config(self.problem), *(self.parts[name] for name in sorted(given))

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
    # An earlier search of an input was replaced after an edit, perhaps of a mistaken reference.
    latest = {asking.input: asking}
    for search in searches.values():
        if asking.is_like(search):
            latest.setdefault(search.input, search)
    ours: dict[str, Fault] = {}
    others: dict[str, Fault] = {}
    for search in latest.values():
        query = "SELECT config, status, reason FROM trials WHERE search_id = ? AND status IN (?, ?)"
        rows = connection.execute(query, (search.id, "wrong", "crashed")).fetchall()
        if search is asking:
            ours = {key: Fault(Status(status), reason) for key, status, reason in rows}
        elif _is_credible(connection, search, asking, len(rows)):
            found = {
                key: Fault(Status(status), f"in the run for {Config(search.problem)}: {reason}")
                for key, status, reason in rows
                if status == "wrong" or not any(sign in reason for sign in _OUT_OF_MEMORY)
            }
            others = shared_faults(found, duplicates(connection, search.id)) | found | others
    shared = shared_faults(others | ours, duplicates(connection, search_id))
    return shared | others | (ours if own else {})


def duplicates(connection: sqlite3.Connection, search_id: int) -> list[list[str]]:
    """The groups of stored configurations that give the same command in a search, by their keys."""
    row = connection.execute(_DUPLICATES, (search_id,)).fetchone()
    return json.loads(row[0]) if row else []


def shared_faults(faults: Mapping[str, Fault], groups: Iterable[list[str]]) -> dict[str, Fault]:
    """The faults that configurations have only because a duplicate of theirs has them."""
    shared: dict[str, Fault] = {}
    for group in groups:
        if source := next((key for key in group if key in faults), None):
            status, reason = faults[source]
            why = f"as {Config(json.loads(source))}, which gives the same command: {reason}"
            shared |= {key: Fault(status, why) for key in group if key not in faults}
    return shared


def _is_credible(connection: sqlite3.Connection, search: Basis, asking: Basis, faults: int) -> bool:
    """If every configuration fails on an input, the input or its reference may be at fault.

    A lone failure still counts, unless the same problem has been tried again with other data.
    """
    query = "SELECT 1 FROM trials WHERE search_id = ? AND runs > 0"
    has_a_pass = connection.execute(query, (search.id,)).fetchone() is not None
    return has_a_pass or (faults < 2 and search.problem != asking.problem)
