"""Simulated queues in which a strategy's proposals wait for their results."""

import heapq
import math
import random
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from autotune.model import Config

BUILDERS = 15
BATCH = 6
BUILD_S = 0.3
# Build times are log-normal, with this deviation.
BUILD_SPREAD = 0.4
MEASURE_S = 0.006
CHOOSE_S = 0.011


class InOrder:
    """Results come in the order of the proposals. Its clock stands still."""

    now_s = 0.0

    def __init__(self, size: int) -> None:
        self.size = size
        self._waiting: deque[Config] = deque()

    @property
    def held(self) -> int:
        return len(self._waiting)

    def submit(self, configs: Sequence[Config]) -> None:
        self._waiting.extend(configs)

    def take(self) -> Config:
        return self._waiting.popleft()


@dataclass(frozen=True, order=True)
class _Build:
    ends_s: float
    configs: list[Config] = field(compare=False)


class Builders:
    """Shares out work as `BuildPool` does on a GPU. Results come as the builds end.

    A batch takes no longer to build than one configuration, which favours a long queue.
    """

    size = 2 * BUILDERS * BATCH

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._waiting: deque[Config] = deque()
        self._building: list[_Build] = []
        self._ready: deque[Config] = deque()
        self.held = 0
        self.now_s = 0.0

    def submit(self, configs: Sequence[Config]) -> None:
        if configs:
            self._pass(CHOOSE_S)
            self.held += len(configs)
            self._waiting.extend(configs)
            self._start_builds(self.now_s)

    def take(self) -> Config:
        if not self._ready:
            self.now_s = self._building[0].ends_s
        self._pass(MEASURE_S)
        self.held -= 1
        return self._ready.popleft()

    def _pass(self, seconds: float) -> None:
        """The builders go on while the tuner chooses or measures."""
        self.now_s += seconds
        while self._building and self._building[0].ends_s <= self.now_s:
            build = heapq.heappop(self._building)
            self._ready.extend(build.configs)
            self._start_builds(build.ends_s)

    def _start_builds(self, at_s: float) -> None:
        while self._waiting and len(self._building) < BUILDERS:
            share = min(BATCH, math.ceil(len(self._waiting) / BUILDERS))
            ends_s = at_s + BUILD_S * self._random.lognormvariate(0, BUILD_SPREAD)
            configs = [self._waiting.popleft() for _ in range(share)]
            heapq.heappush(self._building, _Build(ends_s, configs))


Queue = InOrder | Builders
