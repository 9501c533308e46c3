"""The seam between the search loop and a way of choosing configurations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from autotune.model import Config, Observation
from autotune.study.space import Space


@dataclass(frozen=True)
class Brief:
    """What a strategy is told before it starts."""

    space: Space
    seed: int = 0
    trials: int | None = None
    """How many distinct trials the budget allows in all, perhaps estimated; None if unbounded."""
    priors: Sequence[Sequence[Observation]] = ()
    """Measurements from elsewhere, one sequence for each source. Costs compare only within one."""
    distinct: int | None = None
    """How many trials the space holds at most. Configurations with the same command are one."""


class Strategy(Protocol):
    """Holds no state that `tell` cannot rebuild: on a resume it is told every stored trial."""

    def ask(self, count: int) -> Sequence[Config]:
        """Up to `count` valid configurations that were neither asked for nor told before.

        Earlier ones may still be waiting for their results. An empty answer while none are
        waiting ends the search.
        """

    def tell(self, observation: Observation) -> None:
        """Takes a result. It may be one that was never asked for, or correct an earlier one."""


StrategyFactory = Callable[[Brief], Strategy]
