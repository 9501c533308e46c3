"""Which parameters demonstrably do not matter near the winner."""

import math
from collections.abc import Mapping
from statistics import median

from autotune.model import Config, Trial, Value
from autotune.tuning.judge import MIN_ROUNDS, Judge
from autotune.tuning.lab import Lab
from autotune.tuning.ledger import DEPTH
from autotune.tuning.statistics import Spread

NEAR = 1.1
# A 90% interval inside the tolerance is the usual pair of one-sided tests at 5%.
ALPHA = 0.1


def no_effect(lab: Lab, entrants: Mapping[int, Trial], judge: Judge, best: int) -> list[str]:
    """Every other value must be shown to change the cost by less than twice the margin.

    The evidence is pairs that differ in that parameter alone: rounds of the race, and trials near
    the best. A parameter that was never varied on its own is not listed.
    """
    winner, space = entrants[best].config, lab.case.space
    tolerance = math.log1p(max(2 * lab.case.goal.margin, 0.01))
    ranked = lab.ledger.ranked[:DEPTH]
    costs = [lab.ledger.cost(trial) or math.inf for trial in ranked]
    near = [t.config for t, cost in zip(ranked, costs, strict=True) if cost <= NEAR * costs[0]]
    raced = {trial.config: id for id, trial in entrants.items() if lab.ledger.cost(trial)}

    def log_cost(config: Config) -> float | None:
        """None if it was not tried, and infinite if it was rejected."""
        trial = lab.journal.find(config)
        return math.log(lab.ledger.cost(trial) or math.inf) if trial and trial.status else None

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
    for name, values in lab.case.parameters.items():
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
