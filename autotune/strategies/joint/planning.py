"""Picks cells from a table of forecasts, in which each row is a problem and each column a point."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from autotune.strategies.bayes.acquisition import expected_improvement
from autotune.strategies.bayes.axes import Floats
from autotune.strategies.history import Point, Result
from autotune.strategies.joint.base import Room
from autotune.strategies.joint.model import Efficiencies, JointModel
from autotune.study.space import Mask, Points

OPTIMISM = (0.5, 1.0, 2.0, 3.0)
"""For each pick, untried cells are hoped to beat their forecast by one of these deviations."""
HOPELESS = 0.3
"""A point with less chance of working than this is not counted on, however fast it may be."""

Placed = tuple[int, Point]
"""A point on the problem with this number."""


class Table:
    def __init__(
        self,
        model: JointModel,
        known: Efficiencies,
        results: Sequence[Mapping[Point, Result]],
        pending: Sequence[Placed],
        points: Points,
        valid: Mask,
        rng: np.random.Generator,
    ) -> None:
        """The rows are the problems of `known`. The points include the pending ones."""
        self._rng = rng
        self._rows = {problem: row for row, problem in enumerate(known)}
        self._points: list[Point] = list(map(tuple, points.tolist()))
        problems = np.repeat(list(known), len(points)).tolist()
        self._outlook = model.outlook(known, problems, np.tile(points, (len(known), 1)))
        self._mean = self._outlook.mean.reshape(valid.shape)
        self._valid, self._free = valid, valid.copy()
        columns = {point: column for column, point in enumerate(self._points)}
        for problem, row in self._rows.items():
            for point, result in results[problem].items():
                if (column := columns.get(point)) is not None and result.exact:
                    self._free[row, column] = False
                    self._mean[row, column] = known[problem][point] if result.cost else 0.0
        self._tried = valid & ~self._free
        self._chance = _chance(model, [results[problem] for problem in known], points)
        self._best = np.ones(len(known))
        if pending:
            self._take([(self._rows[problem], columns[point]) for problem, point in pending])

    def picks(
        self, rooms: Mapping[int, Room], weights: Floats, max_configs: int | None
    ) -> Iterator[Placed]:
        """The most gain for the time first, each as if the earlier ones came out as forecast."""
        problems, weights = list(self._rows), weights[list(self._rows)]
        left, trial_s = np.array([rooms.get(problem, Room(0)) for problem in problems], float).T
        while (able := self._free & (left > 0)[:, None]).any():
            deviation = self._outlook.deviation.reshape(able.shape)
            gain = expected_improvement(self._mean, deviation**2, self._best[:, None])
            if (
                max_configs
                and (relied := self._relied_on(deviation, weights, max_configs) & able).any()
            ):
                gain, able = deviation, relied
            # With a number of trials for each problem, none may fall far behind the others.
            urgency = weights / trial_s * np.minimum(left, 1000)
            worth = np.where(able, gain * self._chance * urgency[:, None], -1)
            row, column = map(int, np.unravel_index(worth.argmax(), worth.shape))
            yield problems[row], self._points[column]
            left[row] -= 1
            self._take([(row, column)])

    def _take(self, cells: Sequence[tuple[int, int]]) -> None:
        for row, column in cells:
            self._free[row, column] = False
            self._best[row] = max(self._best[row], self._mean[row, column])
        self._outlook.assume_tried([row * len(self._points) + column for row, column in cells])

    def _relied_on(self, deviation: Floats, weights: Floats, count: int) -> Mask:
        """The cells that would serve the problems, if the untried ones were as good as is hoped."""
        hoped = (self._mean + self._rng.choice(OPTIMISM) * deviation) * (self._chance > HOPELESS)
        logs = np.log(np.maximum(np.where(self._tried, self._mean, hoped) * self._valid, 1e-3))
        kept: list[int] = []
        for _ in range(2 * min(count, len(logs))):  # Each is chosen, and then chosen again.
            kept = kept[len(kept) >= count :]
            served = logs[:, kept].max(axis=1, initial=logs.min())
            kept.append(int((weights @ np.maximum(logs, served[:, None])).argmax()))
        serving = np.array(kept)[logs[:, kept].argmax(axis=1)]
        relied: Mask = serving[:, None] == np.arange(len(self._points))
        return relied


def _chance(model: JointModel, results: Sequence[Mapping[Point, Result]], points: Points) -> Floats:
    outcomes = defaultdict(list)
    for own in results:
        for point, result in own.items():
            outcomes[point].append(bool(result.cost))
    passed = {point: fmean(own) for point, own in outcomes.items()}
    chance = model.chance(passed, points)
    return np.array([passed.get(tuple(p), c) for p, c in zip(points.tolist(), chance, strict=True)])
