"""How the engine has configurations measured. Each protocol serves one kind of caller.

Requests go in as arguments and results come out as return values. An evaluator never calls back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Protocol

from autotune.model import Config, Outcome, Request


@dataclass(frozen=True)
class Ready:
    """A queued configuration has been built, and a unit is free to measure it."""

    config: Config
    input: int = 0


@dataclass(frozen=True)
class Finished:
    """A queued configuration has been measured, or has failed to build."""

    config: Config
    outcome: Outcome
    input: int = 0


def entries(configs: Sequence[Config], inputs: Sequence[int]) -> list[Ready]:
    """Each configuration with its input, which is the first unless `inputs` are given."""
    return list(map(Ready, configs, inputs or repeat(0)))


class TrialQueue(Protocol):
    """The search keeps this filled, so that building runs ahead of measuring."""

    def room(self) -> int:
        """How many more configurations should be submitted to keep everything busy."""

    def submit(self, configs: Sequence[Config], remaining: int, inputs: Sequence[int] = ()) -> None:
        """`remaining` is how many more are likely to follow. `inputs` serve several problems."""

    def submit_alone(self, config: Config, input: int = 0) -> None:
        """Queues a configuration ahead of the others, and builds it by itself."""

    def poll(self, wait_s: float) -> Ready | Finished | None:
        """Returns None if nothing happens in time. A `Ready` that is not started is dropped."""

    def start(self, request: Request) -> None:
        """Answers the last `Ready`. The request is made this late so that its limits are fresh."""

    def wind_down(self, contenders: Sequence[Config]) -> None:
        """Says that little more will be submitted, so idle builders may build the contenders."""

    def settle(self, contenders: Sequence[Config]) -> Iterator[Finished]:
        """Drops the queue, builds each contender alone, and yields what was still running."""


class Measurer(Protocol):
    """Validation, the race and the drift monitor measure through this, ahead of the queue."""

    def measure(self, request: Request, units: Sequence[str] = ()) -> Iterator[Outcome | Finished]:
        """Yields an outcome from each of the units that is still there, by default the first.

        Queued trials that end on other units meanwhile are yielded at once, so that the caller
        can store them before an interruption loses them.
        """

    def rotate(self) -> None:
        """Has a new process take the measurements that follow."""


class Devices(Protocol):
    """The units at work, which are all of one model."""

    def units(self) -> Sequence[str]: ...

    def retire(self, unit: str, why: str) -> bool:
        """Stops using a unit that has failed. Returns False if it is the last one."""


class Evaluator(TrialQueue, Measurer, Devices, Protocol):
    """One object plays all three parts. The session hands each piece only the part it needs."""
