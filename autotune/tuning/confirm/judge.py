"""Judges a race from its rounds so far. docs/verdicts.md explains the method.

Entrants are compared by the difference of their log costs within each round. The order within a
round is random, so between equals that difference is symmetric about zero whatever the noise, and
a drift of the machine cancels.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from autotune.tuning.confirm.statistics import Spread

MIN_ROUNDS = 3
MAX_ROUNDS = 40
ALPHA_PER_LOOK = 0.004
"""With a test at this level after every round, under 5% of races make a false claim."""

Costs = Mapping[int, Mapping[int, float]]
"""For each entrant, its log cost in each round that it ran."""


@dataclass(frozen=True)
class Gap:
    """How far one entrant is behind another, as a log ratio."""

    center: float
    radius: float

    def is_behind(self, margin: float) -> bool:
        return self.center > self.radius and self.center > margin

    def is_level(self, margin: float) -> bool:
        """Whether the gap is shown to be within the margin, or is real but too small to count."""
        return abs(self.center) + self.radius <= margin or self.radius < abs(self.center) <= margin


@dataclass(frozen=True)
class Standing:
    best: int
    tied: tuple[int, ...]
    """Those that cannot be told from the best."""
    beats_baseline: bool
    open: tuple[int, ...]
    """Those whose places another round could still settle; empty when the race is decided."""


class Judge:
    def __init__(self, costs: Costs, baseline: int | None, margin: float) -> None:
        self._costs = costs
        self._baseline = baseline
        self._margin = math.log1p(margin)
        self.gap = cache(self._gap)
        """How far the first entrant is behind the second."""
        self._spreads: dict[tuple[int, int], Spread] = {}
        for a in costs:
            for b in costs:
                if a < b and (gaps := self.differences(a, b)):
                    self._spreads[a, b] = Spread.of(gaps)

    def differences(self, a: int, b: int) -> list[float]:
        ours, theirs = self._costs[a], self._costs[b]
        return [ours[round] - theirs[round] for round in ours if round in theirs]

    def _gap(self, behind: int, ahead: int) -> Gap:
        spread = self._spreads.get((min(behind, ahead), max(behind, ahead)))
        if spread is None:
            return Gap(0.0, 0.0 if behind == ahead else math.inf)
        center = spread.center if behind < ahead else -spread.center
        if spread.kept < MIN_ROUNDS:
            return Gap(center, math.inf)
        # Whoever leads was picked for looking best, so a claim against the baseline must hold
        # for all of its challengers at once.
        claims = len(self._costs) - 1 if self._baseline in (behind, ahead) else 1
        rest = [entrant for entrant in self._costs if entrant not in (behind, ahead)]
        others = [self._spreads.get((min(ahead, other), max(ahead, other))) for other in rest]
        return Gap(center, spread.radius(ALPHA_PER_LOOK / claims, filter(None, others)))

    def standing(self, distances: Mapping[int, int]) -> Standing:
        """`distances` counts the parameters in which each entrant differs from the baseline."""
        entrants, margin = list(self._costs), self._margin
        beaten = {
            (a, b) if spread.center > 0 else (b, a)
            for (a, b), spread in self._spreads.items()
            if abs(spread.center) > margin
        }
        out = {a for a, b in beaten if self.gap(a, b).is_behind(margin)}
        alive = [entrant for entrant in entrants if entrant not in out]
        alive = alive or entrants
        leader = min(alive, key=lambda a: fmean(self.gap(a, b).center for b in alive))
        rivals = [a for a in entrants if a != leader and (a in alive or a == self._baseline)]
        gaps = {rival: self.gap(rival, leader) for rival in rivals}
        unsettled = [a for a, g in gaps.items() if not (g.is_behind(margin) or g.is_level(margin))]
        equals = [leader, *(a for a in rivals if not gaps[a].is_behind(margin))]
        if self._baseline in equals:
            best = self._baseline
        else:
            best = self._break_tie(leader, equals, distances)
        return Standing(
            best=best,
            tied=tuple(entrant for entrant in equals if entrant != best),
            beats_baseline=self._baseline not in equals,
            open=(leader, *unsettled) if unsettled else (),
        )

    def _break_tie(self, leader: int, equals: list[int], distances: Mapping[int, int]) -> int:
        """Of those that look no slower, prefers the steadier, and then the nearer the baseline."""

        def as_good(entrant: int) -> bool:
            proven = self._baseline is None or self.gap(self._baseline, entrant).is_behind(
                self._margin
            )
            return proven and self.gap(entrant, leader).center <= self._margin

        choices = [entrant for entrant in equals if entrant == leader or as_good(entrant)]
        scatter = {a: Spread.of(list(self._costs[a].values()) or [0.0]).variance for a in choices}
        # Variances of a few rounds differ severalfold by chance, and tiny ones do not matter.
        bound = max(4 * min(scatter.values()), (self._margin / 2) ** 2)
        steady = [entrant for entrant in choices if scatter[entrant] <= bound]
        return min(steady, key=lambda a: (distances.get(a, 0), self.gap(a, leader).center))
