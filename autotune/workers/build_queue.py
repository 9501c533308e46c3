"""The queue in which configurations wait to be measured."""

from collections import deque
from collections.abc import Sequence
from typing import Protocol

from autotune.model import Config
from autotune.workers.evaluator import Finished, Ready, entries


class BuildQueue(Protocol):
    """The methods mean what those of `TrialQueue` do."""

    @property
    def held(self) -> int:
        """How many configurations have been submitted and not yet taken."""

    @property
    def takes_turns(self) -> bool:
        """Whether nothing may be submitted while anything is being measured."""

    def room(self) -> int: ...

    def submit(
        self, configs: Sequence[Config], remaining: int, inputs: Sequence[int] = ()
    ) -> None: ...

    def submit_alone(self, config: Config, input: int = 0) -> None: ...

    def take(self, wait_s: float) -> Ready | Finished | None:
        """A configuration is `Finished` here if it has failed to build."""

    def wind_down(self, contenders: Sequence[Config]) -> None: ...

    def settle(self, contenders: Sequence[Config]) -> None: ...


class PlainQueue:
    """Builds nothing ahead, so whoever measures a configuration also builds it."""

    takes_turns = False

    def __init__(self) -> None:
        self._waiting: deque[Ready] = deque()

    @property
    def held(self) -> int:
        return len(self._waiting)

    def room(self) -> int:
        return 0 if self._waiting else 1

    def submit(self, configs: Sequence[Config], remaining: int, inputs: Sequence[int] = ()) -> None:
        self._waiting.extend(entries(configs, inputs))

    def submit_alone(self, config: Config, input: int = 0) -> None:
        self._waiting.appendleft(Ready(config, input))

    def take(self, wait_s: float) -> Ready | None:
        return self._waiting.popleft() if self._waiting else None

    def wind_down(self, contenders: Sequence[Config]) -> None:
        """There are no builders to let go."""

    def settle(self, contenders: Sequence[Config]) -> None:
        self._waiting.clear()
