"""A decision tree that gives each tuned problem one of the configurations that suit it.

Growing the tree settles between which two tuned values each threshold lies. Where it lies between
them is the rounding, which `rounding.py` chooses.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from autotune.dispatch.rule import Branch, Leaf, Question, Tree
from autotune.dispatch.table import Floats, Indices
from autotune.dispatch.validity import Problem
from autotune.model import Value

Rounding = Literal["up", "nearest", "down"]
DIVISORS = (2, 4, 8, 16, 32, 64, 128, 256)
NEARLY_AS_GOOD = 0.05
UNKNOWN_REGRET = 0.5
BALANCED_FROM = 20
"""From this depth on, splits halve the problems, so that the code is never nested too deeply."""


@dataclass(frozen=True)
class Gap:
    """A threshold somewhere between two neighbouring tuned values."""

    name: str
    below: Any
    above: Any
    forced: Rounding | None = None
    """Set if the configuration of one side has failed on the other."""

    def closed(self, rounding: Mapping[str, Rounding]) -> Question:
        way, below, above = self.forced or rounding.get(self.name, "up"), self.below, self.above
        if way == "up":
            return Question(self.name, "<=", below if self.forced else _tile_end(below, above))
        if way == "down":
            return Question(self.name, "<", above)
        # The size in the very middle rounds up.
        if isinstance(below, int) and isinstance(above, int):
            middle = math.isqrt(below * above - 1) if below > 0 else (below + above - 1) // 2
            return Question(self.name, "<=", middle)
        between = math.sqrt(below) * math.sqrt(above) if below > 0 else below / 2 + above / 2
        return Question(self.name, "<", between if below < between <= above else above)


def _tile_end(below: Any, above: Any) -> Any:
    """The last size that probably fills as many tiles as `below`, as 128 does for 100 and 150.

    Across a wide gap, the powers of two that are nearer to `below` stay with it too.
    """
    if not isinstance(below, int) or not isinstance(above, int) or below <= 0:
        return below
    tile, nearer = (
        1 << (size.bit_length() - 1)
        for size in (min(below, above - below), math.isqrt(below * above - 1))
    )
    return max(-(-below // tile) * tile, nearer)


@dataclass(frozen=True)
class Split:
    question: Question | Gap
    yes: "Node"
    no: "Node"


Node = Split | Leaf


def rounded(node: Node, rounding: Mapping[str, Rounding]) -> Tree:
    """The tree with each threshold in its place."""
    if not isinstance(node, Split):
        return node
    asked = node.question.closed(rounding) if isinstance(node.question, Gap) else node.question
    return Branch(asked, rounded(node.yes, rounding), rounded(node.no, rounding))


class Grower:
    """`regret` has a row for each problem, and a finite value in each row."""

    def __init__(
        self, problems: Sequence[Problem], kinds: Mapping[str, type], regret: Floats, margin: float
    ) -> None:
        self.problems, self.kinds, self.regret = problems, kinds, regret
        self._suits = regret <= math.log1p(margin)
        if not margin:  # Of equally cheap configurations the first serves, as in a selection.
            self._suits &= self._suits.cumsum(axis=1) == 1
        # Near misses count in part, so that noise among equals does not decide the first splits.
        self._merit = self._suits + np.nan_to_num(np.exp(-regret / NEARLY_AS_GOOD))
        self.values: dict[str, list[Value]] = {}
        self.ranks: dict[str, Indices] = {}
        for name in kinds:
            values = sorted({problem[name] for problem in problems})
            if len(values) > 1:
                rank = {value: at for at, value in enumerate(values)}
                self.values[name] = values
                self.ranks[name] = np.array([rank[problem[name]] for problem in problems])
        self.sizes = [name for name in self.values if kinds[name] in (int, float)]
        self.multiples = {
            Question(name, "%", divisor): np.array([int(p[name]) % divisor == 0 for p in problems])
            for name in self.sizes
            for divisor in DIVISORS
            if kinds[name] is int
        }

    def grow(self, rows: Indices, divisible: Sequence[str] = (), depth: int = 0) -> Node:
        """`divisible` names the values whose divisibility may be asked about."""
        if self._suits[rows].all(axis=0).any():
            return self._leaf(rows)
        merit = self._merit[np.ix_(rows, self._suits[rows].any(axis=0))]
        merit = merit - merit.mean(axis=0)
        options = self._options(rows, merit, divisible, depth >= BALANCED_FROM)
        _, question, yes = max(options, key=lambda option: option[0])
        if isinstance(question, Gap):
            question = self._away_from_failures(question, rows, yes)
        sides = (self.grow(side, divisible, depth + 1) for side in (rows[yes], rows[~yes]))
        return Split(question, *sides)

    def _leaf(self, rows: Indices) -> Leaf:
        """Leaves out what failed on any of its problems."""
        regret = self.regret[rows]
        mean = np.where(np.isnan(regret), UNKNOWN_REGRET, regret).mean(axis=0)
        order = np.lexsort((mean, ~self._suits[rows].all(axis=0)))
        return tuple(order[np.isfinite(mean[order])].tolist())

    def _options(
        self, rows: Indices, merit: Floats, divisible: Sequence[str], balanced: bool
    ) -> Iterator[tuple[float, Question | Gap, NDArray[np.bool_]]]:
        """The best question about each value, with the variance of `merit` that it explains."""

        def scores(sums: Floats, counts: Any) -> Floats:
            pairs = counts * (len(rows) - counts)
            return np.asarray(pairs if balanced else (sums**2).sum(axis=-1) / pairs, dtype=float)

        for name, values in self.values.items():
            ranks = self.ranks[name][rows]
            order = ranks.argsort(kind="stable")
            present, starts, counts = np.unique(ranks[order], return_index=True, return_counts=True)
            if len(present) < 2:
                continue
            sums = np.add.reduceat(merit[order], starts)
            if name in self.sizes:
                found = scores(sums.cumsum(axis=0)[:-1], counts.cumsum()[:-1])
                below, above = present[found.argmax() :][:2]
                yield found.max(), Gap(name, values[below], values[above]), ranks <= below
            else:
                found = scores(sums, counts)
                chosen = present[found.argmax()]
                yield found.max(), Question(name, "==", values[chosen]), ranks == chosen
        for test, multiple in self.multiples.items():
            if test.name in divisible and 0 < (yes := multiple[rows]).sum() < len(rows):
                # Among powers of two, a divisor only restates a threshold, which must then win.
                yield 0.9 * float(scores(merit[yes].sum(axis=0), yes.sum())), test, yes

    def _away_from_failures(self, gap: Gap, rows: Indices, yes: NDArray[np.bool_]) -> Gap:
        ranks = self.ranks[gap.name][rows]
        lower, upper = rows[ranks == ranks[yes].max()], rows[ranks == ranks[~yes].min()]

        def fails(served: Indices, others: Indices) -> bool:
            used = self._suits[served].any(axis=0)
            return bool(np.isinf(self.regret[others][:, used]).all(axis=0).any())

        if fails(lower, upper) == fails(upper, lower):
            return gap
        return Gap(gap.name, gap.below, gap.above, "up" if fails(lower, upper) else "down")
