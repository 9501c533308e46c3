"""The search's input: seeded noise with dispersed pulses in it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from survey import BIN, STEPS_PER_BIN, Survey


def injections(survey: Survey) -> list[tuple[int, int, int, int]]:
    """Three single pulses and a repetitive one, as the search reports them."""
    rng = np.random.default_rng([survey.unit, 1])
    singles = [
        (rng.integers(survey.dispersions), 0, rng.integers(survey.bins * BIN // w) * w, w)
        for w in (1, 8, 128)
    ]
    period, phase = rng.choice(survey.trial_periods), rng.integers(survey.shortest_period)
    train = rng.integers(survey.dispersions), period, phase, 1
    return [(int(d), int(p), int(s), int(w)) for d, p, s, w in (*singles, train)]


def record(survey: Survey) -> NDArray[np.complex64]:
    rng = np.random.default_rng([survey.unit, 0])
    signal = rng.standard_normal(2 * survey.samples, dtype=np.float32).view(np.complex64)
    signal *= np.float32(0.5**0.5)
    for dispersion, period, start, width in injections(survey):
        if period:
            starts = (start + np.arange(survey.turns) * period // STEPS_PER_BIN) * BIN
            # Eight standard deviations of the folded noise, shared among all the turns.
            width, energy = BIN // 2, 8 * (BIN / survey.turns) ** 0.5
        else:
            starts, energy = np.array([start]), 50 + 8 * width**0.5
        burst = (energy / width) ** 0.5 * np.exp(2j * np.pi * rng.random(width))
        smeared = np.fft.ifft(np.fft.fft(burst, survey.length) / survey.chirp(dispersion))
        for first in starts:
            reached = signal[first : first + survey.length]
            reached += smeared[: len(reached)]
    return signal


def samples(**problem: Any) -> NDArray[np.complex64]:
    return record(Survey.of(problem))


def single_thresholds(**problem: Any) -> NDArray[np.float32]:
    return Survey.of(problem).single_thresholds


def folded_thresholds(**problem: Any) -> NDArray[np.float32]:
    return Survey.of(problem).folded_thresholds
