"""Looks for a short condition that holds for some rejected trials and for none that passed."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from autotune.model import Value, spell
from autotune.report.analysis.grid import Axis, Floats, Grid, Indices, Mask

MAX_TERMS = 3
MAX_LISTED = 3
MAX_PAIRED = 20
CHANCE = 0.05
"""A rule is kept only if one as good would fit a random set of trials less often than this."""


@dataclass(frozen=True)
class _Term:
    """A condition that holds for every one of the rejected trials."""

    text: str
    names: int
    passing: Mask
    """The passing trials for which it holds as well."""


def separating_rule(grid: Grid, members: Indices) -> str | None:
    """As an expression that a study's [constraints] can take."""
    passing = np.flatnonzero(grid.timed)
    if not len(passing):
        return None
    axes = [axis for axis in grid.axes if axis.active[members].all()]
    singles = [term for axis in axes for term in _of_one(axis, members, passing)]
    positive = [axis for axis in axes if axis.is_numeric and np.nanmin(axis.numbers) > 0]
    pairs = combinations(positive[:MAX_PAIRED], 2)
    everything = singles + [term for pair in pairs for term in _of_two(*pair, members, passing)]
    sets = _log_choices(len(members) + len(passing), len(members))
    found = []
    for terms in (singles, everything):
        rule = _narrow(terms)
        if rule and _log_choices(len(terms), len(rule)) + len(rule) - sets < math.log(CHANCE):
            found.append(rule)
    shortest = min(found, key=lambda rule: (sum(t.names for t in rule), len(rule)), default=None)
    return " and ".join(term.text for term in shortest) if shortest else None


def _narrow(terms: Sequence[_Term]) -> list[_Term] | None:
    """Adds whichever term leaves the fewest passing trials, until none is left."""
    chosen: list[_Term] = []
    left = np.ones_like(terms[0].passing) if terms else None
    while left is not None and len(chosen) < MAX_TERMS:
        counts = [np.count_nonzero(left & term.passing) for term in terms]
        chosen.append(terms[int(np.argmin(counts))])
        left = left & chosen[-1].passing
        if not left.any():
            return chosen
    return None


def _of_one(axis: Axis, members: Indices, passing: Indices) -> Iterator[_Term]:
    codes, others = np.unique(axis.codes[members]), axis.codes[passing]
    spelled = [_literal(axis.values[code]) for code in codes]
    if len(codes) == 1:
        yield _Term(f"{axis.name} == {spelled[0]}", 1, others == codes[0])
        return
    if axis.is_numeric:
        yield _Term(f"{axis.name} >= {spelled[0]}", 1, others >= codes[0])
        yield _Term(f"{axis.name} <= {spelled[-1]}", 1, (others >= 0) & (others <= codes[-1]))
    if len(codes) <= MAX_LISTED:
        yield _Term(f"{axis.name} in [{', '.join(spelled)}]", 1, np.isin(others, codes))


def _of_two(first: Axis, second: Axis, members: Indices, passing: Indices) -> Iterator[_Term]:
    """Products are how a group outgrows a limit, and remainders how a tile misses an edge."""
    a, b = first.name, second.name
    product = first.numbers * second.numbers
    yield from _bounds(f"{a} * {b}", product[members], product[passing])
    for upper, lower in ((first, second), (second, first)):
        above = upper.numbers > lower.numbers
        if above[members].all():
            yield _Term(f"{upper.name} > {lower.name}", 2, above[passing])
        if (upper.numbers[members] % lower.numbers[members]).all():
            uneven = upper.numbers[passing] % lower.numbers[passing] > 0
            yield _Term(f"{upper.name} % {lower.name} != 0", 2, uneven)


def _bounds(text: str, own: Floats, others: Floats) -> Iterator[_Term]:
    low, high = (int(v) if v.is_integer() else float(v) for v in (own.min(), own.max()))
    yield _Term(f"{text} >= {low}", 2, others >= low)
    yield _Term(f"{text} <= {high}", 2, others <= high)


def _literal(value: Value) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else spell(value)


def _log_choices(count: int, chosen: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)
