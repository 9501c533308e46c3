"""The best objective for each pair of values of two parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from autotune.model import Value
from autotune.report.analysis.grid import Axis, Grid
from autotune.study.constraint import from_expression
from autotune.study.expression import Expression

_MAX_TESTED = 100


@dataclass(frozen=True)
class Cell:
    tried: int
    rejected: int
    best: float | None
    behind: float | None
    """From 0 in the best cell to 1 in the worst, by ratio."""
    excluded: bool
    """Whether a constraint on these two parameters alone rules it out."""
    holds_best: bool


@dataclass(frozen=True)
class HeatMap:
    rows: Axis
    columns: Axis
    cells: Sequence[Sequence[Cell]]
    best: float | None
    worst: float | None


def heat_map(
    grid: Grid,
    pair: tuple[Axis, Axis],
    winner: Mapping[str, Value],
    constraints: Mapping[str, Expression],
    constants: Mapping[str, Value],
) -> HeatMap:
    rows, columns = sorted(pair, key=lambda axis: len(axis.groups))
    names, width = (rows.name, columns.name), len(columns.groups)
    both, count = rows.active & columns.active, len(rows.groups) * width
    places = np.where(both, rows.levels * width + columns.levels, -1)
    tried = np.bincount(places[both], minlength=count)
    rejected = np.bincount(places[both & grid.rejected], minlength=count)
    bests = grid.best_by(places, count)
    known = sorted(bests[~np.isnan(bests)].tolist(), reverse=grid.maximize)
    rules = [
        from_expression(name, rule, names, constants)
        for name, rule in constraints.items()
        if rule.names <= {*names, *constants}
    ]

    def is_excluded(groups: Sequence[Sequence[Value]]) -> bool:
        pairs = list(islice(product(*groups), _MAX_TESTED))
        configs = (dict(zip(names, values, strict=True)) for values in pairs)
        allowed = any(all(rule.holds(config) for rule in rules) for config in configs)
        return not allowed and len(pairs) < _MAX_TESTED

    def cell(place: int) -> Cell:
        groups = rows.groups[place // width], columns.groups[place % width]
        best = None if np.isnan(bests[place]) else float(bests[place])
        spread = best and np.log(known[-1] / known[0])
        return Cell(
            tried=int(tried[place]),
            rejected=int(rejected[place]),
            best=best,
            behind=best and (float(np.log(best / known[0]) / spread) if spread else 0.0),
            excluded=not tried[place] and is_excluded(groups),
            holds_best=all(winner.get(n) in g for n, g in zip(names, groups, strict=True)),
        )

    cells = [[cell(start + column) for column in range(width)] for start in range(0, count, width)]
    return HeatMap(rows, columns, cells, known[0] if known else None, known[-1] if known else None)
