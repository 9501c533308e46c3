"""Finds the stored search that a study continues, given the files as they are today."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from autotune.store import queries
from autotune.store.records import Search
from autotune.study import fingerprint
from autotune.study.case import Case
from autotune.study.tracked import TrackedFile

FOR_COMPARISON = "comparison"
"""This stands as the input of a file that only shows how a search differs from another."""


@dataclass(frozen=True)
class Match:
    own: Search | None
    """The search that was made with today's files, if there is one."""
    others: Sequence[Search]
    """The rest, with the one that was run last first."""
    changed: Sequence[str]
    """What has changed since the last run for this device model and problem."""
    shared_files: Sequence[TrackedFile]
    """What the other searches know: the files that runs write, and those that have changed."""


def match(connection: sa.Connection, case: Case, among: Sequence[Search] | None = None) -> Match:
    """`among` narrows the searches to look at, which spares each of many problems reading all."""
    searches = queries.searches(connection) if among is None else among
    own, changed = None, None
    shared: dict[str, TrackedFile] = {}
    for search in searches:
        files = queries.files(connection, search.id)
        named = fingerprint.changed(search.parts, case.parts)
        # Such a search is outdated by the named files alone, so its others need not be read.
        differs = any(name in search.parts and name in case.parts for name in named)
        seen = [] if differs else case.changed_among(files)
        shared |= {file.path: replace(file, input=FOR_COMPARISON) for file in seen}
        shared |= {file.path: file for file in files if file.digest is None}
        same_problem = (search.device.name, search.problem) == (case.device.name, case.problem)
        if same_problem and changed is None:
            changed = named or [file.name for file in seen]
        same_basis = fingerprint.digest([search.problem, search.parts]) == case.fingerprint
        if own is None and same_basis and not seen:
            own = search
    others = [search for search in searches if search is not own]
    return Match(own, others, list(dict.fromkeys(changed or ())), list(shared.values()))
