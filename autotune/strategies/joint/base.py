"""The seam between a run over several problems and its way of choosing what to try where."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from autotune.model import Config, Observation
from autotune.strategies.base import Brief, StrategyFactory


class Cell(NamedTuple):
    """A configuration on the problem with this number."""

    problem: int
    config: Config


@dataclass(frozen=True)
class JointBrief:
    briefs: Sequence[Brief]
    """One for each problem. Their spaces have the same lists of values."""
    problems: Sequence[Config]
    weights: Sequence[float]
    max_configs: int | None = None


class Room(NamedTuple):
    """What a problem may still take from the budget."""

    trials: float
    trial_s: float = 1.0


class JointStrategy(Protocol):
    def ask(self, count: int, rooms: Mapping[int, Room]) -> list[Cell]:
        """As `Strategy.ask`, for the problems that have room."""

    def tell(self, problem: int, observation: Observation) -> None: ...


class Separately:
    """Gives each problem a strategy of its own. They take turns, the furthest behind first."""

    def __init__(self, factory: StrategyFactory, brief: JointBrief) -> None:
        self._strategies = list(map(factory, brief.briefs))
        self._weights = brief.weights
        self._seen: list[set[Config]] = [set() for _ in brief.briefs]

    def ask(self, count: int, rooms: Mapping[int, Room]) -> list[Cell]:
        cells: list[Cell] = []
        for problem in sorted(rooms, key=lambda p: len(self._seen[p]) / self._weights[p]):
            if len(cells) < count and (answer := self._strategies[problem].ask(1)):
                cells.append(Cell(problem, Config(answer[0])))
                self._seen[problem].add(cells[-1].config)
        return cells

    def tell(self, problem: int, observation: Observation) -> None:
        self._seen[problem].add(observation.config)
        self._strategies[problem].tell(observation)
