"""Which cells of a heat map the study's constraints rule out. The page fills in the other cells."""

from collections.abc import Mapping, Sequence
from itertools import combinations, islice, product

from autotune.model import Value
from autotune.report.analysis.grid import Axis
from autotune.study.constraint import Constraint

_MAX_TESTED = 100

Cell = tuple[int, int]


def ruled_out(
    axes: Sequence[Axis], constraints: Sequence[Constraint]
) -> dict[tuple[str, str], list[Cell]]:
    """For each pair of parameters, the pairs of levels that a constraint on them alone forbids."""
    found = {}
    for first, second in combinations(axes, 2):
        names = first.name, second.name
        if rules := [rule for rule in constraints if {*rule.parameters} <= {*names}]:
            cells = product(enumerate(first.groups), enumerate(second.groups))
            found[names] = [
                (row, column)
                for (row, own), (column, others) in cells
                if _is_ruled_out({first.name: own, second.name: others}, rules)
            ]
    return {names: cells for names, cells in found.items() if cells}


def _is_ruled_out(values: Mapping[str, Sequence[Value]], rules: Sequence[Constraint]) -> bool:
    pairs = list(islice(product(*values.values()), _MAX_TESTED))
    configs = (dict(zip(values, pair, strict=True)) for pair in pairs)
    allowed = any(all(rule.holds(config) for rule in rules) for config in configs)
    return not allowed and len(pairs) < _MAX_TESTED
