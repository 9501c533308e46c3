"""Constraints as the solver takes them: split at each `and`, over the values that remain."""

import ast
import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autotune.model import Value
from autotune.study.constraint import Constraint
from autotune.study.evaluation import ARITHMETIC_FAULTS, BOOLEANS, Evaluation, links
from autotune.study.solving.intervals import Numbers, UnboundedError, numbers
from autotune.study.tables import Mask, Points

# A part of `x != "auto" and x > 2` meets values from which the whole expression shields it.
FAULTS = (*ARITHMETIC_FAULTS, TypeError)

Places = NDArray[np.integer]


@dataclass(frozen=True)
class Domain:
    """The values that a parameter may still have, numbers in ascending order.

    The solver knows a value by its place here.
    """

    indices: Points
    values: NDArray[np.object_]
    numbers: Numbers | None
    """The values for arithmetic, unless any is text."""
    mixed: bool
    """Whether floats stand beside whole numbers, which `numbers` does not tell apart."""
    truths: dict[ast.expr, tuple[Places, bool]] = field(default_factory=dict)
    """A cache for `Bounds`, of the comparisons that use no other parameter."""

    @classmethod
    def of(cls, indices: Points, values: NDArray[np.object_]) -> "Domain":
        """`indices` may repeat, and `values` are all that the parameter has."""
        distinct = np.flatnonzero(np.bincount(indices)).astype(np.int32)
        listed = values[distinct].tolist()
        kinds = set(map(type, listed))
        try:
            exact = numbers(listed)
        except UnboundedError:
            return cls(distinct, values[distinct], None, mixed=False)
        mixed = float in kinds and len(kinds) > 1
        return cls(distinct, values[distinct], exact, mixed)[np.argsort(exact, kind="stable")]

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, places: Places | Mask) -> "Domain":
        exact = None if self.numbers is None else self.numbers[places]
        return Domain(self.indices[places], self.values[places], exact, self.mixed)

    def places(self, indices: Points) -> Points:
        order = np.argsort(self.indices).astype(np.int32)
        return order[np.searchsorted(self.indices, indices, sorter=order)]

    @cached_property
    def factor(self) -> Numbers:
        """What all the values are multiples of, if they are whole numbers."""
        if self.numbers is None or self.numbers.dtype.kind == "f":
            return np.ones(1, dtype=np.int64)
        factor: Numbers = np.maximum(abs(np.gcd.reduce(self.numbers, keepdims=True)), 1)
        return factor


Domains = Mapping[str, Domain]


def keeps(rule: Constraint, domains: Domains, places: Mapping[str, Places]) -> Mask:
    columns = {name: domains[name].values[places[name]].tolist() for name in rule.parameters}
    rows = len(places[rule.parameters[0]])
    return np.fromiter(map(bool, rule.test(columns, rows)), dtype=bool, count=rows)


def names_in(node: ast.expr) -> tuple[str, ...]:
    """The parameters, in the order in which they are written."""
    if isinstance(node, ast.Name):
        return (node.id,)
    parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    names = (name for part in parts if isinstance(part, ast.expr) for name in names_in(part))
    return tuple(dict.fromkeys(names))


def split(constraint: Constraint) -> list[Constraint]:
    """Constraints that together say the same, and whose trees name only parameters."""
    if constraint.tree is None:
        return [constraint]
    tree = _Folding(constraint.constants).visit(copy.deepcopy(constraint.tree))
    return [_rule(constraint.name, part) for part in _conjuncts(tree)]


def _rule(name: str, tree: ast.expr) -> Constraint:
    def test(columns: Mapping[str, Sequence[Any]], rows: int) -> Sequence[Any]:
        evaluation = Evaluation(FAULTS)
        return evaluation.truths(evaluation.of(tree, columns, range(rows)))

    return Constraint(name, names_in(tree), test, tree)


def _conjuncts(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        for part in node.values:
            yield from _conjuncts(part)
    else:
        yield node


class _Folding(ast.NodeTransformer):
    """Works out whatever depends on no parameter, and writes `a < b < c` with `and`."""

    def __init__(self, constants: Mapping[str, Value]) -> None:
        self._constants = {**constants, **BOOLEANS}

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Name | ast.Attribute):
            name = ast.unparse(node)
            return ast.Constant(self._constants[name]) if name in self._constants else node
        self.generic_visit(node)
        if isinstance(node, ast.Compare) and len(node.ops) > 1:
            return ast.BoolOp(ast.And(), links(node))
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call | ast.Compare) and not names_in(
            node
        ):
            evaluation = Evaluation(FAULTS)
            [value] = evaluation.of(node, {}, range(1))
            return node if evaluation.failed else ast.Constant(value)
        return node
