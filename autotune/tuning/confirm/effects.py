"""Which parameters demonstrably do not matter near the winner."""

import math
from collections.abc import Mapping
from statistics import median

from autotune.model import Config, Trial, Value
from autotune.study.case import Case
from autotune.tuning.confirm.judge import MIN_ROUNDS, Judge
from autotune.tuning.confirm.statistics import Spread
from autotune.tuning.leaderboard import DEPTH, Leaderboard

NEAR = 1.1
# A 90% interval inside the tolerance is the usual pair of one-sided tests at 5%.
ALPHA = 0.1


def no_effect(
    case: Case, leaderboard: Leaderboard, entrants: Mapping[int, Trial], judge: Judge, best: int
) -> list[str]:
    """Every other value must be shown to change the cost by less than twice the margin.

    It compares pairs that differ in that parameter alone, from the race and from the trials near
    the best. A parameter that was never varied on its own is not listed.
    """
    winner, space = entrants[best].config, case.space
    tolerance = math.log1p(max(2 * case.goal.margin, 0.01))
    ranked = leaderboard.ranked[:DEPTH]
    costs = [leaderboard.cost(trial) or math.inf for trial in ranked]
    near = [t.config for t, cost in zip(ranked, costs, strict=True) if cost <= NEAR * costs[0]]
    raced = {trial.config: id for id, trial in entrants.items() if leaderboard.cost(trial)}

    def log_cost(config: Config) -> float | None:
        """None if it was not tried, and infinite if it was rejected."""
        trial = leaderboard.find(config)
        return math.log(leaderboard.cost(trial) or math.inf) if trial and trial.status else None

    def is_idle(name: str, value: Value) -> bool:
        neighbour = Config({**winner, name: value})
        gaps = judge.differences(raced[neighbour], best) if neighbour in raced else []
        if _is_small(gaps, tolerance):
            return True
        for anchor in dict.fromkeys(Config({**c, name: winner[name]}) for c in (winner, *near)):
            ours, theirs = log_cost(anchor), log_cost(Config({**anchor, name: value}))
            if ours is None or theirs is None:
                continue
            if anchor == winner and abs(theirs - ours) > 5 * tolerance:
                return False
            # Only leaders are checked on every input, so of two equals one may be rejected.
            if math.inf not in (ours, theirs):
                gaps.append(theirs - ours)
        return _is_small(gaps, tolerance)

    idle = []
    for name, values in case.parameters.items():
        others = (v for v in values if v != winner[name] and {**winner, name: v} in space)
        first = next(others, None)
        if first is not None and is_idle(name, first) and all(is_idle(name, v) for v in others):
            idle.append(name)
    return idle


def _is_small(gaps: list[float], tolerance: float) -> bool:
    # The second test keeps large effects of opposite signs from passing as none.
    if len(gaps) < MIN_ROUNDS or median(map(abs, gaps)) > 2 * tolerance:
        return False
    spread = Spread.of(gaps)
    return abs(spread.center) + spread.radius(ALPHA) <= tolerance
