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
    """Where the configuration lies, or the nearest place; None if it has no place in the space."""
    cost: float | None
    cut_off: bool

    @property
    def measured(self) -> float | None:
        """The cost, unless it is only a bound."""
        return None if self.cut_off else self.cost


def as_result(space: Space, observation: Observation) -> Result:
    point = space.locate(observation.config) or nearest_point(space, observation.config)
    return Result(point, observation.cost, observation.status is Status.CUT_OFF)


def nearest_point(space: Space, config: Mapping[str, Value]) -> Point | None:
    """Moves unlisted numbers to the nearest listed ones, and ignores unknown names."""
    point = []
    for name, values in zip(space.names, space.values, strict=True):
        wanted = config.get(name)
        if len(values) == 1:
            point.append(0)
        elif wanted in values:
            point.append(values.index(wanted))
        elif wanted is None or isinstance(wanted, str):
            return None
        elif gaps := [(abs(v - wanted), i) for i, v in enumerate(values) if not isinstance(v, str)]:
            point.append(min(gaps)[1])
        else:
            return None
    return tuple(point)


class History:
    """Keeps trials in the order they were asked for, which a resume repeats."""

    def __init__(self, space: Space, budget: int | None) -> None:
        self._space = space
        self._trials: dict[Config, Result | None] = {}
        self.pending: dict[Config, Point] = {}
        self.seen: set[Point] = set()
        # What is proposed ahead is proposed blind, which a small budget cannot afford.
        ahead = MAX_PENDING if budget is None else budget // 4
        self._max_pending = min(max(ahead, MIN_PENDING), MAX_PENDING)

    def __len__(self) -> int:
        return len(self._trials)

    @property
    def results(self) -> list[Result]:
        return [result for result in self._trials.values() if result is not None]

    @property
    def room(self) -> int:
        """How many more proposals may wait for results."""
        return max(self._max_pending - len(self.pending), 0)

    def result(self, config: Config) -> Result | None:
        return self._trials.get(config)

    def propose(self, point: Point) -> Config:
        config = self._space.config(point)
        self._trials[config] = None
        self.pending[config] = point
        self.seen.add(point)
        return config

    def record(self, observation: Observation) -> Result:
        result = self._trials[observation.config] = as_result(self._space, observation)
        self.pending.pop(observation.config, None)
        if (point := self._space.locate(observation.config)) is not None:
            self.seen.add(point)
        return result
