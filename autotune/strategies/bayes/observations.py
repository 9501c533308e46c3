"""Results as arrays, and the choice of those that a model has time for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autotune.strategies.bayes.axes import Floats, Indices
from autotune.strategies.bayes.scores import normal_scores
from autotune.strategies.history import Point, Result
from autotune.study.space import Mask, Points


def as_points(points: Sequence[Point | None], columns: int) -> Points:
    return np.array(points, dtype=np.int32).reshape(-1, columns)


@dataclass(frozen=True)
class Observations:
    points: Points
    costs: Floats
    """NaN for a failure."""
    cut_off: Mask
    exact: Mask

    @classmethod
    def of(cls, results: Sequence[Result], columns: int) -> "Observations":
        placed = [result for result in results if result.point is not None]
        return cls(
            as_points([result.point for result in placed], columns),
            np.array([result.cost for result in placed], dtype=float),
            np.array([result.cut_off for result in placed], dtype=bool),
            np.array([result.exact for result in placed], dtype=bool),
        )

    def __len__(self) -> int:
        return len(self.costs)

    def __getitem__(self, rows: Mask | Indices) -> "Observations":
        return Observations(
            self.points[rows], self.costs[rows], self.cut_off[rows], self.exact[rows]
        )

    def __add__(self, other: "Observations") -> "Observations":
        return Observations(
            np.concatenate([self.points, other.points]),
            np.concatenate([self.costs, other.costs]),
            np.concatenate([self.cut_off, other.cut_off]),
            np.concatenate([self.exact, other.exact]),
        )

    @property
    def failed(self) -> Mask:
        return np.isnan(self.costs)

    @property
    def tried(self) -> Points:
        return self.points[self.exact]

    @property
    def timed(self) -> "Observations":
        return self[~self.failed]

    @property
    def scores(self) -> Floats:
        """Failures rank last."""
        return normal_scores(np.where(self.failed, np.inf, self.costs), self.cut_off)

    def best(self, count: int) -> Points:
        measured = np.flatnonzero(~self.failed & ~self.cut_off)
        return self.points[measured[np.argsort(self.costs[measured])[:count]]]

    def thinned(self, limit: int) -> "Observations":
        """The best, the latest and an even spread of the rest, since a model's time is cubic."""
        if len(self) <= limit:
            return self
        kept = np.zeros(len(self), dtype=bool)
        kept[np.argsort(np.where(self.cut_off, np.nan, self.costs))[: limit // 3]] = True
        kept[-(limit // 4) :] = True
        rest = np.flatnonzero(~kept)
        kept[rest[np.linspace(0, len(rest) - 1, limit - kept.sum()).astype(int)]] = True
        return self[kept]
