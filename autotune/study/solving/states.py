"""Which partial combinations can be completed in exactly the same ways.

For `a + b + c == 9`, those with the same `a + b` can. They share one state, and that is what lets
billions of combinations be counted.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import reduce

import numpy as np

from autotune.study.constraint import Constraint
from autotune.study.solving.bounds import Bounds
from autotune.study.solving.intervals import Numbers, UnboundedError
from autotune.study.solving.rules import Domains, Places, names_in


def merge(
    rules: Iterable[Constraint], domains: Domains, places: Mapping[str, Places], rows: int
) -> tuple[Places, Places]:
    """Returns one row for each state, and the state of each row. `rules` are not yet decided."""
    bounds = Bounds(domains, {name: (column, column) for name, column in places.items()})
    keys: list[Numbers] = []
    names: set[str] = set()
    for rule in rules:
        if rule.tree is None:
            names.update(places.keys() & rule.parameters)
            continue
        for part in _known_parts(rule.tree, places.keys(), domains):
            if (values := _values(part, bounds)) is None:
                names.update(names_in(part))
            else:
                keys.append(values)
    if names == places.keys():  # Nothing can be merged, so spare the sorting.
        return np.arange(rows), np.arange(rows)
    states: Places = np.zeros(rows, dtype=np.int64)
    for key in [*keys, *(places[name] for name in sorted(names))]:
        states = _ranks(states * rows + _ranks(key))
    examples = np.empty(states.max() + 1, dtype=np.int64)
    examples[states] = np.arange(rows)
    return examples, states


def _ranks(key: Numbers) -> Places:
    """Numbers the distinct values from 0, without sorting where they lie close together."""
    if key.dtype.kind == "i" and np.ptp(key) < 4 * len(key):
        key = key - key.min()
        ranks: Places = (np.cumsum(np.bincount(key) > 0) - 1)[key]
        return ranks
    return np.unique(key, return_inverse=True)[1]


def _values(node: ast.expr, bounds: Bounds) -> Numbers | None:
    """The value in each row, if all of them are certain."""
    try:
        interval = bounds.interval(node)
    except UnboundedError:
        return None
    certain = not interval.fallible and np.array_equal(interval.low, interval.high)
    return interval.low if certain else None


def _known_parts(node: ast.expr, known: Set[str], domains: Domains) -> Iterator[ast.expr]:
    """Expressions whose values say all that the known parameters mean to this one."""
    names = set(names_in(node))
    if not names & known:
        return
    if names <= known and not isinstance(node, ast.List | ast.Tuple):
        yield node
        return
    is_product = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
    parts = _factors(node) if is_product else _terms(node)
    # Floats are rounded at each step, so only whole numbers may be regrouped.
    if len(parts) > 1 and all(_is_whole(part, domains) for part in parts):
        settled = [part for part in parts if set(names_in(part)) <= known]
        parts = [part for part in parts if part not in settled]
        op = ast.Mult() if is_product else ast.Add()
        parts += [reduce(lambda x, y: ast.BinOp(x, op, y), settled)] if settled else []
    else:
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    for part in parts:
        yield from _known_parts(part, known, domains)


def _factors(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return [*_factors(node.left), *_factors(node.right)]
    return [node]


def _terms(node: ast.expr, *, outermost: bool = True) -> list[ast.expr]:
    """The terms of a sum, with their signs. A comparison depends on its sides' difference."""
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            negated = isinstance(op, ast.Sub)
        case ast.Compare(left, [ast.In() | ast.NotIn()]):
            return [node]
        case ast.Compare(left, _, [right]) if outermost:
            negated = True
        case _:
            return [node]
    ours, theirs = _terms(left, outermost=False), _terms(right, outermost=False)
    return [*ours, *(ast.UnaryOp(ast.USub(), term) if negated else term for term in theirs)]


def _is_whole(node: ast.expr, domains: Domains) -> bool:
    try:
        return Bounds(domains, {}).interval(node).whole
    except UnboundedError:
        return False
