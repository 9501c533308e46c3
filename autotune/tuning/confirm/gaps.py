"""The gap between two entrants, and the sequential test of it. docs/verdicts.md has the method.

Two entrants are compared by the difference of their log costs within each replicate. The order of
the runs is random, so between equals that difference is symmetric about zero whatever the noise,
and a drift of the machine cancels.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from autotune.tuning.confirm.statistics import Spread, lag_correlation, t_quantile

MIN_REPLICATES = 3
TRIM = 0.15
"""This leaves up to six replicates whole, since trimming would cost them most of their power."""
FIRST_LEVEL = 0.0035
LEVEL_DECAY = 0.6
"""The one-sided level of a look falls with this power of the replicates, from `FIRST_LEVEL`.

However long a race goes on, a given one of two equals is then shown behind in about 2.5% of races.
"""
WELCH_FROM = 4
"""With fewer replicates than this, Welch's test errs too often if the variances are unequal."""
BORROWED_DEGREES = 2
BATCHES = 5
CORRELATED = 1.5
"""Replicates count as dependent if their lag correlation is this many of its standard errors."""

Costs = Mapping[Hashable, float]
"""An entrant's log cost in each replicate that it ran in."""


@dataclass(frozen=True)
class Error:
    """A standard error, with its degrees of freedom."""

    size: float
    degrees: int


@dataclass(frozen=True)
class Gap:
    """How far one entrant is behind another, as a log ratio."""

    center: float = 0.0
    replicates: int = 0
    errors: tuple[Error, ...] = ()
    """The first is the paired one. A second, from each entrant's own variance, has more degrees."""

    @classmethod
    def between(cls, behind: Costs, ahead: Costs) -> "Gap":
        pairs = shared(behind, ahead)
        if len(pairs) < MIN_REPLICATES:
            return cls(replicates=len(pairs))
        differences = [ours - theirs for ours, theirs in pairs]
        paired = Spread.of(differences, TRIM)
        errors = [Error(paired.error, paired.kept - 1)]
        if _are_correlated(differences):
            errors = [Error(max(paired.error, _batched_error(differences)), BATCHES - 1)]
        elif len(pairs) >= WELCH_FROM:
            errors.append(combined([_error_of(costs) for costs in zip(*pairs, strict=True)]))
        return cls(paired.center, len(pairs), tuple(errors))

    @property
    def is_known(self) -> bool:
        return bool(self.errors)

    @property
    def error(self) -> float:
        return min((error.size for error in self.errors), default=math.inf)

    @property
    def noise(self) -> float:
        """The standard deviation of the gap in a single replicate."""
        return self.error * math.sqrt(self.replicates or 1)

    def paired(self) -> "Gap":
        """This gap with only its paired error, for an interval that is not a sequential test's."""
        return Gap(self.center, self.replicates, self.errors[:1])

    def reversed(self) -> "Gap":
        return Gap(-self.center, self.replicates, self.errors)

    def then(self, other: "Gap") -> "Gap":
        """The gap from this one's first entrant to the other's second, by way of a third."""
        error = combined([self.errors[0], other.errors[0]])
        return Gap(self.center + other.center, min(self.replicates, other.replicates), (error,))

    def drawn_up(self, noise: float) -> "Gap":
        """Allows that a few replicates can agree by luck, above all when the noise has two modes.

        An error that is below what `noise` would give is drawn up towards that. None is ever drawn
        down, because this pair may really be noisier than the others.
        """
        expected = noise**2 / max(self.replicates, 1)

        def drawn(error: Error) -> Error:
            lacking = max(expected - error.size**2, 0.0)
            share = BORROWED_DEGREES / (BORROWED_DEGREES + error.degrees)
            return Error(math.sqrt(error.size**2 + share * lacking), error.degrees)

        return Gap(self.center, self.replicates, tuple(map(drawn, self.errors)))

    def radius(self, level: float) -> float:
        """How far the truth may lie to one side of the center, except with this probability."""
        radii = (t_quantile(error.degrees, 1 - level) * error.size for error in self.errors)
        return min(radii, default=math.inf)

    def grown(self, replicates: int) -> "Gap":
        """What this gap would be after more replicates with the same center and noise."""
        factor = replicates / self.replicates
        errors = (Error(e.size / math.sqrt(factor), int(e.degrees * factor)) for e in self.errors)
        return Gap(self.center, replicates, tuple(errors))


@dataclass(frozen=True)
class Look:
    """A gap as the sequential test sees it. These decisions stay valid however often they recur."""

    gap: Gap
    margin: float
    share: float = 1.0
    """Its share of the error level, where several claims must hold at once."""

    @property
    def radius(self) -> float:
        decay = (MIN_REPLICATES / max(self.gap.replicates, MIN_REPLICATES)) ** LEVEL_DECAY
        return self.gap.radius(FIRST_LEVEL * decay * self.share)

    @property
    def is_behind(self) -> bool:
        return self.gap.center > self.margin and self.gap.center > self.radius

    @property
    def is_settled(self) -> bool:
        """Whether the gap is shown to be real, or else to be within the margin."""
        size = abs(self.gap.center)
        return self.radius < size or self.radius + size <= self.margin

    def replicates_to_settle(self) -> float:
        """How many it is likely to take in all. That is infinite if it is beyond any race."""
        replicates = self.gap.replicates
        while self.gap.is_known and replicates < 10**7:
            if replace(self, gap=self.gap.grown(replicates)).is_settled:
                return replicates
            replicates += 1 + replicates // 5
        return math.inf if self.gap.is_known else MIN_REPLICATES


def shared(ours: Costs, theirs: Costs) -> list[tuple[float, float]]:
    """Both entrants' costs in each replicate that both ran in."""
    return [(cost, theirs[key]) for key, cost in ours.items() if key in theirs]


def _are_correlated(values: Sequence[float]) -> bool:
    return len(values) >= 2 * BATCHES and lag_correlation(values) > CORRELATED / len(values) ** 0.5


def _batched_error(values: Sequence[float]) -> float:
    """Long stretches of a series are nearly independent, even if its single values are not."""
    edges = [len(values) * batch // BATCHES for batch in range(BATCHES + 1)]
    centers = [Spread.of(values[start:end], TRIM).center for start, end in pairwise(edges)]
    return Spread.of(centers, 0.0).error


def _error_of(costs: Sequence[float]) -> Error:
    spread = Spread.of(costs, TRIM)
    return Error(spread.error, spread.kept - 1)


def combined(errors: Sequence[Error]) -> Error:
    """The error of a sum of independent figures, with Welch and Satterthwaite's degrees."""
    variance = sum(error.size**2 for error in errors)
    weights = sum(error.size**4 / error.degrees for error in errors)
    fewest = min(error.degrees for error in errors)
    return Error(math.sqrt(variance), max(fewest, int(variance**2 / weights) if weights else 0))
