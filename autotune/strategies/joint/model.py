"""One Gaussian process over configurations and problems.

A problem's values are further axes of the model, so a result counts for most on the problems that
are like its own. What is modelled is efficiency: the problem's lowest cost over this one. That puts
all problems on one scale, and gives little room to the differences among losers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr

from autotune.model import Config, Value
from autotune.strategies.bayes.axes import Axis, Floats, parameter_axis
from autotune.strategies.bayes.process import Forecast, GaussianProcess
from autotune.strategies.history import Point, Result
from autotune.study.problems import varying
from autotune.study.space import Points

MAX_MODELLED = 500
MAX_FITTED = 200
REFIT_GROWTH = 1.3
CENTER, SCALE = 0.6, 0.25
"""These bring efficiencies to about zero mean and unit variance."""
FLOOR = 0.45
"""Lower efficiencies count as this. A cliff would otherwise make all that is near it look bad."""
BEHIND_CUT_OFF = 0.8
PROBLEM_WEIGHT = 0.4
"""A problem's value is expected to matter less than a parameter, which carries results far."""

Efficiencies = Mapping[int, Mapping[Point, float]]
"""By the problem's number."""


@dataclass
class Outlook:
    """The efficiency that is expected of some cells."""

    process: GaussianProcess
    cells: Points
    forecast: Forecast
    _assumed: list[Floats] = field(default_factory=list)

    @property
    def mean(self) -> Floats:
        return CENTER + SCALE * self.forecast.mean

    @property
    def deviation(self) -> Floats:
        return SCALE * np.sqrt(np.maximum(self.forecast.variance, 1e-9))

    def assume_tried(self, cells: Sequence[int]) -> None:
        """Takes away the doubt that these cells' results will, if they come out as expected."""
        explained, noise = self.forecast.explained, self.process.weights.noise
        shared = self.process.covariance(self.cells, self.cells[list(cells)])
        shared -= explained @ explained[list(cells)].T
        start = len(self._assumed)
        rows = np.vstack([*self._assumed, shared.T.copy()])
        for place, cell in enumerate(cells, start):
            rows[place] -= rows[:place, cell] @ rows[:place]
            rows[place] /= np.sqrt(max(rows[place, cell], 0) + noise)
            self.forecast.variance[:] -= rows[place] ** 2
        self._assumed = list(rows)


class JointModel:
    def __init__(self, values: Sequence[Sequence[Value]], problems: Sequence[Config]) -> None:
        columns = [[problem[name] for problem in problems] for name in varying(problems)]
        distinct = [np.unique(column, return_inverse=True) for column in columns]
        places = np.array([place for _, place in distinct], dtype=np.int32)
        self._problems = places.reshape(len(columns), len(problems)).T
        self._axes = [_problem_axis(own.tolist()) for own, _ in distinct]
        self._process = GaussianProcess([*map(parameter_axis, values), *self._axes])
        self._success = GaussianProcess(list(map(_without_trend, values)))
        self._fitted = 0
        self._rng = np.random.default_rng(0)

    def nearest(self, problem: int) -> list[int]:
        """All the problems, from this one to the one least like it."""
        distances = np.zeros(len(self._problems))
        for axis, column in zip(self._axes, self._problems.T, strict=True):
            distances += axis.weights @ axis.distances(column[[problem]], column)[:, 0]
        distances[problem] = -1
        return list(np.argsort(distances, kind="stable").tolist())

    def outlook(self, known: Efficiencies, problems: Sequence[int], points: Points) -> Outlook:
        """Of each of the points on the problem in the same place."""
        tried = np.array([point for own in known.values() for point in own], dtype=np.int32)
        cells = self._cells([problem for problem, own in known.items() for _ in own], tried)
        scores = (np.array([e for own in known.values() for e in own.values()]) - CENTER) / SCALE
        if len(cells) >= REFIT_GROWTH * self._fitted:
            self._fitted, rows = len(cells), self._some(scores, MAX_FITTED)
            self._process.fit(cells[rows], scores[rows])
        rows, wanted = self._some(scores, MAX_MODELLED), self._cells(problems, points)
        forecast = self._process.forecast(cells[rows], scores[rows], wanted)
        return Outlook(self._process, wanted, forecast)

    def chance(self, passed: Mapping[Point, float], points: Points) -> Floats:
        """That each point works, given the share of its trials that each tried one has passed.

        Failure has a model of its own, because the fastest points often lie beside failing ones.
        """
        if min(passed.values()) == 1:
            return np.ones(len(points))
        shares = np.array(list(passed.values()))
        rows = self._some(-shares, MAX_FITTED)
        tried = np.array(list(passed), dtype=np.int32)[rows]
        forecast = self._success.forecast(tried, 2 * shares[rows] - 1, points)
        deviation = np.sqrt(forecast.variance + self._success.weights.noise)
        chance: Floats = ndtr(forecast.mean / deviation)
        return chance

    def _cells(self, problems: Sequence[int], points: Points) -> Points:
        return np.column_stack([points, self._problems[list(problems)]])

    def _some(self, scores: Floats, most: int) -> Points:
        """Half of these are the best ones, and the others are drawn at random."""
        order = np.argsort(-scores, kind="stable")
        others = self._rng.permutation(order[most // 2 :])[: most // 2]
        return np.concatenate([order[: most // 2], others])


def efficiencies(results: Mapping[Point, Result]) -> dict[Point, float]:
    """Of one problem's results. There are none until something has passed on it."""
    lowest = min(filter(None, (result.measured for result in results.values())), default=0.0)
    return {
        point: max(FLOOR, lowest / result.cost * (BEHIND_CUT_OFF if result.cut_off else 1))
        for point, result in results.items()
        if lowest and result.cost
    }


def _without_trend(values: Sequence[Value]) -> Axis:
    axis = parameter_axis(values)
    return replace(axis, trend=axis.trend * 0)


def _problem_axis(values: Sequence[Value]) -> Axis:
    """A size that is no power of two may suit other configurations, but is no worse for that."""
    axis = _without_trend(values)
    return replace(axis, weights=axis.weights * PROBLEM_WEIGHT)
