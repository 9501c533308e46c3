"""Which unmeasured cells could change the choice of configurations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from autotune.dispatch.subsets import Subsets
from autotune.dispatch.table import Cells, Floats, Row, kinds_of
from autotune.dispatch.validity import Problem
from autotune.model import Config

SHORTLIST = 32
"""This many configurations are estimated, besides those that would be kept today."""
MAX_SOURCES = 96
"""A configuration's estimates come from at most this many of its measurements."""
HOPE = 0.06
"""An unmeasured cell is taken to be this much better than expected, so that near ties are tried."""
USUAL_REGRET, USUAL_WEIGHT = 0.4, 0.03
"""What is expected far from any measurement, and its weight beside one at twice the size."""
FAILURE_REGRET = 1.5
MIN_GAIN = 0.003
TEXT_DISTANCE = 2.0
"""Two texts are as far apart as this many doublings of a size."""


@dataclass(frozen=True)
class Cell:
    row: int
    config: Config
    gain: float
    """The hoped-for rise in the logarithm of the weighted geometric mean."""


def worth_measuring(
    rows: Sequence[Row],
    max_configs: int | None,
    count: int,
    allowed: Callable[[int, Config], bool] = lambda row, config: True,
) -> list[Cell]:
    """The most promising cells first, at most one a row. With none, the choice is settled.

    Each unmeasured cell gets a hopeful estimate from the same configuration on similar problems.
    The choice is made again on that table, and the estimates that it relies on are returned.
    """
    cells = Cells.of(rows)
    if not (today := _best(cells, max_configs or SHORTLIST)):
        return []
    merit = np.bincount(cells.column, cells.weights[cells.row] * np.exp(-cells.regret / HOPE))
    columns = list(dict.fromkeys([*today, *np.argsort(-merit, kind="stable")[:SHORTLIST].tolist()]))
    configs = tuple(cells.configs[column] for column in columns)
    known = cells.dense(columns)
    hoped = _estimates(known, _coordinates([row.problem for row in rows]))
    # An unserved problem counts as worse off than under any estimate.
    served = np.fmin.reduce(known[:, : len(today)], axis=1, initial=np.inf)
    if max_configs is None:
        served[cells.row[cells.regret == 0]] = 0
    served[np.isinf(served)] = 2 * FAILURE_REGRET
    hoped[cells.weights == 0] = np.inf
    asked = ~np.isnan(known)
    while True:
        row, column = np.nonzero(np.isfinite(hoped))
        filled = Cells(configs, cells.weights, row, column, hoped[row, column])
        kept = _best(filled, max_configs or len(columns))
        # Asking about every cell would be slow, so only those of the chosen columns are asked.
        unasked = [(at, one) for one in kept for at in np.flatnonzero(~asked[:, one]).tolist()]
        asked[:, kept] = True
        if not (barred := [(at, one) for at, one in unasked if not allowed(at, configs[one])]):
            break
        hoped[tuple(zip(*barred, strict=True))] = np.inf
    every = np.arange(len(rows))
    best = np.array(kept)[hoped[:, kept].argmin(axis=1)]
    # Without the cell, its row would fall to the best measured one of the new choice.
    otherwise = np.fmin.reduce(known[:, kept], axis=1, initial=2 * FAILURE_REGRET)
    gains = (otherwise if max_configs else served) - hoped[every, best]
    wanted = np.flatnonzero(np.isnan(known[every, best]) & (gains > MIN_GAIN))
    weighted = gains[wanted] * cells.weights[wanted]
    return [
        Cell(int(wanted[at]), configs[best[wanted[at]]], float(weighted[at]))
        for at in np.argsort(-weighted, kind="stable")[:count]
    ]


def _best(cells: Cells, count: int) -> list[int]:
    subsets, kept = Subsets(cells), list[int]()
    while len(kept) < count and (grown := subsets.grown(kept)) != kept:
        kept = grown
    return subsets.swapped(kept)


def _coordinates(problems: Sequence[Problem]) -> Floats:
    """Places the problems so that doubling a size moves one by about 1."""
    axes = [np.zeros(len(problems))]
    for name, kind in kinds_of(problems).items():
        values = [problem[name] for problem in problems]
        if kind in (str, bool):
            # A few random axes keep all texts about equally far apart, however many there are.
            texts, numbers = np.unique(values, return_inverse=True)
            places = np.random.default_rng(len(axes)).normal(size=(len(texts), 8))
            axes += list(places[numbers].T * TEXT_DISTANCE / 4)
        else:
            sizes = np.array(values, dtype=float)
            unit = np.abs(sizes[sizes != 0]).min(initial=np.inf)
            axes.append(np.arcsinh(sizes / unit) / np.log(2))
    return np.column_stack(axes)


def _estimates(known: Floats, places: Floats) -> Floats:
    """Fills the gaps hopefully. An estimate below zero beats all that its row has measured.

    A row on which only poor configurations were tried makes them look good. So each row's distance
    from its optimum is estimated too, from how its configurations do on the rows near it.
    """
    capped, behind = np.minimum(known, FAILURE_REGRET), np.zeros((len(known), 1))
    for _ in range(2):
        expected, support = _from_neighbours(capped + behind, places)
        trust = np.nan_to_num(np.minimum(support, 1) * np.exp(-capped / USUAL_REGRET))
        surprise = (trust * np.nan_to_num(expected - capped)).sum(axis=1)
        behind = np.maximum(surprise / (trust.sum(axis=1) + USUAL_WEIGHT), 0)[:, None]
    expected, _ = _from_neighbours(capped + behind, places)
    return np.where(np.isnan(known), np.maximum(expected - HOPE, -HOPE / 3) - behind, known)


def _from_neighbours(regrets: Floats, places: Floats) -> tuple[Floats, Floats]:
    """Each cell as its column's other cells predict it, by inverse distance, and their weight."""
    expected, support = np.empty_like(regrets), np.empty_like(regrets)
    lengths = (places**2).sum(axis=1)
    for number, column in enumerate(regrets.T):
        sources = np.flatnonzero(~np.isnan(column))
        if len(sources) > MAX_SOURCES:
            sources = np.random.default_rng(0).choice(sources, MAX_SOURCES, replace=False)
        squares = lengths[:, None] + lengths[sources] - 2 * places @ places[sources].T
        closeness = 1 / np.maximum(squares * squares, 1e-4)
        closeness[sources, np.arange(len(sources))] = 0
        support[:, number] = closeness.sum(axis=1)
        expected[:, number] = closeness @ column[sources]
    return (expected + USUAL_WEIGHT * USUAL_REGRET) / (support + USUAL_WEIGHT), support
