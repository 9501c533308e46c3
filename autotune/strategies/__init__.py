"""Ways of choosing what to try next: ask and tell over a space."""

from autotune.strategies.base import Brief, Strategy, StrategyFactory
from autotune.strategies.exhaustive import Exhaustive
from autotune.strategies.random import Random


def _auto(brief: Brief) -> Strategy:
    fits = brief.trials is None or brief.space.count.valid <= brief.trials
    return Exhaustive(brief) if fits else Random(brief)


STRATEGIES: dict[str, StrategyFactory] = {"auto": _auto, "exhaustive": Exhaustive, "random": Random}
