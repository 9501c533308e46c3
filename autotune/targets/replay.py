"""Answers from a recording, so that a search can be studied without the device."""

import random
from collections import deque
from collections.abc import Sequence

from autotune.formats.recording import Recording
from autotune.model import Config, Outcome, Plan, Request, Sample, Status
from autotune.targets.base import OneUnit, repeat


class InProcessEvaluator(OneUnit):
    """The queue of an evaluator that has nothing to build and no process to protect."""

    def __init__(self) -> None:
        self._queue: deque[Config] = deque()

    def room(self) -> int:
        return 0 if self._queue else 1

    def submit(self, configs: Sequence[Config], remaining: int) -> None:
        self._queue.extend(configs)

    def collect(self, plan: Plan, wait_s: float) -> tuple[Config, Outcome | None]:
        config = self._queue.popleft()
        request = plan(config)
        return config, self.measure(request) if request else None

    def wind_down(self, contenders: Sequence[Config]) -> None:
        """There are no builders to let go."""

    def settle(self, contenders: Sequence[Config]) -> None:
        self._queue.clear()

    def rotate(self) -> None:
        """There is only this process."""


class ReplayEvaluator(InProcessEvaluator):
    """Each launch draws one of the configuration's recorded timings."""

    def __init__(self, recording: Recording, seed: int) -> None:
        super().__init__()
        self._entries = recording.entries
        self._random = random.Random(seed)

    def measure(self, request: Request) -> Outcome:
        entry = self._entries[request.config]
        if entry.status is not Status.OK:
            return Outcome(entry.status, reason="failed when it was recorded")
        return repeat(request, lambda: Sample(self._random.choice(entry.samples_s)), warms_up=False)
