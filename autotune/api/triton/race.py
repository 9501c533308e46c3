"""A short race of the leaders, in fresh rounds. It is judged as a study's race is."""

import math
import random
import time
from collections.abc import Mapping, Sequence
from functools import cache

from autotune.api.triton.trials import Trials
from autotune.model import Config, Finalist, Verdict
from autotune.tuning.confirm import intervals
from autotune.tuning.confirm.gaps import MIN_REPLICATES, Gap
from autotune.tuning.confirm.judge import Judge, Standing

FINALISTS = 10
NEAR = 1.15
MARGIN = 0.005
RACE_S = 0.06
RACE_SHARE = 0.03
"""After a long compilation, the race may take this share of the time so far."""
ROUNDS_PER_LOOK = 4
MAX_ROUNDS = 60


def race(trials: Trials, spent_s: float) -> Verdict:
    """Every launch is checked. If one fails, the race starts again with the next best."""
    while ranked := sorted(trials.passing, key=lambda config: trials.measured[config].time_s):
        bound_s = NEAR * trials.measured[ranked[0]].time_s
        near = sum(trials.measured[config].time_s <= bound_s for config in ranked)
        entrants = ranked[: min(max(near, 2), FINALISTS)]
        if verdict := _run(trials, entrants, max(RACE_S, RACE_SHARE * spent_s)):
            return verdict
    return Verdict()


def _run(trials: Trials, entrants: Sequence[Config], budget_s: float) -> Verdict | None:
    for own in trials.measured.values():
        own.rounds.clear()
    logs: list[dict[int, float]] = [{} for _ in entrants]
    alive, order = list(range(len(entrants))), random.Random(0)
    deadline = time.perf_counter() + budget_s
    for round in range(MAX_ROUNDS):
        for entrant in order.sample(alive, len(alive)):
            if (time_s := trials.time(entrants[entrant])) is None:
                return None
            trials.measured[entrants[entrant]].rounds.append(time_s)
            logs[entrant][round] = math.log(time_s)
        done, is_late = round + 1, time.perf_counter() > deadline
        if done >= MIN_REPLICATES and (is_late or done % ROUNDS_PER_LOOK == 0):
            standing = _standing(alive, logs)
            alive = [standing.best, *standing.tied]
            if is_late or not standing.open:
                break
    # A tie costs nothing here, so it simply goes to the one that looks fastest.
    best, tied = standing.leader, [one for one in alive if one != standing.leader]
    finalists = [
        _finalist(entrants[one], logs[one], len(alive) if one in alive else 1)
        for one in range(len(entrants))
    ]
    return Verdict(
        "tie" if tied else "winner",
        finalists[best],
        tied=tuple(entrants[one] for one in tied),
        finalists=tuple(sorted(finalists, key=lambda one: (one != finalists[best], one.time_s))),
        checked_runs=trials.measured[entrants[best]].checked_runs,
    )


def _standing(alive: Sequence[int], logs: Sequence[Mapping[int, float]]) -> Standing:
    @cache
    def gap(behind: int, ahead: int) -> Gap:
        if behind > ahead:
            return gap(ahead, behind).reversed()
        return Gap.between(logs[behind], logs[ahead])  # type: ignore[arg-type]

    return Judge(alive, gap, None, MARGIN).standing({}, lambda entrant: 0.0)


def _finalist(config: Config, logs: Mapping[int, float], picked_from: int) -> Finalist:
    time_s, interval = intervals.time(list(logs.values()), picked_from, 0.0, 0.0)
    return Finalist(config, time_s, interval, measurements={"time_s": time_s}, rounds=len(logs))
