"""Judges a race by several objectives: who is on the front, and whose place is still open.

An entrant is on the front only if it is shown to beat each other point by some objective, in the
sequential test that decides any race. So of entrants that differ only by noise, one is kept.
"""

import math
from collections.abc import Sequence
from functools import cache, cached_property, partial
from statistics import median

from autotune.study.goal import Goal
from autotune.tuning.confirm.gaps import Gap, Look
from autotune.tuning.confirm.judge import Judge
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.confirm.statistics import Spread

USUAL_ENTRANTS = 8
"""More entrants than this share the error level, since each has its own chance of a lucky lead."""
REACH = 2.5
"""A screening may be too high by this many standard deviations of a replicate."""


class FrontJudge:
    """This judges the rounds as they stand when it is made."""

    def __init__(self, rounds: Rounds, goal: Goal) -> None:
        self._rounds = rounds
        self._objectives = range(len(goal.objectives))
        self._margin = math.log1p(goal.margin)
        self.judged = rounds.judged
        self._share = min(1.0, USUAL_ENTRANTS / max(len(self.judged), 1))
        self._judges = [
            Judge(self.judged, cache(partial(self._gap, objective)), None, goal.margin)
            for objective in self._objectives
        ]
        self._looks = cache(self._looks_at)

    @cached_property
    def front(self) -> list[int]:
        """Of equals, this keeps the baseline, or else the one that looks best."""
        order = sorted(self.judged, key=lambda id: (id != self._rounds.baseline, self.costs(id)))
        kept: list[int] = []
        # Small steps can add up to one that shows, so whoever was displaced gets another turn.
        for _ in order:
            before = kept
            for id in order:
                if id not in kept and all(self._beats(id, other) for other in kept):
                    kept = [*(other for other in kept if self._beats(other, id)), id]
            if set(kept) == set(before):
                break
        return kept

    @cached_property
    def open(self) -> dict[int, list[int]]:
        """Those that more replicates could put on the front, with the points in their way."""
        rivals = {
            id: [point for point in self.front if not self._beats(id, point)]
            for id in self.judged
            if id not in self.front
        }
        return {
            id: points
            for id, points in rivals.items()
            if points and all(self._may_beat(id, point) for point in points)
        }

    def unproven(self) -> tuple[float, int]:
        """The largest lead, as a log ratio, that an open entrant could not prove, and its id."""

        def lead(id: int, point: int) -> float:
            return max(look.gap.center for look in self._looks(id, point))

        leads = ((min(lead(id, p) for p in points), id) for id, points in self.open.items())
        return max(leads, default=(0.0, 0))

    def costs(self, id: int) -> list[float]:
        """An entrant's log cost by each objective."""
        return [spread.center for spread in self._spreads(id)]

    def reach(self) -> list[float]:
        """For each objective, how far noise can have raised a screened log cost."""
        columns = zip(*map(self._spreads, self.judged), strict=True)
        return [REACH * math.sqrt(median(one.variance for one in column)) for column in columns]

    def tied_with(self, best: int) -> list[int]:
        """Those that cannot be told from the best by any objective, or that are on the front and
        cannot be told from it by the first. The baseline counts as if it were on the front."""
        return [
            id
            for id in self.judged
            if id != best
            and not self._looks(best, id)[0].is_behind
            and (id in (*self.front, self._rounds.baseline) or not self._beats(best, id))
        ]

    def _spreads(self, id: int) -> list[Spread]:
        series = self._rounds.records[id].by_objective
        return [Spread.of(series[objective].logs) for objective in self._objectives]

    def _gap(self, objective: int, behind: int, ahead: int) -> Gap:
        records = (self._rounds.records[id] for id in (behind, ahead))
        return Gap.between(*(record.by_objective[objective].figures for record in records))

    def _looks_at(self, ahead: int, behind: int) -> Sequence[Look]:
        return [Look(judge.gap(behind, ahead), self._margin, self._share) for judge in self._judges]

    def _beats(self, ahead: int, behind: int) -> bool:
        """Whether it is shown to be better by at least one objective."""
        return any(look.is_behind for look in self._looks(ahead, behind))

    def _may_beat(self, ahead: int, behind: int) -> bool:
        return any(not look.is_settled for look in self._looks(ahead, behind))
