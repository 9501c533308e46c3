"""A program's time and context switches along each numeric parameter.

A value that makes a program spin or sleep shows as a step in both, which a model would smooth over.
"""

from dataclasses import dataclass

import numpy as np

from autotune.report.analysis.grid import Axis, Floats, Grid


@dataclass(frozen=True)
class Sweep:
    """Each array has a value for each trial, NaN where it has none."""

    axis: Axis
    time_s: Floats
    stopped_s: Floats
    switches: Floats

    def medians(self, values: Floats) -> tuple[Floats, Floats]:
        """The parameter's values at which there are any, and their median at each."""
        known = ~np.isnan(values) & self.axis.active
        order = np.argsort(self.axis.numbers[known], kind="stable")
        places, starts = np.unique(self.axis.numbers[known][order], return_index=True)
        parts = np.split(values[known][order], starts[1:]) if len(places) else []
        return places, np.array([np.median(part) for part in parts])


def sweeps_of(grid: Grid) -> list[Sweep]:
    time_s, switches = (
        np.array([record.measurements.get(name) for record in grid.records], dtype=np.float64)
        for name in ("time_s", "context_switches")
    )
    stopped_s = np.array([record.stopped_s for record in grid.records], dtype=np.float64)
    if np.isnan(time_s).all():
        return []
    return [Sweep(axis, time_s, stopped_s, switches) for axis in grid.axes if axis.is_numeric]
