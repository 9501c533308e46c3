"""Asks a strategy for configurations, and tells it what became of them."""

from collections.abc import Collection, Iterable

from autotune.errors import AutotuneError
from autotune.model import Config, Observation
from autotune.strategies import Brief, StrategyFactory
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.progress import Stopwatch

MAX_USELESS_ANSWERS = 100


class Proposals:
    def __init__(
        self,
        factory: StrategyFactory,
        brief: Brief,
        history: Iterable[Observation],
        leaderboard: Leaderboard,
        stopwatch: Stopwatch,
    ) -> None:
        """`history` is every trial that has finished so far."""
        self._space = brief.space
        self._leaderboard = leaderboard
        self._stopwatch = stopwatch
        leaderboard.take_changes()  # The history already holds these.
        with stopwatch.phase("choosing"):
            self._strategy = factory(brief)
            for observation in history:
                self._strategy.tell(observation)

    @property
    def stops_by_itself(self) -> bool:
        return hasattr(self._strategy, "stop_reason")

    @property
    def stop_reason(self) -> str | None:
        return getattr(self._strategy, "stop_reason", None)

    def tell(self) -> None:
        """Brings the strategy up to date with the leaderboard."""
        for observation in self._leaderboard.take_changes():
            self._strategy.tell(observation)

    def ask(self, count: int, pending: Collection[Config]) -> list[Config]:
        """Returns only valid and new configurations, whatever a user's strategy proposes."""
        for _ in range(MAX_USELESS_ANSWERS):
            with self._stopwatch.phase("choosing"):
                answer = [Config(values) for values in self._strategy.ask(count)]
                fresh = []
                for config in dict.fromkeys(answer[:count]):
                    if config not in self._space:
                        raise AutotuneError(f"the strategy proposed {config}, which is not valid")
                    if config not in pending and not self._leaderboard.find(config):
                        fresh.append(Config({name: config[name] for name in self._space.names}))
            if fresh or not answer:
                return fresh
        return []
