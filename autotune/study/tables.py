"""Tables of the valid combinations of parameters that constraints tie together."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from autotune.errors import StudyError
from autotune.study.constraint import Constraint

Points = NDArray[np.int32]
Mask = NDArray[np.bool_]
Test = Callable[[Constraint, Mapping[int, Points], int], Mask]

MAX_TABLE_ROWS = 3_000_000
MAX_EVALUATIONS = 1_000_000


class Combinations(Protocol):
    """Numbered combinations of the values of some columns."""

    @property
    def columns(self) -> tuple[int, ...]: ...

    @property
    def size(self) -> int: ...

    def take(self, numbers: NDArray[Any]) -> Points: ...


@dataclass(frozen=True)
class Table:
    columns: tuple[int, ...]
    rows: Points

    @property
    def size(self) -> int:
        return len(self.rows)

    def take(self, numbers: NDArray[Any]) -> Points:
        return self.rows[numbers.astype(np.int64, copy=False)]

    def holds(self, points: Points) -> Mask:
        keys = self._keys(points[:, self.columns])
        found = np.searchsorted(self._sorted, keys).clip(max=self.size - 1)
        matches: Mask = self._sorted[found] == keys
        return matches

    def project(self, wanted: set[int]) -> tuple["Table", NDArray[np.intp]]:
        """The distinct rows of some columns, and which of them each row here became."""
        kept = [place for place, column in enumerate(self.columns) if column in wanted]
        part = Table(tuple(self.columns[place] for place in kept), self.rows[:, kept])
        _, first, inverse = np.unique(part._keys(part.rows), return_index=True, return_inverse=True)
        return Table(part.columns, part.rows[first]), inverse

    @cached_property
    def _sorted(self) -> NDArray[Any]:
        return np.sort(self._keys(self.rows))

    @cached_property
    def _shape(self) -> list[int]:
        """Each column has room for one more index, which stands for all that the table lacks."""
        return [int(column.max(initial=0)) + 2 for column in self.rows.T]

    def _keys(self, rows: Points) -> NDArray[Any]:
        """One item for each row. Numbers sort much faster than bytes do, but may not suffice."""
        if math.prod(self._shape) < 2**63:
            return np.asarray(np.ravel_multi_index(tuple(rows.T), self._shape, mode="clip"))
        return np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()


def nothing_keeps(names: Sequence[str]) -> StudyError:
    """The error for constraints that leave no configuration. It is located at the first."""
    together = f" together with {', '.join(names[1:])}" if names[1:] else ""
    return StudyError(
        f"no configuration keeps this{together}; loosen it or add parameter values",
        f"constraints.{names[0]}",
    )


def tabulate(
    tables: Sequence[Table], constraints: Sequence[Constraint], names: Sequence[str], test: Test
) -> tuple[list[Table], list[Constraint]]:
    """Returns the joined tables, and the constraints whose table would be too large.

    It applies the cheapest constraint first, so that the dearer ones meet smaller tables.
    """

    def columns(constraint: Constraint) -> set[int]:
        return set(map(names.index, constraint.parameters))

    def touched(constraint: Constraint) -> list[Table]:
        used = columns(constraint)
        return [table for table in tables if used.intersection(table.columns)]

    def rows(constraint: Constraint) -> int:
        return math.prod(table.size for table in touched(constraint))

    waiting = list(constraints)
    applied: list[Constraint] = []
    left_out: list[Constraint] = []
    while waiting:
        constraint = min(waiting, key=rows)
        waiting.remove(constraint)
        parts, joined = touched(constraint), None
        if rows(constraint) <= MAX_TABLE_ROWS:
            joined = _join(parts, constraint, columns(constraint), test)
        if joined is None:
            left_out.append(constraint)
            continue
        if not joined.size:
            others = [c.name for c in applied if columns(c).intersection(joined.columns)]
            raise nothing_keeps([constraint.name, *others])
        applied.append(constraint)
        if parts:
            tables = [*(t for t in tables if t.columns[0] not in joined.columns), joined]
    return sorted(tables, key=lambda table: min(table.columns)), left_out


def _join(tables: list[Table], constraint: Constraint, used: set[int], test: Test) -> Table | None:
    """Tests each distinct combination once. It gives None if those are too many."""
    projected = [table.project(used) for table in tables]
    shape = [distinct.size for distinct, _ in projected]
    if math.prod(shape) > MAX_EVALUATIONS:
        return None
    indices = {
        column: distinct.rows[chosen.ravel(), place]
        for (distinct, _), chosen in zip(projected, np.indices(shape), strict=True)
        for place, column in enumerate(distinct.columns)
    }
    holds = test(constraint, indices, math.prod(shape)).reshape(shape)
    if not tables:
        return Table((), np.empty((int(holds), 0), dtype=np.int32))
    kept = np.nonzero(holds[np.ix_(*(inverse for _, inverse in projected))])
    rows = np.hstack([table.rows[k] for table, k in zip(tables, kept, strict=True)])
    return Table(tuple(column for table in tables for column in table.columns), rows)
