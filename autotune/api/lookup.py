"""Finds a tuned configuration for an application at start-up.

Only the standard library is imported, so this reads the database with SQL of its own.
"""

import json
import logging
import math
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, Protocol, overload

from autotune import dispatch
from autotune.errors import StudyError
from autotune.model import Config, Value
from autotune.store.faults import KERNEL_LABEL, Basis, bases, known_faults
from autotune.store.uri import database_uri

APPLICATION_ID = 0x41544E45
FORMAT = 3
"""The newest database format that the queries here are known to fit."""
_BUSY_TIMEOUT_S = 2
_log = logging.getLogger("autotune")


class OpenCLDevice(Protocol):
    """A `pyopencl.Device` is one."""

    @property
    def name(self) -> str: ...

    @property
    def driver_version(self) -> str: ...


class _Search(NamedTuple):
    basis: Basis
    device: str
    driver: str
    confirmed: dict[str, Value] | None


class _MissError(Exception):
    """Why the fallback is used."""


@overload
def lookup(
    db: str | os.PathLike[str],
    device: str | OpenCLDevice,
    problem: Mapping[str, Value] | None = None,
    *,
    fallback: Mapping[str, Value],
    nearest: bool = False,
) -> dict[str, Value]: ...


@overload
def lookup(
    db: str | os.PathLike[str],
    device: str | OpenCLDevice,
    problem: Mapping[str, Value] | None = None,
    *,
    fallback: None = None,
    nearest: bool = False,
) -> dict[str, Value] | None: ...


def lookup(
    db: str | os.PathLike[str],
    device: str | OpenCLDevice,
    problem: Mapping[str, Value] | None = None,
    *,
    fallback: Mapping[str, Value] | None = None,
    nearest: bool = False,
) -> dict[str, Value] | None:
    """The confirmed configuration for a device and a problem, or else `fallback`.

    `device` is a device's name, or a `pyopencl.Device`, whose driver must then match too. With
    `nearest`, the closest size that was tuned stands in for one that was not. A missing or
    unreadable database is no error; the logger `autotune` gets the reason for each fallback.
    """
    try:
        uri = database_uri(Path(db), "ro")
        with closing(sqlite3.connect(uri, _BUSY_TIMEOUT_S, uri=True)) as connection:
            connection.execute("BEGIN")
            return _choose(connection, device, problem or {}, nearest)
    except (_MissError, StudyError, sqlite3.Error, OSError, ValueError) as miss:
        _log.info("%s has no tuned configuration to use: %s", db, miss)
        return None if fallback is None else dict(fallback)


def _searches(connection: sqlite3.Connection) -> list[_Search]:
    """The one that was run last comes first."""
    if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise _MissError("it is not an autotune database")
    if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
        raise _MissError("a newer autotune wrote it")
    searches = []
    for id, basis in bases(connection).items():
        row = connection.execute("SELECT device, verdict FROM searches WHERE id = ?", (id,))
        device, verdict = map(json.loads, row.fetchone())
        confirmed = verdict["kind"] in ("winner", "tie", "baseline")
        config = verdict["best"]["config"] if confirmed else None
        searches.append(_Search(basis, device["name"], device["driver"], config))
    return searches


def _choose(
    connection: sqlite3.Connection,
    device: str | OpenCLDevice,
    problem: Mapping[str, Value],
    nearest: bool,
) -> dict[str, Value]:
    searches = _searches(connection)
    name = (device if isinstance(device, str) else device.name).strip()
    live: dict[str, _Search] = {}
    for search in searches:
        if search.device.casefold() == name.casefold():
            live.setdefault(json.dumps(search.basis.problem, sort_keys=True), search)
    reason = f"nothing was tuned on {name} for {dict(problem)}"
    for search in _candidates(connection, list(live.values()), problem, nearest):
        if not isinstance(device, str) and device.driver_version != search.driver:
            reason = f"it was tuned with the driver {search.driver}"
        elif changed := _changed_since(search, searches[0]):
            reason = f"{', '.join(changed)} changed after it was tuned"
        elif search.confirmed is None:
            reason = "the last run confirmed no configuration"
        elif fault := known_faults(connection, search.basis.id).get(Config(search.confirmed).key):
            reason = f"the winner has since failed: it {fault}"
        else:
            return search.confirmed
    raise _MissError(reason)


def _candidates(
    connection: sqlite3.Connection,
    searches: list[_Search],
    problem: Mapping[str, Value],
    nearest: bool,
) -> Iterator[_Search]:
    """The searches of the problem itself, and then those that may stand in for it."""
    by_distance = sorted(
        ((_distance(search.basis.problem, problem), search) for search in searches),
        key=lambda pair: pair[0],
    )
    yield from (search for distance, search in by_distance if not distance)
    others = [(distance, search) for distance, search in by_distance if distance]
    if not (nearest and others):
        return
    if rule := _rule(connection, others[0][1].device, problem):
        # The rule knows the constraints. The searches that its choice has won know if it stands.
        chosen = rule.choose(problem)
        yield from (search for _, search in others if chosen and chosen == search.confirmed)
    else:
        yield from (search for distance, search in others if distance < math.inf)


def _rule(
    connection: sqlite3.Connection, device: str, problem: Mapping[str, Value]
) -> "dispatch.Rule | None":
    """That of the last study of several problems on the device, if there was one.

    A run that `--set` has held to other values than the problem's gives way to an earlier one.
    """
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'portfolios'").fetchone():
        return None
    query = "SELECT device, json_extract(content, '$.rule') FROM portfolios ORDER BY id DESC"
    texts = [text for own, text in connection.execute(query) if own.casefold() == device.casefold()]
    if not texts:
        return None
    if not texts[0]:  # The nearest winner alone could break a constraint.
        raise _MissError("the last run on several problems has made no choice")

    def misfits(stored: Mapping[str, Any]) -> int:
        return sum(problem.get(name, own) != own for name, own in stored["defaults"].items())

    rules = list(map(json.loads, filter(None, texts)))
    alike = (stored for stored in rules if _same_terms(stored, rules[0]))
    return dispatch.Rule.from_json(min(alike, key=misfits))


def _same_terms(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return all(one[key] == other[key] for key in ("constraints", "conditions", "kinds"))


def _distance(tuned: Mapping[str, Value], wanted: Mapping[str, Value]) -> float:
    """Sizes are compared by ratio; anything else must be equal."""
    total = 0.0
    for name, value in wanted.items():
        known = tuned.get(name)
        if known == value:
            continue
        if known is None or isinstance(known, bool | str) or isinstance(value, bool | str):
            return math.inf
        total += abs(math.log(known / value)) if known > 0 and value > 0 else math.inf
    return total


def _changed_since(search: _Search, latest: _Search) -> list[str]:
    """A run on one problem or device that saw edited code outdates the results of the others."""
    basis = search.basis
    if search.device != latest.device:  # Another machine has its own system libraries.
        basis = basis._replace(files={})

    def is_code(name: str) -> bool:
        # The table that `tune_kernel` writes follows the arrays that it is given.
        generated = basis.label == KERNEL_LABEL and name.endswith("] table")
        return not (generated or name in ("the device", "the driver") or name.startswith("$"))

    return list(filter(is_code, basis.differences(latest.basis)))
