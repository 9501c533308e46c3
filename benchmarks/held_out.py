"""Chooses settings of `auto` on some kernels, so that they can be scored on another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from unittest.mock import patch

from benchmarks.builders import InOrder
from benchmarks.recorded import Case, Search, search

BUDGET = 200
ROOM = 100
# Settings are chosen by the mean of their scores after this many trials.
JUDGED_AFTER = (50, 100)


@dataclass(frozen=True)
class Settings:
    first_round: int
    odd_size_trend: float
    trade_off_weight: float

    def __str__(self) -> str:
        return f"{self.first_round}, {self.odd_size_trend}, {self.trade_off_weight}"


# Smaller rounds than these would score higher only by leaving more of the builders idle.
GRID = [Settings(*values) for values in product((12, 16), (-0.3, -0.6), (0, 0.4))]

Merits = Mapping[Settings, Sequence[tuple[str, float]]]
"""For each cell of the grid, the kernel and the mean score of each file."""


def run(case: Case, settings: Settings, seed: int, trials: int) -> Search:
    with (
        patch("autotune.strategies.bayes.pacing.FIRST_ROUND", settings.first_round),
        patch("autotune.strategies.bayes.axes.ODD_SIZE_TREND", settings.odd_size_trend),
        patch("autotune.strategies.bayes.trade_offs.TRADE_OFF_WEIGHT", settings.trade_off_weight),
    ):
        return search(case, "auto", seed, BUDGET, queue=InOrder(ROOM), stop_after=trials)


def merits(cases: Sequence[Case], seeds: range) -> Merits:
    def merit(case: Case, settings: Settings) -> float:
        searches = [run(case, settings, seed, max(JUDGED_AFTER)) for seed in seeds]
        return fmean(case.score(done.tried[:n]) for done in searches for n in JUDGED_AFTER)

    return {settings: [(c.kernel, merit(c, settings)) for c in cases] for settings in GRID}


def best_without(held_out: str | None, merits: Merits) -> Settings:
    def merit(settings: Settings) -> float:
        return fmean(score for kernel, score in merits[settings] if kernel != held_out)

    return max(merits, key=merit)
