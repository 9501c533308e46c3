"""Picks a configuration for any problem on one device, as the exported files do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autotune.dispatch.rounding import cross_validate
from autotune.dispatch.table import FAILED, Cells, Problem, Row, kinds_of
from autotune.dispatch.tree import Grower, Leaf, Node, Rounding, leaf_for
from autotune.dispatch.validity import Requirement, Validity
from autotune.errors import StudyError, suggestion
from autotune.model import Config, Value

Key = tuple[Value, ...]


@dataclass(frozen=True)
class Dispatcher:
    device: str
    configs: tuple[Config, ...]
    requirements: tuple[tuple[Requirement, ...], ...]
    """For each configuration, what a problem must satisfy."""
    validity: Validity
    kinds: Mapping[str, type]
    """The type of each problem value."""
    rows: Mapping[Key, Row]
    """The tuned problems, each with the kept configurations that are valid on it."""
    tree: Node
    rounding: Mapping[str, Rounding]

    @cached_property
    def defaults(self) -> dict[str, Value]:
        """The values that all tuned problems share, which a caller may leave out."""
        columns = zip(self.kinds, zip(*self.rows, strict=True), strict=True)
        return {name: values[0] for name, values in columns if len(set(values)) == 1}

    @cached_property
    def unserved(self) -> list[Problem]:
        """The tuned problems on which no kept configuration has passed."""
        return [row.problem for row in self.rows.values() if not _is_served(row)]

    def choose(self, problem: Problem) -> Config | None:
        """The configuration for a problem, or None if none fits."""
        return next(iter(self.ranked(problem)), None)

    def ranked(self, problem: Problem) -> list[Config]:
        """The kept configurations that fit a problem, best first."""
        return [self.configs[number] for number in self.numbers(problem)]

    def numbers(self, problem: Problem) -> list[int]:
        """Like `ranked`, but gives places in `configs`."""
        for name in sorted(problem.keys() - self.kinds.keys()):
            raise StudyError(f"unknown problem value `{name}`; {suggestion(name, self.kinds)}")
        problem = {**self.defaults, **problem}
        for name in (name for name in self.kinds if name not in problem):
            raise StudyError(
                f"give a value for {name} too, because the tuned problems differ in it"
            )
        if (row := self.row_of(problem)) and not _is_served(row):
            return []
        leaf = leaf_for(self.tree, problem, self.rounding)
        return [n for n in leaf if all(one.is_met(problem) for one in self.requirements[n])]

    def row_of(self, problem: Problem) -> Row | None:
        return self.rows.get(tuple(problem[name] for name in self.kinds))

    def reachable(self, leaf: Leaf) -> Leaf:
        """Nothing falls back past a configuration that fits every problem."""
        ends = (at + 1 for at, number in enumerate(leaf) if not self.requirements[number])
        return leaf[: next(ends, None)]


def fit(
    rows: Sequence[Row],
    configs: Sequence[Config],
    validity: Validity | None = None,
    device: str = "",
    margin: float = 0.0,
) -> Dispatcher:
    """Gives each tuned problem the cheapest of `configs` that has passed on it.

    With a `margin` such as 0.01, one that costs that much more may serve, which shortens the code.
    """
    if not rows:
        raise StudyError("no problem has been tuned, so there is nothing to choose from")
    validity, kept = validity or Validity(), tuple(dict.fromkeys(configs))
    kinds = kinds_of([row.problem for row in rows])
    requirements = {config: validity.requirements(config, kinds) for config in kept}
    tuned: dict[Key, Row] = {}
    for row in rows:
        key = tuple(row.problem[name] for name in kinds)
        costs = dict(tuned[key].costs) if key in tuned else {}
        for config, cost in row.costs.items():
            needs = requirements.get(config)
            if needs is not None and all(one.is_met(row.problem) for one in needs):
                # If a problem is listed twice, the higher cost stands, and so does a failure.
                costs[config] = max(cost, costs.get(config, cost))
        tuned[key] = Row(row.problem, costs, row.weight)
    tree: Node = ()
    rounding: dict[str, Rounding] = {}
    if served := [row for row in tuned.values() if _is_served(row)]:
        cells = Cells.of(served)
        regret = np.full((len(served), len(kept)), np.nan)
        places = np.array([kept.index(config) for config in cells.configs])
        regret[cells.row, places[cells.column]] = cells.regret
        grower = Grower([row.problem for row in served], kinds, regret, margin)
        rounding, divisible = cross_validate(grower)
        tree = grower.grow(np.arange(len(served)), divisible)
    needed = tuple(requirements.values())
    return Dispatcher(device, kept, needed, validity, kinds, tuned, tree, rounding)


def _is_served(row: Row) -> bool:
    return any(cost != FAILED for cost in row.costs.values())
