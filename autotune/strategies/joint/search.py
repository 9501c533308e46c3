"""Bayesian optimisation over several problems: a few random cells, then those of the model."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from autotune.model import Observation
from autotune.strategies.bayes.candidates import Candidates, without
from autotune.strategies.bayes.threads import one_thread
from autotune.strategies.history import Point, Result, as_result
from autotune.strategies.joint.base import Cell, JointBrief, Room
from autotune.strategies.joint.model import Efficiencies, JointModel, efficiencies
from autotune.strategies.joint.planning import Placed, Table
from autotune.strategies.joint.stopping import Progress
from autotune.strategies.random import Random
from autotune.study.space import Points, Space

MAX_ROWS = 40
"""One plan covers the problem that is most due, and those most like it, up to this many."""
MAX_CELLS = 16_000
MAX_LEADERS = 150
ROWS_PER_PICK = PENDING_PER_PICK = 4
"""A plan is dear, so it makes several picks where they are few beside its rows or the queue."""
MIN_OPENING, MAX_OPENING = 8, 40
"""The opening draws as many random configurations as an eighth of the trials, within these."""
HINTS = 1
"""Each problem starts with the best configuration of this many priors."""
MIN_PENDING, MAX_PENDING = 8, 128


class JointSearch:
    def __init__(self, brief: JointBrief) -> None:
        first = brief.briefs[0]
        self._brief = brief
        self._spaces = [own.space for own in brief.briefs]
        self._weights = np.array(brief.weights) / sum(brief.weights)
        self._rng = np.random.default_rng(first.seed)
        self._model = JointModel(first.space.values, brief.problems)
        self._candidates = lru_cache(MAX_ROWS)(partial(Candidates, rng=self._rng))
        self._results: list[dict[Point, Result]] = [{} for _ in brief.problems]
        self._pending: dict[Placed, None] = {}
        self._planned: deque[Placed] = deque()
        self._ended: set[int] = set()
        self._visits: Counter[int] = Counter()
        self._progress = (
            Progress(first.space, len(brief.problems)) if first.trials is None else None
        )
        self._planned += (
            (problem, point)
            for problem, own in enumerate(brief.briefs)
            for prior in own.priors[:HINTS]
            if (point := _favourite(own.space, prior))
        )
        # What is proposed ahead is proposed blind, which a small budget cannot afford.
        ahead = (first.trials or 100) * len(brief.problems) // 8
        self._opening_size = min(max(ahead, MIN_OPENING), MAX_OPENING)
        self._max_pending = min(max(ahead, MIN_PENDING), MAX_PENDING)

    @property
    def stop_reason(self) -> str | None:
        return self._progress.reason_to_stop if self._progress else None

    def ask(self, count: int, rooms: Mapping[int, Room]) -> list[Cell]:
        cells: list[Cell] = []
        if self.stop_reason:
            return cells
        count, rooms = min(count, self._max_pending - len(self._pending)), dict(rooms)
        while len(cells) < count and (rooms := self._open(rooms)):
            if not self._planned:
                with one_thread():
                    self._planned += self._plan(rooms, count - len(cells))
                continue
            problem, point = self._planned.popleft()
            if problem in rooms and point not in self._taken(problem):
                rooms[problem] = rooms[problem]._replace(trials=rooms[problem].trials - 1)
                self._pending[problem, point] = None
                cells.append(Cell(problem, self._spaces[problem].config(point)))
        return cells

    def tell(self, problem: int, observation: Observation) -> None:
        result, results = as_result(self._spaces[problem], observation), self._results[problem]
        if result.point and (result.exact or result.point not in results):
            if self._progress and not result.duplicate:
                self._progress.add(self._weights[problem], results.values(), result)
            results[result.point] = result
            self._pending.pop((problem, result.point), None)

    def _open(self, rooms: Mapping[int, Room]) -> dict[int, Room]:
        return {p: room for p, room in rooms.items() if room.trials > 0 and p not in self._ended}

    def _taken(self, problem: int) -> set[Point]:
        tried = {point for point, result in self._results[problem].items() if result.exact}
        return tried | {point for own, point in self._pending if own == problem}

    def _plan(self, rooms: Mapping[int, Room], count: int) -> list[Placed]:
        waiting = Counter(problem for problem, _ in self._pending)

        def spent(problem: int) -> float:
            trials = len(self._results[problem]) + waiting[problem] + self._visits[problem]
            return float(trials * rooms[problem].trial_s / self._weights[problem])

        due = min(rooms, key=spent)
        self._visits[due] += len(self._results) > MAX_ROWS  # The plan may give it no trial.
        near = self._model.nearest(due)[:MAX_ROWS]
        known = {p: own for p in near if (own := efficiencies(self._results[p]))}
        if due not in known or self._is_opening(known, near):
            return self._opening(due)
        pending = [placed for placed in self._pending if placed[0] in known]
        points = self._points(known, [point for _, point in pending])
        valid = np.array([self._spaces[problem].admits(points) for problem in known])
        table = Table(self._model, known, self._results, pending, points, valid, self._rng)
        picks = table.picks(rooms, self._weights, self._brief.max_configs)
        count = max(count, len(known) // ROWS_PER_PICK, len(pending) // PENDING_PER_PICK)
        return list(islice(picks, count)) or self._opening(due)

    def _is_opening(self, known: Efficiencies, near: Sequence[int]) -> bool:
        """A problem's first result says nothing, because there is no other to compare it with."""
        drawn = {point for problem in near for point in self._results[problem]}
        drawn.update(point for _, point in self._pending)
        wanted = min(self._opening_size, self._spaces[near[0]].count.valid // 2)
        return len(drawn) < wanted or sum(len(own) - 1 for own in known.values()) < MIN_OPENING

    def _opening(self, problem: int) -> list[Placed]:
        space, taken = self._spaces[problem], self._taken(problem)
        drawn = list(map(tuple, space.varied(self._rng, 16).tolist()))
        fresh = (point for point in drawn if point not in taken)
        if point := next(fresh, None) or Random(self._brief.briefs[problem]).next_outside(taken):
            return [(problem, point)]
        self._ended.add(problem)
        return []

    def _points(self, known: Efficiencies, pending: list[Point]) -> Points:
        """The best so far, those one or two changes from a leader, and some from anywhere."""
        most, rng = MAX_CELLS // len(known), self._rng
        source = self._candidates(self._spaces[next(iter(known))])
        ranked = sorted((-share, point) for own in known.values() for point, share in own.items())
        best = list(dict.fromkeys(point for _, point in ranked))[:MAX_LEADERS]
        points = np.array(list(dict.fromkeys([*best, *pending])), dtype=np.int32)
        leaders = list(dict.fromkeys(max(own, key=own.__getitem__) for own in known.values()))
        singles, pairs = map(np.concatenate, zip(*map(source.neighbours, leaders), strict=True))
        pairs = rng.permutation(pairs)[:most]
        for more, share in ((singles, 2), (pairs, 2), (source.anywhere(), 1)):
            room = max(most - len(points), 60) // share
            points = np.concatenate([points, rng.permutation(without(more, points))[:room]])
        return points


def _favourite(space: Space, prior: Sequence[Observation]) -> Point | None:
    timed = [one for one in prior if one.cost and one.config in space]
    return space.locate(min(timed, key=lambda one: one.cost or 0).config) if timed else None
