"""Chooses the rule for untuned sizes, by hiding tuned sizes and predicting them from the rest.

A kernel that works in tiles costs as much just above a multiple of its tile as at the next one, so
an untuned size behaves like the next tuned size up. If all tuned sizes are such multiples, no
hidden size shows this. So rounding up is the prior, and the rounder the hidden sizes are, the more
another rule must win by.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autotune.dispatch.rule import leaf_for
from autotune.dispatch.table import Floats, Indices
from autotune.dispatch.tree import Grower, Node, Rounding, rounded

FOLDS = 3
MAX_ROWS = 600
MAX_REGRET = 1.0
"""A failure counts as this, and so does anything slower, so that no one size decides."""
ROUNDING_ERRORS, DIVISOR_ERRORS = 1.0, 2.0
"""By how many standard errors another rounding, and a test of divisibility, must gain."""
HANDICAP, ROUND_HANDICAP = 1.5, 3.0
"""Rounding up stands until it loses this many times as much as another rule."""


@dataclass(frozen=True)
class Fold:
    tree: Node
    hidden: Indices


def cross_validate(grower: Grower) -> tuple[dict[str, Rounding], list[str]]:
    """Returns the rounding of each size, and the sizes whose divisibility matters."""
    rows = np.sort(np.random.default_rng(0).permutation(len(grower.problems))[:MAX_ROWS])
    rounding: dict[str, Rounding] = dict.fromkeys(grower.sizes, "up")
    divisible: list[str] = []
    for name in grower.sizes:
        folds = _folds(grower, rows, name, divisible)
        if grower.kinds[name] is int:
            others = _folds(grower, rows, name, [*divisible, name])
            without, within = _losses(grower, folds, rounding), _losses(grower, others, rounding)
            if _gain(without, within, DIVISOR_ERRORS):
                folds, divisible = others, [*divisible, name]
        prior = _losses(grower, folds, rounding)
        handicaps = np.array([_handicap(grower, name, at) for f in folds for at in f.hidden])
        best = 0.0
        for way in ("nearest", "down"):
            losses = _losses(grower, folds, {**rounding, name: way})
            if (gain := _gain(prior / handicaps, losses, ROUNDING_ERRORS)) > best:
                best, rounding[name] = gain, way
    return rounding, divisible


def _folds(grower: Grower, rows: Indices, name: str, divisible: Sequence[str]) -> list[Fold]:
    """Hides whole values of one size, but never the ends, beyond which no rounding applies."""
    present, place = np.unique(grower.ranks[name][rows], return_inverse=True)
    inner = (place > 0) & (place < len(present) - 1)
    masks = [inner & (place % FOLDS == fold) for fold in range(FOLDS)]
    return [Fold(grower.grow(rows[~mask], divisible), rows[mask]) for mask in masks if mask.any()]


def _losses(grower: Grower, folds: Sequence[Fold], rounding: Mapping[str, Rounding]) -> Floats:
    """The regret of each hidden problem's prediction, or NaN if that was not measured on it."""
    found = []
    for fold in folds:
        tree = rounded(fold.tree, rounding)
        found += [grower.regret[at, leaf_for(tree, grower.problems[at])[0]] for at in fold.hidden]
    return np.array(found, dtype=float).clip(max=MAX_REGRET)


def _handicap(grower: Grower, name: str, row: int) -> float:
    """A size is round if it is a multiple of a power of two that spans the gap below it."""
    rank = grower.ranks[name][row]
    below, size = grower.values[name][rank - 1 : rank + 1]
    if not isinstance(size, int) or not isinstance(below, int):
        return HANDICAP
    return ROUND_HANDICAP if size & -size >= size - below else HANDICAP


def _gain(before: Floats, after: Floats, errors: float) -> float:
    """The mean gain on the problems that both were measured on, or 0 if chance explains it."""
    gains = (before - after)[~np.isnan(before - after)]
    if len(gains) < 2 or gains.mean() <= errors * gains.std(ddof=1) / len(gains) ** 0.5:
        return 0.0
    return float(gains.mean())
