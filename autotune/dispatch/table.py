"""What is known of many problems: a cost for some configurations on each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from autotune.dispatch.validity import Problem
from autotune.errors import StudyError
from autotune.model import Config

FAILED = math.inf
"""The cost of a configuration that failed on a problem."""

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Row:
    """One problem, and the configurations that were measured on it."""

    problem: Problem
    costs: Mapping[Config, float]
    """Each is above zero, and lower is better. An unmeasured configuration has no entry."""
    weight: float = 1.0
    """Zero marks a size that was only checked, which has no say in what is kept."""


@dataclass(frozen=True)
class Cells:
    """The measured cells of a table, as parallel arrays in the order of their rows."""

    configs: tuple[Config, ...]
    weights: Floats
    """One for each row. They add up to 1."""
    row: Indices
    column: Indices
    regret: Floats
    """The logarithm of the cost over the row's lowest cost. It is infinite for a failure."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        # Keys are quicker to look up than configurations, and sorting them settles ties.
        by_key = {config.key: config for row in rows for config in row.costs}
        columns = {key: number for number, key in enumerate(sorted(by_key))}
        column = np.array([columns[c.key] for row in rows for c in row.costs], dtype=np.intp)
        row = np.repeat(np.arange(len(rows)), [len(row.costs) for row in rows] or 0)
        costs = np.array([cost for row in rows for cost in row.costs.values()], dtype=float)
        weights = np.array([row.weight for row in rows], dtype=float)
        for at in np.flatnonzero(~(costs > 0)):
            raise StudyError(
                f"problems are compared by ratios, so a cost must be above 0, but it is "
                f"{costs[at]:g} for {Config(rows[row[at]].problem)}"
            )
        for at in np.flatnonzero(~np.isfinite(weights) | (weights < 0)):
            raise StudyError(
                f"{Config(rows[int(at)].problem)} cannot have the weight {weights[at]:g}"
            )
        lowest = np.full(len(rows), np.finfo(float).max)
        np.minimum.at(lowest, row, costs)
        regret = np.log(costs) - np.log(lowest[row])
        configs = tuple(by_key[key] for key in columns)
        return cls(configs, weights / (weights.sum() or 1), row, column, regret)

    def dense(self, columns: Sequence[int]) -> Floats:
        """The regrets of some configurations on every row, with NaN where none was measured."""
        place = np.full(len(self.configs), -1)
        place[list(columns)] = np.arange(len(columns))
        wanted = place[self.column] >= 0
        matrix = np.full((len(self.weights), len(columns)), np.nan)
        matrix[self.row[wanted], place[self.column[wanted]]] = self.regret[wanted]
        return matrix


def kinds_of(problems: Sequence[Problem]) -> dict[str, type]:
    """The type of each problem value. Whole numbers among floats count as floats."""
    kinds: dict[str, type] = {}
    for name in dict.fromkeys(name for problem in problems for name in problem):
        for lacking in (problem for problem in problems if name not in problem):
            raise StudyError(f"the problem {Config(lacking)} has no `{name}`, but others have")
        types = {type(problem[name]) for problem in problems}
        if str in types and len(types) > 1:
            raise StudyError(
                f"`{name}` is text in some problems and not in others; write it one way in all"
            )
        kinds[name] = next((kind for kind in (str, float, int) if kind in types), bool)
    return kinds
