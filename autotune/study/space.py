"""The valid configurations: counted, sampled and listed without forming the whole product.

A point is one index into each parameter's values. Parameters that constraints tie together share
a table of their valid combinations, and the space is the product of those tables. A constraint
whose table would be too large is tested point by point, and the count is then an estimate. If
random points seldom keep such a constraint, it is tight, and `solving` finds its combinations.
"""

import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autotune.model import Config, Value
from autotune.study.constraint import Constraint
from autotune.study.positions import Positions
from autotune.study.tables import Combinations, Mask, Points, Table, tabulate

__all__ = ["Count", "Mask", "Points", "Space"]

MAX_DRAWS = 2_000_000
CHUNK = 4096
# Constraints are tight if fewer than 1 in 400 random points keep them. For most, a small draw is
# enough to show that they are not.
PILOT_DRAWS = (400, 16_000)
PILOT_HITS = 40


@dataclass(frozen=True)
class Count:
    valid: int
    exact: bool


class Space:
    """The parameters' values, and which combinations of them are valid.

    `listed` restricts the space to the given configurations, as a recording does. `baseline` is
    a valid configuration, from which others are sought if nothing else finds them.
    """

    def __init__(
        self,
        parameters: Mapping[str, Sequence[Value]],
        constraints: Sequence[Constraint] = (),
        listed: Iterable[Mapping[str, Value]] | None = None,
        baseline: Mapping[str, Value] | None = None,
    ) -> None:
        self.names = tuple(parameters)
        self.values = tuple(tuple(values) for values in parameters.values())
        self.positions = tuple(map(Positions, self.values))
        if listed is None:
            tables = [
                Table((column,), np.arange(len(values), dtype=np.int32)[:, None])
                for column, values in enumerate(self.values)
            ]
        else:
            rows = np.array([self.locate(config) for config in listed], dtype=np.int32)
            tables = [Table(tuple(range(len(self.names))), rows)]
        self._tables, self._untabled = tabulate(tables, constraints, self.names, self._test)
        # Points are drawn from the product of the factors, and then sifted by what is unsolved.
        self._factors: list[Combinations] = list(self._tables)
        self._unsolved = self._untabled
        self._share: Fraction | None = None
        """If the factors may lack valid points, the share that they are estimated to hold."""
        while listed is None and (tight := self._tightest_group()):
            self._solve(tight, constraints, baseline or {})

    @property
    def raw_size(self) -> int:
        """The number of combinations before any constraint."""
        return math.prod(map(len, self.values))

    @cached_property
    def count(self) -> Count:
        valid = round(self.drawable / (self._share or Fraction(1)))
        return Count(valid, exact=self._share is None and not self._unsolved)

    @cached_property
    def drawable(self) -> int:
        """How many points `sample` and `chunks` can give: all, unless solving missed some."""
        product = math.prod(factor.size for factor in self._factors)
        if not self._unsolved:
            return product
        rng, drawn, accepted = np.random.default_rng(0), 0, 0
        while drawn < MAX_DRAWS and accepted < 2000:
            accepted += len(self._sift(self._draw(rng, CHUNK), self._unsolved))
            drawn += CHUNK
        return product * accepted // drawn

    def config(self, point: Iterable[int]) -> Config:
        chosen = zip(self.names, self.values, point, strict=True)
        return Config({name: values[index] for name, values, index in chosen})

    def locate(self, config: Mapping[str, Value]) -> tuple[int, ...] | None:
        """The configuration's point, valid or not; None if it has other names or values."""
        if len(config) != len(self.names):
            return None
        try:
            pairs = zip(self.names, self.positions, strict=True)
            return tuple([positions[config[name]] for name, positions in pairs])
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
            if table.size < math.prod(len(self.values[c]) for c in table.columns):
                valid &= table.holds(points)
        for constraint in self._untabled:
            valid[valid] = self._test(constraint, dict(enumerate(points[valid].T)), valid.sum())
        return valid

    def varied(self, rng: np.random.Generator, count: int) -> Points:
        """Valid points from all over the space, for a search to choose among."""
        return self.sample(rng, count)

    def in_new_branches(self, points: Points, tried: Points) -> Points:
        """Those with a set of active parameters that no tried point has, or else all of them."""
        return points

    def settled(self, points: Points) -> Points:
        """Where several points are one configuration, gives the one of them that can be valid."""
        return points

    def alternatives(self, config: Mapping[str, Value], name: str) -> list[Value]:
        """The values of one parameter that are valid with the rest of a configuration."""
        column = self.names.index(name)
        point = self.locate({**config, name: self.values[column][0]})
        if point is None:
            return []
        points = np.tile(np.array(point, dtype=np.int32), (len(self.values[column]), 1))
        points[:, column] = np.arange(len(points))
        return list(compress(self.values[column], self.admits(points).tolist()))

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        """Uniform valid points, with replacement; fewer only if valid ones are rare."""
        found = self._sift(self._draw(rng, count), self._unsolved)
        for _ in range(MAX_DRAWS // CHUNK):
            if len(found) >= count:
                break
            found = np.concatenate([found, self._sift(self._draw(rng, CHUNK), self._unsolved)])
        return found[:count]

    def chunks(self) -> Iterator[Points]:
        """Every valid point once, at most a few thousand at a time.

        Of a tight constraint that could not be solved in full, it lists what was found.
        """
        sizes = [factor.size for factor in self._factors]
        total = math.prod(sizes)
        for start in range(0, total, CHUNK):
            kind = np.int64 if total < 2**63 else object
            numbers = np.arange(start, min(start + CHUNK, total), dtype=kind)
            choices: list[NDArray[Any]] = []
            for size in reversed(sizes):
                choices.insert(0, numbers % size)
                numbers = numbers // size
            yield self._sift(self._assemble(choices), self._unsolved)

    def _draw(self, rng: np.random.Generator, count: int) -> Points:
        return self._assemble([_below(factor.size, rng, count) for factor in self._factors])

    def _assemble(self, choices: Sequence[NDArray[Any]]) -> Points:
        points = np.empty((len(choices[0]), len(self.names)), dtype=np.int32)
        for factor, chosen in zip(self._factors, choices, strict=True):
            points[:, factor.columns] = factor.take(chosen)
        return points

    def _sift(self, points: Points, constraints: Iterable[Constraint]) -> Points:
        for constraint in constraints:
            points = points[self._test(constraint, dict(enumerate(points.T)), len(points))]
        return points

    def _columns(self, constraint: Constraint) -> set[int]:
        return {self.names.index(name) for name in constraint.parameters}

    def _test(self, constraint: Constraint, indices: Mapping[int, Points], rows: int) -> Mask:
        columns = {
            self.names[column]: self.positions[column].objects[indices[column]].tolist()
            for column in self._columns(constraint)
        }
        return np.fromiter(map(bool, constraint.test(columns, int(rows))), dtype=bool, count=rows)

    def _tightest_group(self) -> set[int]:
        """The columns to solve next, or none if drawing at random finds enough valid points."""
        if not self._unsolved:
            return set()
        for draws in PILOT_DRAWS:
            points = self._draw(np.random.default_rng(0), draws)
            if len(self._sift(points, self._unsolved)) >= PILOT_HITS:
                return set()
        groups = [set(table.columns) for table in self._tables]
        for used in map(self._columns, self._unsolved):
            tied = used.union(*(group for group in groups if group & used))
            groups = [tied, *(group for group in groups if not group & used)]
        rules = [[c for c in self._unsolved if self._columns(c) & group] for group in groups]
        kept = [len(self._sift(points, own)) if own else math.inf for own in rules]
        return groups[kept.index(min(kept))]

    def _solve(
        self, group: set[int], constraints: Sequence[Constraint], baseline: Mapping[str, Value]
    ) -> None:
        from autotune.study.solving import solve  # Few studies need it.

        tables = [table for table in self._tables if table.columns[0] in group]
        own = [
            c for c in dict.fromkeys([*self._unsolved, *constraints]) if self._columns(c) & group
        ]
        solved, estimate = solve(tables, own, self.names, self.positions, baseline)
        if estimate is not None:
            self._share = Fraction(solved.size, estimate) * (self._share or 1)
        self._factors = [*(f for f in self._factors if f.columns[0] not in group), solved]
        self._unsolved = [c for c in self._unsolved if c not in own]


def _below(limit: int, rng: np.random.Generator, count: int) -> NDArray[Any]:
    if limit < 2**63:
        return rng.integers(limit, size=count)
    wide = random.Random(rng.bytes(16))  # numpy draws no more than 64 bits.
    return np.array([wide.randrange(limit) for _ in range(count)], dtype=object)
