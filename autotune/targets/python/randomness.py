"""Gives every call the same random numbers, so that a function that draws some can be checked."""

import random
import sys
from collections.abc import Callable

import numpy as np


def seed_generators() -> int:
    """Seeds the global generators, and counts them. One that is an argument is copied instead."""
    seeders: list[Callable[[int], object]] = [random.seed, np.random.seed]
    if torch := sys.modules.get("torch"):
        seeders.append(torch.default_generator.manual_seed)
        if torch.cuda.is_initialized():
            seeders.append(torch.cuda.manual_seed)
    # CuPy takes milliseconds to set a generator up, so one is seeded only if it has been used.
    states = getattr(sys.modules.get("cupy.random._generator"), "_random_states", {})
    seeders += [state.seed for state in states.values()]
    for seed in seeders:
        seed(0)
    return len(seeders)
