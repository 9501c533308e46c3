"""Asks a strategy for configurations, and tells it what became of them."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from autotune.errors import AutotuneError
from autotune.model import Config, Observation
from autotune.strategies import Brief, StrategyFactory
from autotune.strategies.exhaustive import Exhaustive
from autotune.strategies.random import Random
from autotune.study.conditions import Conditions
from autotune.targets.audit import spread
from autotune.tuning.duplicates import Duplicates
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.progress import Stopwatch

MAX_USELESS_ANSWERS = 100
MAX_MODELLED_REPEATS = 4
"""A strategy that fits a model takes long over each answer, and longer for each that it is told."""
MAX_DRAWS = 100_000
"""The search ends if this many random configurations in a row give commands that were tried."""


class Proposals:
    """A duplicate is not measured. The strategy is told the outcome of the one that it repeats."""

    def __init__(
        self,
        factory: StrategyFactory,
        brief: Brief,
        history: Iterable[Observation],
        leaderboard: Leaderboard,
        stopwatch: Stopwatch,
        conditions: Conditions,
        duplicates: Duplicates,
        has_time: Callable[[], bool],
    ) -> None:
        """`history` is every trial that has finished so far."""
        self._space = brief.space
        self._leaderboard = leaderboard
        self._stopwatch = stopwatch
        self._conditions = conditions
        self._duplicates = duplicates
        self._has_time = has_time
        self._repeats: dict[Config, dict[Config, None]] = defaultdict(dict)
        """For a trial's configuration, the other names under which it has been proposed."""
        identity = duplicates.identity
        has_duplicates = identity.listed and len(identity.listed) < self._space.count.valid
        self._untried = list(identity.listed.values()) if identity.listed and has_duplicates else []
        """One name for each command of a listed space. Those that were tried leave at the end."""
        self._undrawn = identity.shuffled()
        self._gave_up = False
        self._is_exhausted = False
        leaderboard.take_changes()  # The history already holds these.
        with stopwatch.phase("choosing"):
            self._strategy = factory(brief)
            for observation in history:
                is_repeat = duplicates.representative(observation.config) != observation.config
                self._strategy.tell(replace(observation, duplicate=is_repeat))

    @property
    def stops_by_itself(self) -> bool:
        return hasattr(self._strategy, "stop_reason")

    @property
    def ignore_results(self) -> bool:
        return isinstance(self._strategy, Exhaustive | Random)

    @property
    def stop_reason(self) -> str | None:
        if self._gave_up:
            return f"{MAX_DRAWS:,} random configurations in a row gave commands that were tried."
        return getattr(self._strategy, "stop_reason", None)

    @property
    def has_only_duplicates_left(self) -> bool:
        """Whether a space that was too large to list has turned out to be used up."""
        if self._duplicates.identity.listed or not self._has_time():
            return False
        repeats = sum(
            len(set(map(self._conditions.active, names)) - {config})
            for config, names in self._repeats.items()
        )
        left = self._space.count.valid - self._leaderboard.counts.total()
        return self._is_exhausted or 0 < left <= repeats

    def tell(self) -> None:
        """Brings the strategy up to date with the leaderboard."""
        for observation in self._leaderboard.take_changes():
            self._strategy.tell(observation)
            for name in self._repeats.get(observation.config, ()):
                self._strategy.tell(replace(observation, config=name, duplicate=True))

    def ask(self, count: int, pending: Collection[Config]) -> list[Config]:
        """Returns only valid and new configurations, whatever a user's strategy proposes."""
        with self._stopwatch.phase("choosing"):
            while self._untried and not self._is_new(self._untried[-1], pending):
                self._untried.pop()
                self._is_exhausted = not self._untried
            if self._is_exhausted or self._gave_up:
                return []
            repeating, patience = 0, MAX_MODELLED_REPEATS if self.stops_by_itself else math.inf
            for _ in range(MAX_USELESS_ANSWERS):
                answer = [Config(values) for values in self._strategy.ask(count)]
                fresh: list[Config] = []
                for proposed in dict.fromkeys(answer[:count]):
                    config = self._trial_of(proposed)
                    if config not in fresh and self._is_new(config, pending):
                        fresh.append(config)
                    if config != proposed and proposed not in self._repeats[config]:
                        repeating += 1
                        self._answer_repeat(proposed, config)
                if fresh or not answer or not self._has_time():
                    return fresh
                if repeating >= patience:
                    break
            return self._any_new(pending) if repeating else []

    def _trial_of(self, proposed: Config) -> Config:
        if proposed not in self._space:
            raise AutotuneError(f"the strategy proposed {proposed}, which is not valid")
        ordered = {name: proposed[name] for name in self._space.names if name in proposed}
        return self._duplicates.claim(self._conditions.active(ordered))

    def _is_new(self, config: Config, pending: Collection[Config]) -> bool:
        config = self._duplicates.representative(config)
        return config not in pending and not self._leaderboard.find(config)

    def _answer_repeat(self, proposed: Config, config: Config) -> None:
        """If the trial has not ended yet, `tell` answers for both when it does."""
        self._repeats[config][proposed] = None
        if (trial := self._leaderboard.find(config)) and trial.status:
            observation = self._leaderboard.observe(trial)
            self._strategy.tell(replace(observation, config=proposed, duplicate=True))

    def _any_new(self, pending: Collection[Config]) -> list[Config]:
        """A strategy that is caught among duplicates may take days to reach anything else."""
        anywhere = self._untried[-1:] or islice(self._undrawn, MAX_DRAWS)
        for drawn, config in enumerate(chain(self._near_leader(), anywhere), 1):
            if self._is_new(config, pending):
                return [self._duplicates.claim(config)]
            if drawn % MAX_USELESS_ANSWERS == 0 and not self._has_time():
                return []
        self._gave_up = next(self._undrawn, None) is not None
        self._is_exhausted = not self._gave_up
        return []

    def _near_leader(self) -> Iterator[Config]:
        if leader := self._leaderboard.leader:
            lists = self._conditions.parameters.items()
            moves = [(name, value) for name, values in lists for value in spread(values)]
            random.Random(self._leaderboard.counts.total()).shuffle(moves)
            changed = (self._conditions.changed(leader.config, *move) for move in moves)
            yield from filter(self._space.__contains__, changed)
