"""What a strategy has asked for and been told."""

from collections.abc import Mapping
from dataclasses import dataclass

from autotune.model import Config, Observation, Status, Value
from autotune.study.space import Space

Point = tuple[int, ...]

MIN_PENDING = 8
MAX_PENDING = 24


@dataclass(frozen=True, slots=True)
class Result:
    point: Point | None
    """None if the configuration has no place in the space."""
    cost: float | None
    cut_off: bool = False
    exact: bool = True
    """False if `point` is only the nearest one, and so has not been tried."""
    duplicate: bool = False

    @property
    def measured(self) -> float | None:
        """The cost, unless it is only a bound."""
        return None if self.cut_off else self.cost


def as_result(space: Space, observation: Observation) -> Result:
    located = space.locate(observation.config)
    point = located or _nearest_point(space, observation.config)
    cut_off = observation.status is Status.CUT_OFF
    return Result(point, observation.cost, cut_off, bool(located), observation.duplicate)


def _nearest_point(space: Space, config: Mapping[str, Value]) -> Point | None:
    """Ignores unknown names. A few parameters may be missing, and get their first values."""
    tunable = {n for n, values in zip(space.names, space.values, strict=True) if len(values) > 1}
    if 2 * len(tunable.intersection(config)) <= len(tunable):
        return None
    point = []
    for name, values, positions in zip(space.names, space.values, space.positions, strict=True):
        wanted = config.get(name)
        if wanted is None or len(values) == 1:
            point.append(0)
        elif (index := positions.nearest(wanted)) is not None:
            point.append(index)
        else:
            return None
    return tuple(point)


class History:
    """Keeps trials in the order that their results came, as the store does for a resume."""

    def __init__(self, space: Space, budget: int | None) -> None:
        self._space = space
        self._results: dict[Config, Result] = {}
        self.pending: dict[Config, Point] = {}
        self.seen: set[Point] = set()
        # What is proposed ahead is proposed blind, which a small budget cannot afford.
        ahead = MAX_PENDING if budget is None else budget // 4
        self.max_pending = min(max(ahead, MIN_PENDING), MAX_PENDING)

    def __len__(self) -> int:
        return len(self._results) + len(self.pending)

    @property
    def results(self) -> list[Result]:
        return list(self._results.values())

    @property
    def room(self) -> int:
        """How many more proposals may wait for results."""
        return max(self.max_pending - len(self.pending), 0)

    def result(self, config: Config) -> Result | None:
        return self._results.get(config)

    def propose(self, point: Point) -> Config:
        config = self._space.config(point)
        self.pending[config] = point
        self.seen.add(point)
        return config

    def record(self, observation: Observation) -> Result:
        result = self._results[observation.config] = as_result(self._space, observation)
        self.pending.pop(observation.config, None)
        if result.point and result.exact:
            self.seen.add(result.point)
        return result
