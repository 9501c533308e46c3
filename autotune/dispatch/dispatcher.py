"""Learns the rule for one device from what was measured on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autotune.dispatch.rounding import cross_validate
from autotune.dispatch.rule import Key, Leaf, Rule, Tree, leaf_for
from autotune.dispatch.table import FAILED, Cells, Row, kinds_of
from autotune.dispatch.tree import Grower, Rounding, rounded
from autotune.dispatch.validity import Problem, Validity
from autotune.errors import StudyError
from autotune.model import Config


@dataclass(frozen=True)
class Dispatcher(Rule):
    """A rule, with the evidence that it rests on."""

    rows: Mapping[Key, Row]
    """The measured problems, each with those of `configs` that are valid on it."""
    rounding: Mapping[str, Rounding]

    def row_of(self, problem: Problem) -> Row | None:
        whole = {**self.defaults, **problem}
        return self.rows.get(tuple(whole[name] for name in self.kinds))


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
    tuned = _usable(rows, kept, validity, kinds)
    served = {key: row for key, row in tuned.items() if set(row.costs.values()) - {FAILED}}
    tree, rounding = _learn(list(served.values()), kept, kinds, margin)
    columns = zip(kinds, zip(*tuned, strict=True), strict=True)
    defaults = {name: values[0] for name, values in columns if len(set(values)) == 1}
    exceptions: dict[Key, Leaf] = {}
    for row in (row for key, row in tuned.items() if key not in served):
        # A tuned problem gets nothing that has not passed. A size between only avoids failures.
        leaf = leaf_for(tree, row.problem)
        left = () if row.weight else tuple(n for n in leaf if kept[n] not in row.costs)
        if left != leaf:
            exceptions[tuple(row.problem[name] for name in kinds if name not in defaults)] = left
    return Dispatcher(device, kept, validity, kinds, defaults, tree, exceptions, tuned, rounding)


def _usable(
    rows: Sequence[Row], kept: Sequence[Config], validity: Validity, kinds: Mapping[str, type]
) -> dict[Key, Row]:
    """Merges the rows of one problem, and drops the cells that are not kept or not valid."""
    requirements = {config: validity.requirements(config, kinds) for config in kept}
    merged: dict[Key, Row] = {}
    for row in rows:
        key = tuple(row.problem[name] for name in kinds)
        before = merged.get(key, Row(row.problem, {}, 0))
        costs = dict(before.costs)
        for config, cost in row.costs.items():
            needs = requirements.get(config)
            if needs is not None and all(one.is_met(row.problem) for one in needs):
                # Of two costs the higher stands, so that a failure is never forgotten.
                costs[config] = max(cost, costs.get(config, cost))
        merged[key] = Row(row.problem, costs, before.weight + row.weight)
    return merged


def _learn(
    rows: Sequence[Row], kept: Sequence[Config], kinds: Mapping[str, type], margin: float
) -> tuple[Tree, dict[str, Rounding]]:
    if not rows:
        return (), {}
    cells = Cells.of(rows)
    regret = np.full((len(rows), len(kept)), np.nan)
    places = np.array([kept.index(config) for config in cells.configs])
    regret[cells.row, places[cells.column]] = cells.regret
    grower = Grower([row.problem for row in rows], kinds, regret, margin)
    rounding, divisible = cross_validate(grower)
    return rounded(grower.grow(np.arange(len(rows)), divisible), rounding), rounding
