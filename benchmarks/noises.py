"""Five kinds of timing noise, each with a typical size of 1."""

import math
import random
from collections.abc import Callable
from itertools import count

Noise = Callable[[], float]
"""Gives the deviation of each run in turn."""


def normal(rng: random.Random) -> Noise:
    return lambda: rng.gauss(0, 1)


def two_modes(rng: random.Random) -> Noise:
    """The modes are 1.3 apart, and 45% of the runs are in the slow one."""
    return lambda: rng.gauss(0, 0.1) + 1.3 * ((rng.random() < 0.45) - 0.45)


def heavy_tail(rng: random.Random) -> Noise:
    """A Pareto distribution of shape 1.5, which has no variance, about its 15% trimmed mean."""
    return lambda: rng.paretovariate(1.5) - 1.77


def autocorrelated(rng: random.Random) -> Noise:
    """Each run keeps 0.9 of the deviation of the one before."""
    state = rng.gauss(0, 1)

    def draw() -> float:
        nonlocal state
        state = 0.9 * state + rng.gauss(0, math.sqrt(1 - 0.9**2))
        return state

    return draw


def drifting(rng: random.Random) -> Noise:
    """Normal noise, on a machine that slows by a tenth of that with each run and then recovers."""
    runs = count(rng.randrange(200))
    return lambda: rng.gauss(0, 1) + 0.1 * (abs(next(runs) % 200 - 100) - 50)


NOISES = {
    "normal": normal,
    "two modes": two_modes,
    "heavy tail": heavy_tail,
    "autocorrelated": autocorrelated,
    "drift": drifting,
}
