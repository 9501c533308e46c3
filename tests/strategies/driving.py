"""Small spaces, and a loop that drives a strategy as the tuner does."""

import math
from collections import deque
from collections.abc import Callable

from autotune.model import Config, Observation, Status
from autotune.strategies import Strategy
from autotune.study.constraint import from_function
from autotune.study.space import Space

Cost = Callable[[Config], float | None]
SIZES = [1, 2, 4, 8, 16, 32, 64, 128]


def make_space(*rules, **parameters) -> Space:
    names = list(parameters)
    return Space(parameters, [from_function(f"rule{i}", r, names, {}) for i, r in enumerate(rules)])


def tiles() -> Space:
    """2,688 valid configurations."""
    return make_space(
        lambda x, y: x * y <= 512 and x * y >= 8,
        x=SIZES,
        y=SIZES,
        unroll=SIZES,
        layout=["rows", "columns", "tiles", "banded"],
        pad=[False, True],
    )


def bowl(config: Config) -> float:
    """1.0 at x=32, y=4, unroll=8, layout=tiles, pad=true, and more anywhere else."""
    off = sum(math.log2(config[n] / best) ** 2 for n, best in [("x", 32), ("y", 4), ("unroll", 8)])
    return (1 + off / 10) * (1 if config["layout"] == "tiles" else 1.3) * (1.1 - config["pad"] / 10)


def everything(space: Space) -> list[Config]:
    return [space.config(point) for chunk in space.chunks() for point in chunk.tolist()]


def observe(config: Config, cost: float | None) -> Observation:
    return Observation(config, Status.WRONG if cost is None else Status.OK, cost)


def drive(strategy: Strategy, cost: Cost, trials: int, room: int = 1) -> list[Observation]:
    told: list[Observation] = []
    queue: deque[Config] = deque()
    while len(told) < trials:
        if wanted := min(room, trials - len(told)) - len(queue):
            asked = strategy.ask(wanted)
            assert len(asked) <= wanted
            queue.extend(asked)
        if not queue:
            break
        config = queue.popleft()
        told.append(observe(config, cost(config)))
        strategy.tell(told[-1])
    return told


def lowest(told: list[Observation]) -> float:
    return min(observation.cost for observation in told if observation.cost is not None)
