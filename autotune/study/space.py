"""The valid configurations: counted, sampled and listed without forming the whole product.

A point is one index into each parameter's values. Parameters that constraints tie together share
a table of their valid combinations, and the space is the product of those tables. A constraint
whose table would be too large stays out of them and is tested point by point; the count is then
an estimate.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from autotune.errors import StudyError
from autotune.model import Config, Value
from autotune.study.constraint import Constraint

Points = NDArray[np.int32]
Mask = NDArray[np.bool_]

MAX_TABLE_ROWS = 3_000_000
MAX_EVALUATIONS = 1_000_000
MAX_DRAWS = 2_000_000
CHUNK = 4096


@dataclass(frozen=True)
class Count:
    valid: int
    exact: bool


@dataclass(frozen=True)
class _Table:
    columns: tuple[int, ...]
    rows: Points

    @cached_property
    def _sorted(self) -> NDArray[np.void]:
        return np.sort(_as_keys(self.rows))

    def holds(self, points: Points) -> Mask:
        keys = _as_keys(points[:, self.columns])
        found = np.searchsorted(self._sorted, keys).clip(max=len(self.rows) - 1)
        matches: Mask = self._sorted[found] == keys
        return matches

    def project(self, wanted: set[int]) -> tuple["_Table", NDArray[np.intp]]:
        """The distinct rows of some columns, and which of them each row here became."""
        kept = [place for place, column in enumerate(self.columns) if column in wanted]
        rows = self.rows[:, kept]
        _, first, inverse = np.unique(_as_keys(rows), return_index=True, return_inverse=True)
        return _Table(tuple(self.columns[place] for place in kept), rows[first]), inverse


def _as_keys(rows: Points) -> NDArray[np.void]:
    return np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()


class Space:
    """The parameters' values, and which combinations of them are valid.

    `listed` restricts the space to the given configurations, as a recording does.
    """

    def __init__(
        self,
        parameters: Mapping[str, Sequence[Value]],
        constraints: Sequence[Constraint] = (),
        listed: Iterable[Mapping[str, Value]] | None = None,
    ) -> None:
        self.names = tuple(parameters)
        self.values = tuple(tuple(values) for values in parameters.values())
        self._constraints = tuple(constraints)
        self._indices = [{(type(v), v): i for i, v in enumerate(vs)} for vs in self.values]
        self._objects = [np.array(values, dtype=object) for values in self.values]
        self._unlisted: list[Constraint] = []
        if listed is None:
            self._tables = [
                _Table((column,), np.arange(len(values), dtype=np.int32)[:, None])
                for column, values in enumerate(self.values)
            ]
        else:
            rows = np.array([self.locate(config) for config in listed], dtype=np.int32)
            self._tables = [_Table(tuple(range(len(self.names))), rows)]
        self._tabulate()

    @property
    def raw_size(self) -> int:
        """The number of combinations before any constraint."""
        return math.prod(map(len, self.values))

    @cached_property
    def count(self) -> Count:
        product = math.prod(len(table.rows) for table in self._tables)
        if not self._unlisted:
            return Count(product, exact=True)
        rng, drawn, accepted = np.random.default_rng(0), 0, 0
        while drawn < MAX_DRAWS and accepted < 2000:
            accepted += len(self._sift(self._draw(rng, CHUNK)))
            drawn += CHUNK
        if not accepted:
            raise StudyError(
                f"none of {drawn:,} random configurations keeps "
                f"{', '.join(constraint.name for constraint in self._unlisted)}; "
                "loosen that, or narrow the parameters to where it holds",
                "constraints",
            )
        return Count(product * accepted // drawn, exact=False)

    def config(self, point: Iterable[int]) -> Config:
        chosen = zip(self.names, self.values, point, strict=True)
        return Config({name: values[index] for name, values, index in chosen})

    def locate(self, config: Mapping[str, Value]) -> tuple[int, ...] | None:
        """The configuration's point, valid or not; None if it has other names or values."""
        if len(config) != len(self.names):
            return None
        try:
            values = [config[name] for name in self.names]
            return tuple(i[type(v), v] for i, v in zip(self._indices, values, strict=True))
        except KeyError:
            return None

    def __contains__(self, config: Mapping[str, Value]) -> bool:
        point = self.locate(config)
        return point is not None and bool(self.admits(np.array([point], dtype=np.int32))[0])

    def admits(self, points: Points) -> Mask:
        """Which of these points are valid."""
        points = points.astype(np.int32, copy=False)
        valid = np.ones(len(points), dtype=bool)
        for table in self._tables:
            if len(table.rows) < math.prod(len(self.values[c]) for c in table.columns):
                valid &= table.holds(points)
        for constraint in self._unlisted:
            valid[valid] = self._test(constraint, dict(enumerate(points[valid].T)), valid.sum())
        return valid

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        """Uniform valid points, with replacement; fewer only if valid ones are very rare."""
        found = self._sift(self._draw(rng, count))
        for _ in range(MAX_DRAWS // CHUNK):
            if len(found) >= count:
                break
            found = np.concatenate([found, self._sift(self._draw(rng, CHUNK))])
        return found[:count]

    def chunks(self) -> Iterator[Points]:
        """Every valid point once, a few thousand at a time."""
        sizes = [len(table.rows) for table in self._tables]
        total = math.prod(sizes)
        for start in range(0, total, CHUNK):
            kind = np.int64 if total < 2**63 else object
            numbers = np.arange(start, min(start + CHUNK, total), dtype=kind)
            choices: list[NDArray[np.int64]] = []
            for size in reversed(sizes):
                choices.insert(0, (numbers % size).astype(np.int64))
                numbers = numbers // size
            yield self._sift(self._assemble(choices))

    def _draw(self, rng: np.random.Generator, count: int) -> Points:
        return self._assemble([rng.integers(len(t.rows), size=count) for t in self._tables])

    def _assemble(self, choices: Sequence[NDArray[np.int64]]) -> Points:
        points = np.empty((len(choices[0]), len(self.names)), dtype=np.int32)
        for table, chosen in zip(self._tables, choices, strict=True):
            points[:, table.columns] = table.rows[chosen]
        return points

    def _sift(self, points: Points) -> Points:
        for constraint in self._unlisted:
            points = points[self._test(constraint, dict(enumerate(points.T)), len(points))]
        return points

    def _columns(self, constraint: Constraint) -> set[int]:
        return {self.names.index(name) for name in constraint.parameters}

    def _test(self, constraint: Constraint, indices: Mapping[int, Points], rows: int) -> Mask:
        columns = {
            self.names[column]: self._objects[column][indices[column]].tolist()
            for column in self._columns(constraint)
        }
        return np.fromiter(map(bool, constraint.test(columns, int(rows))), dtype=bool, count=rows)

    def _touched(self, constraint: Constraint) -> list[_Table]:
        columns = self._columns(constraint)
        return [table for table in self._tables if columns.intersection(table.columns)]

    def _tabulate(self) -> None:
        """Applies the cheapest constraint first, so that the dearer ones meet smaller tables."""

        def rows(constraint: Constraint) -> int:
            return math.prod(len(table.rows) for table in self._touched(constraint))

        waiting = list(self._constraints)
        applied: list[Constraint] = []
        while waiting:
            constraint = min(waiting, key=rows)
            waiting.remove(constraint)
            if rows(constraint) > MAX_TABLE_ROWS or not self._join(constraint, applied):
                self._unlisted.append(constraint)
            else:
                applied.append(constraint)
        self._tables.sort(key=lambda table: min(table.columns))

    def _join(self, constraint: Constraint, applied: Sequence[Constraint]) -> bool:
        """Merges the tables that a constraint touches, testing each distinct combination once."""
        tables = self._touched(constraint)
        projected = [table.project(self._columns(constraint)) for table in tables]
        shape = [len(distinct.rows) for distinct, _ in projected]
        if math.prod(shape) > MAX_EVALUATIONS:
            return False
        indices = {
            column: distinct.rows[chosen.ravel(), place]
            for (distinct, _), chosen in zip(projected, np.indices(shape), strict=True)
            for place, column in enumerate(distinct.columns)
        }
        holds = self._test(constraint, indices, math.prod(shape)).reshape(shape)
        columns = tuple(column for table in tables for column in table.columns)
        if not holds.any():
            others = [c.name for c in applied if self._columns(c).intersection(columns)]
            together = f" together with {', '.join(others)}" if others else ""
            raise StudyError(
                f"no configuration keeps this{together}; loosen it or add parameter values",
                f"constraints.{constraint.name}",
            )
        if tables:
            kept = np.nonzero(holds[np.ix_(*(inverse for _, inverse in projected))])
            rows = np.hstack([table.rows[k] for table, k in zip(tables, kept, strict=True)])
            rest = [table for table in self._tables if table.columns[0] not in columns]
            self._tables = [*rest, _Table(columns, rows)]
        return True
