"""Gives every call the same random numbers, so that a function that draws some can be checked."""

import random
import sys

import numpy as np


def seed_generators() -> None:
    """Seeds the global generators. One that is an argument is copied afresh for each call."""
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed(0)
    # CuPy takes milliseconds to set a generator up, so one is seeded only if it has been used.
    for state in getattr(sys.modules.get("cupy.random._generator"), "_random_states", {}).values():
        state.seed(0)
