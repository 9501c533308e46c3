"""Ways of choosing what to try next: ask and tell over a space.

scipy and Optuna take long to import, so each loads only when a strategy that needs it is made.
"""

from typing import TYPE_CHECKING

from autotune.strategies.base import Brief, Strategy, StrategyFactory
from autotune.strategies.exhaustive import Exhaustive
from autotune.strategies.random import Random

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler

__all__ = ["STRATEGIES", "Brief", "Strategy", "StrategyFactory", "learns", "optuna_strategy"]

SMALL_SPACE = 50


def optuna_strategy(sampler: "BaseSampler") -> StrategyFactory:
    """Searches with an Optuna sampler, never proposing an invalid or repeated point."""

    def make(brief: Brief) -> Strategy:
        from autotune.strategies.optuna_search import OptunaSearch

        return OptunaSearch(brief, lambda seed: sampler)

    return make


def _tpe(brief: Brief) -> Strategy:
    from autotune.strategies.optuna_search import OptunaSearch, tpe_sampler

    return OptunaSearch(brief, tpe_sampler)


def learns(name: str, configurations: int, trials: int | None) -> bool:
    """Whether a strategy is known to go by its results. `auto` tries all that fit its budget."""
    fits = configurations <= (SMALL_SPACE if trials is None else trials)
    return name == "tpe" or (name == "auto" and not fits)


def _auto(brief: Brief) -> Strategy:
    if not learns("auto", brief.distinct or brief.space.count.valid, brief.trials):
        return Exhaustive(brief)
    from autotune.strategies.bayes.search import BayesianSearch

    return BayesianSearch(brief)


STRATEGIES: dict[str, StrategyFactory] = {
    "auto": _auto,
    "exhaustive": Exhaustive,
    "random": Random,
    "tpe": _tpe,
}
