"""How often the race is right, over simulated studies of eight configurations.

    python -m benchmarks.verdicts [--studies 1000]

Each round is one run of each finalist, as for a program. Entrant 0 is the baseline.
"""

import argparse
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from statistics import fmean

from autotune.tuning.confirm.judge import MAX_ROUNDS, MIN_ROUNDS, Judge

ENTRANTS = 8
MARGIN = 0.005
NAIVE_RUNS = 7

Noise = Callable[[random.Random, int], float]
"""The factor on a run's time, given how many runs came before it."""

NOISES: dict[str, Noise] = {
    "normal, 1%": lambda rng, _: 1 + rng.gauss(0, 0.01),
    "two modes, 1.3% apart": lambda rng, _: 1 + rng.gauss(0, 0.001) + 0.013 * (rng.random() < 0.45),
    "heavy tail": lambda rng, _: 1 + 0.01 * rng.paretovariate(1.5),
    "drift, 0.5% a run": lambda rng, run: 1.005**run * (1 + rng.gauss(0, 0.002)),
}


@dataclass(frozen=True)
class Tally:
    """Shares of the studies, and the mean number of runs."""

    winner: float
    beats_baseline: float
    right_winner: float
    covered: float
    runs: float


def race(times: Sequence[float], noise: Noise, rng: random.Random) -> Tally:
    costs: dict[int, dict[int, float]] = {entrant: {} for entrant in range(len(times))}
    due, runs = list(costs), count()
    for round in range(MAX_ROUNDS):
        for entrant in rng.sample(due, len(due)):
            costs[entrant][round] = math.log(times[entrant] * noise(rng, next(runs)))
        if round + 1 >= MIN_ROUNDS:
            judge = Judge(costs, baseline=0, margin=MARGIN)
            standing = judge.standing({})
            if not (due := list(standing.open)):
                break
    # When the baseline is kept its speed-up is 1 by definition, which would flatter the
    # coverage; so the interval that is tested is that of the challenger which looked best.
    shown = standing.best or max(range(1, len(times)), key=lambda e: judge.gap(0, e).center)
    gap = judge.gap(0, shown)
    winner = standing.beats_baseline and not standing.tied
    return Tally(
        winner=winner,
        beats_baseline=standing.beats_baseline,
        right_winner=winner and times[standing.best] < sorted(times)[1],
        covered=abs(gap.center - math.log(times[0] / times[shown])) <= gap.radius,
        runs=next(runs),
    )


def lowest_mean(times: Sequence[float], noise: Noise, rng: random.Random) -> Tally:
    """Seven runs of each in turn, and the lowest mean is the winner."""
    runs = count()
    means = [fmean(time * noise(rng, next(runs)) for _ in range(NAIVE_RUNS)) for time in times]
    best = means.index(min(means))
    return Tally(best != 0, best != 0, times[best] < sorted(times)[1], math.nan, next(runs))


def simulate(
    method: Callable[[Sequence[float], Noise, random.Random], Tally],
    noise: Noise,
    ahead: float,
    studies: int,
) -> Tally:
    """One challenger is `ahead` of the others by this share."""
    tallies = []
    for seed in range(studies):
        rng = random.Random(seed)
        times = [1.0] * ENTRANTS
        times[rng.randrange(1, ENTRANTS)] -= ahead
        tallies.append(vars(method(times, noise, rng)).values())
    return Tally(*map(fmean, zip(*tallies, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    studies = parser.parse_args().studies
    print("| noise | `winner` | or `tie` | covers | runs | lowest mean crowns one | runs |")
    for name, noise in NOISES.items():
        ours, naive = (simulate(method, noise, 0.0, studies) for method in (race, lowest_mean))
        shares = f"{ours.winner:.1%} | {ours.beats_baseline:.1%} | {ours.covered:.1%}"
        print(f"| {name} | {shares} | {ours.runs:.0f} | {naive.winner:.1%} | {naive.runs:.0f} |")
    print("\n| noise, one 2% ahead | named | covers | runs | lowest mean is right | runs |")
    for name, noise in NOISES.items():
        ours, naive = (simulate(method, noise, 0.02, studies) for method in (race, lowest_mean))
        shares = f"{ours.right_winner:.1%} | {ours.covered:.1%}"
        print(
            f"| {name} | {shares} | {ours.runs:.0f} | {naive.right_winner:.1%} | {naive.runs:.0f} |"
        )


if __name__ == "__main__":
    main()
