"""Chooses the runs whose files are watched. A watch slows a program down, so most runs are not."""

from collections import Counter

from autotune.model import Config, Request, Sample
from autotune.study.target_table import TIMES
from autotune.targets.backend import Assignment

FIRST_CONFIGS = 3
NEGLIGIBLE = 0.01
"""A watched run is a timing only if the watch can have added no more than this share to it."""


class WatchSchedule:
    def __init__(self, assignment: Assignment) -> None:
        self._judged_by_time = assignment.judged_by <= TIMES
        self._problems = assignment.problems
        self._watched: set[tuple[int, Config]] = set()
        self._counts: Counter[int] = Counter()
        self._texts: set[tuple[int, str, str]] = set()
        self._delay_s: dict[int, float] = {}
        self._is_free: dict[int, bool] = {}

    def is_due(self, request: Request) -> bool:
        """Whether the request's first run may read a file that no watched run has read."""
        input, is_check = request.input, request.input >= self._problems
        if request.cold or (request.audit and not is_check):
            return True
        if (input, request.config) in self._watched:
            return False
        # A check's runs are never timings, so a watch costs them no second run.
        if is_check or self._counts[input] < FIRST_CONFIGS or self._is_free.get(input):
            return True
        return not _texts(request) <= self._texts

    def watched(self, request: Request, delay_s: float) -> None:
        self._counts[request.input] += (request.input, request.config) not in self._watched
        self._watched.add((request.input, request.config))
        self._texts |= _texts(request)
        self._delay_s[request.input] = delay_s

    def passed(self, input: int, sample: Sample) -> None:
        """If the last run was long, a watch of the next one will be lost in the noise."""
        shortest_s = min(sample.time_s, sample.measurements["wall_s"])
        self._is_free[input] = 0 < 2 * self._delay_s.get(input, 0.0) <= NEGLIGIBLE * shortest_s

    def is_timing(self, sample: Sample, delay_s: float) -> bool:
        wall_s = sample.time_s if self._judged_by_time else sample.measurements["wall_s"]
        return delay_s <= NEGLIGIBLE * min(sample.time_s, wall_s)


def _texts(request: Request) -> set[tuple[int, str, str]]:
    """A value that is text may name a file or a plug-in."""
    values = request.config.items()
    return {(request.input, name, value) for name, value in values if isinstance(value, str)}
