"""The space of a study with conditional parameters.

A point has an index for every parameter. A constraint holds an inactive one at its first value,
so that each configuration is one point, and is counted and sampled as one.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from autotune.model import Config, Value
from autotune.study.conditions import Conditions
from autotune.study.constraint import Constraint
from autotune.study.evaluation import Columns
from autotune.study.space import Mask, Points, Space


class ConditionalSpace(Space):
    def __init__(
        self, conditions: Conditions, constraints: Sequence[Constraint], baseline: Config | None
    ) -> None:
        self._conditions = conditions
        pins = [_pinned(conditions, name) for name in conditions.when]
        start = None if baseline is None else conditions.completed(baseline)
        super().__init__(conditions.parameters, [*pins, *constraints], baseline=start)

    def config(self, point: Iterable[int]) -> Config:
        return self._conditions.active(super().config(point))

    def locate(self, config: Mapping[str, Value]) -> tuple[int, ...] | None:
        """A trial from before a parameter became conditional may have run something else."""
        if not self._conditions.fits(config):
            return None
        return super().locate(self._conditions.completed(config))

    def __contains__(self, config: Mapping[str, Value]) -> bool:
        """An inactive parameter may be left out, or have any value."""
        return super().__contains__(self._conditions.active(config))

    def alternatives(self, config: Mapping[str, Value], name: str) -> list[Value]:
        """An inactive parameter has none. One that a value switches on gets its first value."""
        column = self.names.index(name)
        whole = self._conditions.completed({**config, name: self.values[column][0]})
        if name not in config or (point := super().locate(whole)) is None:
            return []
        points = np.tile(np.array(point, dtype=np.int32), (len(self.values[column]), 1))
        points[:, column] = np.arange(len(points))
        return list(compress(self.values[column], self.admits(self.settled(points)).tolist()))

    def varied(self, rng: np.random.Generator, count: int) -> Points:
        """Half of these have each value of a switch equally often, however small its branch is."""
        uniform = self.sample(rng, count)
        switched = uniform[: count // 2].copy()
        for name in self._conditions.deciding(self._conditions.when):
            column = self.names.index(name)
            switched[:, column] = rng.integers(len(self.values[column]), size=len(switched))
        switched = self.settled(switched)
        return np.concatenate([switched[self.admits(switched)], uniform[count // 2 :]])

    def settled(self, points: Points) -> Points:
        """Puts each inactive parameter at its first value, which the valid points all have."""
        return np.where(self._inactive(points), 0, points)

    def in_new_branches(self, points: Points, tried: Points) -> Points:
        seen = set(map(bytes, self._inactive(tried)))
        is_new = [bytes(row) not in seen for row in self._inactive(points)]
        return points[is_new] if any(is_new) else points

    def _inactive(self, points: Points) -> Mask:
        conditions, mask = self._conditions, np.zeros(points.shape, dtype=bool)
        columns = {
            name: [self.values[column][index] for index in points[:, column].tolist()]
            for column, name in enumerate(self.names)
            if name in conditions.deciding(conditions.when)
        }
        for name in conditions.when:
            inactive = conditions.inactive_in(columns, [name], len(points))
            mask[:, self.names.index(name)] = list(map(bool, inactive))
        return mask


def _pinned(conditions: Conditions, name: str) -> Constraint:
    first, names = conditions.parameters[name][0], conditions.deciding([name])

    def test(columns: Columns, rows: int) -> list[bool]:
        pairs = zip(columns[name], conditions.inactive_in(columns, [name], rows), strict=True)
        return [name not in off or (type(one), one) == (type(first), first) for one, off in pairs]

    return Constraint(f"the condition of {name}", names, test)
