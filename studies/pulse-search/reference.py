"""The search in double precision with numpy, sharing no code with the kernels or their plan."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pulses import Place, Pulses
from survey import FOLDED_WIDTHS, SINGLE_WIDTHS, STEPS_PER_BIN, Survey


def search(survey: Survey, samples: NDArray[np.complex64]) -> Pulses:
    chunks = sliding_window_view(samples.astype(np.complex128), survey.length)[:: survey.kept]
    at_dispersion = partial(_search_dispersion, survey, np.fft.fft(chunks))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        found = pool.map(at_dispersion, range(survey.dispersions))
        return {place: power for pulses in found for place, power in pulses.items()}


def expected(samples: NDArray[np.complex64], **problem: Any) -> dict[str, Any]:
    found = search(Survey.of(problem), samples)
    return {"count": [len(found)], "places": list(found), "powers": list(found.values())}


def _search_dispersion(survey: Survey, spectra: NDArray[np.complex128], dispersion: int) -> Pulses:
    found = {}
    signal = np.fft.ifft(spectra * survey.chirp(dispersion))[:, : survey.kept]
    sums = (signal.real**2 + signal.imag**2).ravel()
    for width, threshold in zip(SINGLE_WIDTHS, survey.single_thresholds, strict=True):
        sums = sums if width == 1 else sums[0::2] + sums[1::2]
        for index in np.flatnonzero(sums > threshold).tolist():
            found[dispersion, 0, index * width, width] = float(sums[index] / threshold)
    return found | dict(_fold(survey, sums, dispersion))


def _fold(
    survey: Survey, series: NDArray[np.float64], dispersion: int
) -> Iterator[tuple[Place, float]]:
    periods = np.array(survey.trial_periods)
    windows = sliding_window_view(series, survey.phases)
    profiles = sum(windows[turn * periods // STEPS_PER_BIN] for turn in range(survey.turns))
    for width, threshold in zip(FOLDED_WIDTHS, survey.folded_thresholds, strict=True):
        sums = profiles.reshape(len(periods), -1, width).sum(axis=2)
        for trial, index in np.argwhere(sums > threshold).tolist():
            if (index + 1) * width <= periods[trial] // STEPS_PER_BIN:
                place = dispersion, int(periods[trial]), index * width, width
                yield place, float(sums[trial, index] / threshold)
