"""The trials as arrays: for each parameter that varied, which of its values each trial had."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from autotune.formats.dataset import Dataset, Record
from autotune.model import Value, spell
from autotune.report.analysis.outcomes import is_rejected
from autotune.study.goal import SMALLEST

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

MAX_LEVELS = 20
"""More values than this are shown and modelled in groups of neighbours."""


@dataclass(frozen=True)
class Axis:
    name: str
    values: Sequence[Value]
    """Those that were tried: numbers in ascending order, anything else in the study's."""
    codes: Indices
    """Each trial's index into `values`, or -1 if it does not have the parameter."""

    @cached_property
    def active(self) -> Mask:
        """Which trials have the parameter."""
        return self.codes >= 0

    @cached_property
    def is_numeric(self) -> bool:
        return _all_numbers(self.values)

    @cached_property
    def numbers(self) -> Floats:
        """NaN where the parameter is inactive."""
        return np.array([*self.values, np.nan], dtype=np.float64)[self.codes]

    @cached_property
    def groups(self) -> list[Sequence[Value]]:
        size = self.group_size
        return [self.values[start : start + size] for start in range(0, len(self.values), size)]

    @cached_property
    def levels(self) -> Indices:
        """Each trial's index into `groups`, or -1."""
        return self.codes // self.group_size

    @property
    def labels(self) -> list[str]:
        return ["–".join(dict.fromkeys([spell(g[0]), spell(g[-1])])) for g in self.groups]

    @property
    def group_size(self) -> int:
        return max(-(-len(self.values) // MAX_LEVELS), 1)


@dataclass(frozen=True)
class Grid:
    records: Sequence[Record]
    axes: Sequence[Axis]
    objective: Floats
    """NaN where a trial cannot win."""
    maximize: bool
    is_time: bool
    """Whether the objective is the time, of which a trial that was cut off has a lower bound."""

    @classmethod
    def of(cls, dataset: Dataset) -> "Grid":
        records = list(dataset.records.values())
        axes = [axis_of(name, values, records) for name, values in dataset.parameters.items()]
        objective = np.array([record.objective for record in records], dtype=np.float64)
        varied = [axis for axis in axes if len(axis.values) > 1]
        return cls(records, varied, objective, dataset.maximize, dataset.objective == "time_s")

    @cached_property
    def timed(self) -> Mask:
        return ~np.isnan(self.objective)

    @cached_property
    def rejected(self) -> Mask:
        return np.array([is_rejected(record) for record in self.records], dtype=bool)

    @cached_property
    def log_costs(self) -> Floats:
        """Lower is better. A trial that was cut off has the time at which it was stopped.

        Without those trials, the very values that slow a program most would seem not to matter.
        """
        stopped = [record.stopped_s if self.is_time else None for record in self.records]
        known = np.where(self.timed, self.objective, np.array(stopped, dtype=np.float64))
        # An objective of zero has no ratio to any other.
        logs = np.log(np.where(known > 2 * SMALLEST, known, np.nan))
        return -logs if self.maximize else logs

    def best_by(self, cells: Indices, count: int) -> Floats:
        """The best objective in each cell; NaN where nothing passed. -1 is in no cell."""
        best, placed = np.full(count, np.nan), cells >= 0
        (np.fmax if self.maximize else np.fmin).at(best, cells[placed], self.objective[placed])
        return best


def axis_of(name: str, listed: Sequence[Value], records: Sequence[Record]) -> Axis:
    """A trial has the code -1 if the parameter is inactive in it, or was added later."""
    had = [(type(value), value) for value in (record.config.get(name) for record in records)]
    tried = set(had)
    values = [value for value in listed if (type(value), value) in tried]
    if _all_numbers(values):
        values.sort()
    index: dict[object, int] = {(type(value), value): code for code, value in enumerate(values)}
    return Axis(name, values, np.array([index.get(key, -1) for key in had], dtype=np.intp))


def thinned(indices: Indices, most: int) -> Indices:
    """At most so many of them. At random, since a stride would beat with an exhaustive search."""
    if len(indices) <= most:
        return indices
    return np.sort(np.random.default_rng(0).choice(indices, most, replace=False))


def _all_numbers(values: Sequence[Value]) -> bool:
    return not any(isinstance(value, bool | str) for value in values)
