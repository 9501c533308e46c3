"""Tables of trials or samples. With several problems, they gain the problems' values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from autotune.formats.dataset import Dataset
from autotune.report.data import read_dataset
from autotune.report.findings import Findings
from autotune.report.problems.overview import Overview
from autotune.store import database
from autotune.store.queries import JudgedQueries, Queries

Columns = Mapping[str, Sequence[Any]]


def each_search(findings: Findings) -> Iterator[tuple[Findings, Queries]]:
    """That of each problem, from one consistent view of the database."""
    members = findings.members.values() if isinstance(findings, Overview) else [findings]
    with database.reading(findings.db) as connection:
        for own in members:
            yield own, JudgedQueries(connection, own.search.id, list(own.search.parameters))


def columns_of(findings: Findings, read: Callable[[Dataset, Queries], Columns]) -> Columns:
    tables = [
        (own, read(read_dataset(own, stored), stored)) for own, stored in each_search(findings)
    ]
    if not isinstance(findings, Overview):
        return tables[0][1]
    names = dict.fromkeys(name for _, table in tables for name in table)
    values = {f"problem_{n}" if n in names else n: n for n in findings.names}
    joined: dict[str, list[Any]] = {name: [] for name in (*values, *names)}
    for own, table in tables:
        rows = len(next(iter(table.values())))
        for column, name in values.items():
            joined[column] += [own.search.problem[name]] * rows
        for name in names:
            joined[name] += table.get(name, [None] * rows)
    return joined
