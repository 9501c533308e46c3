"""What happened when: the search's progress, the machine's drift, and where the time went."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autotune.report.analysis.grid import Floats, Grid, Indices
from autotune.store.records import Reading, Run

MAX_POINTS = 500


@dataclass(frozen=True)
class Series:
    elapsed_s: Floats
    values: Floats


class Clock:
    """Seconds spent tuning: the pauses between runs are left out."""

    def __init__(self, runs: Sequence[Run], events: Sequence[float]) -> None:
        """`events` tell how long a run that was killed, or still goes on, has lasted."""
        self._starts = np.array(sorted(run.started_at for run in runs))
        moments = np.array([*events, *(run.ended_at or run.started_at for run in runs)])
        owners, lengths = self._run_of(moments), np.zeros(len(runs))
        np.maximum.at(lengths, owners, moments - self._starts[owners])
        self._before = np.cumsum(lengths) - lengths

    def elapsed_s(self, moments: Iterable[float]) -> Floats:
        at = np.fromiter(moments, dtype=np.float64)
        owners = self._run_of(at)
        return np.asarray(self._before[owners] + np.maximum(at - self._starts[owners], 0))

    def _run_of(self, moments: Floats) -> Indices:
        return np.maximum(np.searchsorted(self._starts, moments, side="right") - 1, 0)


def best_so_far(grid: Grid, positions: Floats) -> Series:
    """The trials that improved on all before them. One that later proved wrong never counts."""
    order = np.argsort(positions, kind="stable")
    order = order[grid.timed[order]]
    best = (np.maximum if grid.maximize else np.minimum).accumulate(grid.objective[order])
    improved = np.flatnonzero(np.diff(best, prepend=np.inf))
    return Series(positions[order][improved], best[improved])


def drift(readings: Sequence[Reading], clock: Clock) -> dict[str, Series]:
    """For each device, the watched configuration's time against its first reading there."""
    first: dict[tuple[int, str], float] = {}
    points = defaultdict(list)
    for reading in readings:
        without_slowdown = first.setdefault(
            (reading.trial_id, reading.unit), reading.time_s / reading.slowdown
        )
        if without_slowdown:
            points[reading.unit].append((reading.at, reading.time_s / without_slowdown))
    return {unit: _series(own, clock) for unit, own in points.items() if len(own) > 1}


def sensors(
    telemetry: Sequence[tuple[float, Mapping[str, float]]], clock: Clock
) -> dict[str, Series]:
    points = defaultdict(list)
    for at, values in telemetry:
        for name, value in values.items():
            points[name].append((at, value))
    return {name: _series(own, clock) for name, own in points.items()}


def phases(runs: Sequence[Run]) -> list[tuple[str, float]]:
    """Seconds over all runs that ended in an orderly way, the longest first."""
    total: dict[str, float] = defaultdict(float)
    for run in runs:
        for name, seconds in run.phases.items():
            total[name] += seconds
    return [(name, seconds) for name, seconds in Counter(total).most_common() if seconds >= 0.001]


def _series(points: Sequence[tuple[float, float]], clock: Clock) -> Series:
    """A long series becomes the means of short stretches, or its noise would be all that shows."""
    elapsed_s = clock.elapsed_s(at for at, _ in points)
    values = np.array([value for _, value in points], dtype=np.float64)
    stretches = np.arange(len(values)) * min(MAX_POINTS, len(values)) // len(values)
    sizes = np.bincount(stretches)
    return Series(*(np.bincount(stretches, own) / sizes for own in (elapsed_s, values)))
