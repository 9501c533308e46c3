"""Looks for a short condition that holds for some rejected trials and for none that passed."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from autotune.model import Value, spell
from autotune.report.analysis.grid import Axis, Floats, Grid, Indices, Mask

MAX_TERMS = 3
MAX_LISTED = 3
MAX_PAIRED = 20
CHANCE = 0.05
"""A rule is firm if one as good would fit a random set of trials less often than this."""
SMALL_STUDY = 40
"""Among this few trials, even an obvious rule could be chance. It is shown, with that warning."""


@dataclass(frozen=True)
class Rule:
    text: str
    """An expression that a study's [constraints] can take."""
    is_firm: bool


@dataclass(frozen=True)
class _Term:
    """A condition that holds for every one of the rejected trials."""

    text: str
    names: int
    passing: Mask
    """The passing trials for which it holds as well."""


def separating_rule(
    grid: Grid, members: Indices, passing: Indices, sizes: Mapping[str, int]
) -> Rule | None:
    """`sizes` are whole numbers of the problem, which a parameter may have to divide."""
    if not len(passing):
        return None
    axes = [axis for axis in grid.axes if axis.active[members].all()]
    singles = [term for axis in axes for term in _of_one(axis, members, passing)]
    positive = [axis for axis in axes if axis.is_numeric and np.nanmin(axis.numbers) > 0]
    remainders = [term for axis in positive for term in _of_sizes(axis, sizes, members, passing)]
    pairs = combinations(positive[:MAX_PAIRED], 2)
    doubles = [term for pair in pairs for term in _of_two(*pair, members, passing)]
    trials = len(members) + len(passing)
    found = []
    for terms in (remainders + singles, remainders + singles + doubles):
        if chosen := _narrow(terms):
            tries = _log_choices(len(terms), len(chosen)) + len(chosen)
            is_firm = tries - _log_choices(trials, len(members)) < math.log(CHANCE)
            names = sum(term.names for term in chosen)
            is_obvious = names <= min(len(members), 2) and (
                len(members) > 1 or trials <= SMALL_STUDY
            )
            if is_firm or is_obvious:
                rule = Rule(" and ".join(term.text for term in chosen), is_firm)
                found.append((names, len(chosen), rule))
    if found:
        return min(found, key=lambda one: one[:2])[2]
    return _either(grid, members, passing)


def _either(grid: Grid, members: Indices, passing: Indices) -> Rule | None:
    """Values of two parameters may each fail by themselves, with the same message."""
    found = []
    for axis in grid.axes:
        own = axis.codes[members]
        never_passed = members[(own >= 0) & ~np.isin(own, axis.codes[passing])]
        if len(never_passed) > 1:
            exact = (t for t in _of_one(axis, never_passed, passing) if not t.passing.any())
            found += [(term.text, never_passed) for term in islice(exact, 1)]
    for (first, own), (second, others) in combinations(found, 2):
        if len(np.union1d(own, others)) == len(members):
            values = sum(len(axis.values) for axis in grid.axes)
            tries = 2 * math.log(3 * values)
            sets = _log_choices(len(members) + len(passing), len(members))
            is_firm = tries - sets < math.log(CHANCE)
            if is_firm or len(members) + len(passing) <= SMALL_STUDY:
                return Rule(f"{first} or {second}", is_firm)
    return None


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
    elif len(rest := np.setdiff1d(np.arange(len(axis.values)), codes)) == 1:
        text = f"{axis.name} != {_literal(axis.values[rest[0]])}"
        yield _Term(text, 1, (others >= 0) & (others != rest[0]))


def _of_sizes(
    axis: Axis, sizes: Mapping[str, int], members: Indices, passing: Indices
) -> Iterator[_Term]:
    """A tile that does not divide the problem is the commonest cause of a wrong answer."""
    for name, size in sizes.items():
        uneven = size % axis.numbers > 0
        if uneven[members].all() and len(np.unique(axis.codes[members])) > 1:
            yield _Term(f"{name} % {axis.name} != 0", 1, uneven[passing])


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
