"""Judges a race from the gaps between its entrants: who is out, who leads, and what is open."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean, median

from autotune.tuning.confirm.gaps import Gap, Look

BASELINE_SHARE = 1.7
"""The claims against the baseline are one-sided, so together they get this much of the level."""


@dataclass(frozen=True)
class Standing:
    leader: int
    """The entrant that looks best. A tie, or the baseline, may keep it from being the `best`."""
    best: int
    tied: tuple[int, ...]
    """Those that cannot be told from the best."""
    beats_baseline: bool
    open: Mapping[int, Look]
    """The rivals whose gap to the leader is not yet settled. The race is decided without any."""


class Judge:
    def __init__(
        self,
        entrants: Sequence[int],
        measured: Callable[[int, int], Gap],
        baseline: int | None,
        margin: float,
    ) -> None:
        """`measured` gives how far one is behind another. Only `entrants` can win."""
        self._entrants = entrants
        self._measured = measured
        self._baseline = baseline if baseline in entrants else None
        self._margin = math.log1p(margin)
        self._usual_noise = cache(self._noise_beside)
        challengers = [entrant for entrant in entrants if entrant != baseline]
        self._contending = [
            a for a in challengers if not any(self._is_behind(a, b) for b in entrants)
        ]
        # Whoever leads was picked for looking best, so a claim against the baseline must hold for
        # all the challengers that have run beside it and are still in the race.
        claims = sum(
            baseline is not None and measured(baseline, a).is_known for a in self._contending
        )
        self._baseline_share = min(1.0, BASELINE_SHARE / max(claims, 1))

    def gap(self, behind: int, ahead: int) -> Gap:
        """Two entrants that never met are compared by way of the one that best knows both."""
        if (direct := self._direct(behind, ahead)).is_known:
            return direct
        steps = ((self._direct(behind, via), self._direct(via, ahead)) for via in self._entrants)
        chains = [first.then(last) for first, last in steps if first.is_known and last.is_known]
        return min(chains, key=lambda gap: gap.error, default=direct)

    def standing(self, distances: Mapping[int, int], scatter: Callable[[int], float]) -> Standing:
        """Ties go by each entrant's `scatter`, and by its `distances` from the baseline."""
        baseline, proven = self._baseline, self._ahead_of_baseline()
        alive = list(self._contending)
        choices = [entrant for entrant in alive if entrant in proven]
        if baseline is not None and not choices:
            alive.append(baseline)
        alive = alive or list(self._entrants)
        leader = self._most_promising(alive, alive)
        rivals = [entrant for entrant in alive if entrant != leader]
        if baseline is not None and leader != baseline and leader not in proven:
            rivals = list(dict.fromkeys([*rivals, baseline]))
        looks = {rival: self._look(rival, leader) for rival in rivals}
        if baseline is not None and not choices:
            best = baseline
        else:
            best = self._break_tie(choices or alive, alive, distances, scatter)
        return Standing(
            leader=leader,
            best=best,
            tied=tuple(entrant for entrant in alive if entrant != best),
            beats_baseline=best != baseline,
            open={rival: look for rival, look in looks.items() if not look.is_settled},
        )

    def _direct(self, behind: int, ahead: int) -> Gap:
        gap = self._measured(behind, ahead)
        if behind == ahead or not gap.is_known:
            return gap
        return gap.drawn_up(min(self._usual_noise(behind), self._usual_noise(ahead)))

    def _noise_beside(self, entrant: int) -> float:
        """How noisy this entrant's gaps to the others usually are."""
        gaps = (self._measured(entrant, other) for other in self._entrants if other != entrant)
        return median([gap.noise for gap in gaps if gap.is_known] or [0.0])

    def _look(self, behind: int, ahead: int) -> Look:
        claimed = behind == self._baseline
        share = self._baseline_share if claimed else 1.0
        return Look(self._direct(behind, ahead), self._margin, share)

    def _is_behind(self, behind: int, ahead: int) -> bool:
        gap = self._measured(behind, ahead)
        possible = gap.center > max(self._margin, 2 * gap.error)  # This is far cheaper to test.
        return possible and self._look(behind, ahead).is_behind

    def _ahead_of_baseline(self) -> set[int]:
        """Those that have beaten the baseline, or have beaten one that has."""
        beaten = [] if self._baseline is None else [self._baseline]
        for loser in beaten:
            beaten += [e for e in self._entrants if e not in beaten and self._is_behind(loser, e)]
        return set(beaten[1:])

    def _most_promising(self, choices: Sequence[int], alive: Sequence[int]) -> int:
        """Each gap counts one error worse, so that a newcomer cannot lead by a few lucky runs."""

        def mean_gap(entrant: int) -> float:
            gaps = (self._measured(entrant, other) for other in alive if other != entrant)
            return fmean([gap.center + gap.error for gap in gaps if gap.is_known] or [math.inf])

        return min(choices, key=mean_gap)

    def _break_tie(
        self,
        choices: Sequence[int],
        alive: Sequence[int],
        distances: Mapping[int, int],
        scatter: Callable[[int], float],
    ) -> int:
        """Of those that look no slower, prefers the steadier, and then the nearer the baseline."""
        first = self._most_promising(choices, alive)
        behind = {entrant: self.gap(entrant, first).center for entrant in choices}
        variances = {a: scatter(a) for a in choices if a == first or behind[a] <= self._margin}
        # Variances of a few rounds differ severalfold by chance, and tiny ones do not matter.
        bound = max(4 * min(variances.values()), (self._margin / 2) ** 2)
        steady = [entrant for entrant, variance in variances.items() if variance <= bound]
        return min(steady, key=lambda entrant: (distances.get(entrant, 0), behind[entrant]))
