"""The search for the few columns of a sparse table that together serve its rows best."""

import random
from functools import reduce
from operator import or_

import numpy as np

from autotune.dispatch.table import Cells, Floats, Indices

UNSERVED = 1e4
"""The loss of a row that no column serves. It exceeds any loss that slowness could cause."""
NEGLIGIBLE = 1e-7
MAX_RESTARTS = 40
RESTART_CELLS = 400_000
"""Restarts are worth their time on small tables, so their number falls as the cells grow."""
MAX_COVER_STEPS = 200_000


class Subsets:
    """Adds the best column and then swaps, as for k-medoids. Each step reads every cell once."""

    def __init__(self, cells: Cells) -> None:
        usable = np.isfinite(cells.regret) & (cells.weights[cells.row] > 0)
        self._weights, self._width = cells.weights, len(cells.configs)
        self._row, self._column = cells.row[usable], cells.column[usable]
        self._loss = cells.regret[usable] * cells.weights[self._row]
        self._unserved = np.zeros(len(cells.weights))
        self._unserved[self._row] = UNSERVED * (1 + cells.weights[self._row])

    def loss(self, kept: list[int]) -> float:
        return float(self._standings(kept)[0].sum())

    def outcome(self, kept: list[int]) -> tuple[float, int]:
        """The share of the lowest costs on the rows that are served, and how many are not."""
        first, _, owner = self._standings(kept)
        served = owner >= 0
        share = np.exp(-first[served].sum() / self._weights[served].sum()) if served.any() else 0
        return float(share), int((~served & (self._weights > 0)).sum())

    def grown(self, kept: list[int]) -> list[int]:
        """With the column that gains most, or unchanged if none gains anything."""
        gains = self._gains(self._standings(kept)[0])
        return [*kept, int(gains.argmax())] if gains.max(initial=0) > NEGLIGIBLE else kept

    def swapped(self, kept: list[int]) -> list[int]:
        """Exchanges one column for another for as long as that helps."""
        kept = list(kept)
        while kept:
            first, second, owner = self._standings(kept)
            served = owner >= 0
            dropping = np.bincount(owner[served], (second - first)[served], len(kept))
            # A new column wins back part of what dropping a row's owner would lose.
            helps = served[self._row] & (self._loss < second[self._row])
            row = self._row[helps]
            regained = np.bincount(
                owner[row] * self._width + self._column[helps],
                second[row] - np.maximum(self._loss[helps], first[row]),
                len(kept) * self._width,
            )
            gains = self._gains(first) - dropping[:, None] + regained.reshape(len(kept), -1)
            place, column = divmod(int(gains.argmax()), self._width)
            trial = [*kept[:place], column, *kept[place + 1 :]]
            if column in kept or self.loss(trial) > first.sum() - NEGLIGIBLE:
                break
            kept = trial
        return kept

    def restarted(self, kept: list[int]) -> list[int]:
        """Replaces two columns at random and swaps again, which escapes most local optima."""
        rng, lowest = random.Random(0), self.loss(kept)
        for _ in range(min(MAX_RESTARTS, RESTART_CELLS // (len(self._row) + 1))):
            others = [column for column in range(self._width) if column not in kept]
            if len(kept) < 2 or len(others) < 2:
                break
            trial = self.swapped([*rng.sample(kept, len(kept) - 2), *rng.sample(others, 2)])
            if (loss := self.loss(trial)) < lowest - NEGLIGIBLE:
                kept, lowest = trial, loss
        return kept

    def covering(self, size: int) -> tuple[list[int] | None, bool]:
        """At most `size` columns that serve every row that can be, and whether that is certain."""
        options: dict[int, list[int]] = {}
        for row, column in zip(self._row.tolist(), self._column.tolist(), strict=True):
            options.setdefault(row, []).append(column)
        # Each row is a bit. The lowest bit has the fewest options, and is decided first.
        by_bit = sorted(options.values(), key=len)
        serves = [0] * self._width
        for bit, columns in enumerate(by_bit):
            for column in columns:
                serves[column] |= 1 << bit
        widest = max(map(int.bit_count, serves))
        stack: list[tuple[list[int], int]] = [([], reduce(or_, serves))]
        steps = 0
        while stack and steps < MAX_COVER_STEPS:
            kept, left = stack.pop()
            if not left:
                return kept, True
            if left.bit_count() <= widest * (size - len(kept)):
                columns = by_bit[(left & -left).bit_length() - 1]
                tries = [([*kept, column], left & ~serves[column]) for column in columns]
                stack += sorted(tries, key=lambda one: -one[1].bit_count())
                steps += len(tries)
        return None, not stack

    def _gains(self, first: Floats) -> Floats:
        gained = np.maximum(first[self._row] - self._loss, 0)
        return np.bincount(self._column, gained, self._width).astype(float)

    def _standings(self, kept: list[int]) -> tuple[Floats, Floats, Indices]:
        """Each row's lowest and second lowest loss, and the place in `kept` of the lowest."""
        place = np.full(self._width, -1)
        place[kept] = np.arange(len(kept))
        own = place[self._column] >= 0
        row, loss, places = self._row[own], self._loss[own], place[self._column[own]]
        first, second = self._unserved.copy(), self._unserved.copy()
        np.minimum.at(first, row, loss)
        owner = np.full(len(first), -1)
        leads = loss == first[row]
        owner[row[leads]] = places[leads]
        rest = places != owner[row]
        np.minimum.at(second, row[rest], loss[rest])
        return first, second, owner
