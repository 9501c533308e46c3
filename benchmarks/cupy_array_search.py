"""The pulse search as CuPy is more often written: in array expressions, fused where CuPy can.

Only the folding is an elementwise kernel, since gathering by index arrays would be far slower.
"""

import cupy as cp
import numpy as np
import pulses
from cupy.cuda import cufft
from cupy_search import CupySearch
from numpy.typing import NDArray
from survey import FOLDED_WIDTHS, SINGLE_WIDTHS, STEPS_PER_BIN

_power = cp.ElementwiseKernel("complex64 z", "float32 power", "power = norm(z)", "power")


class CupyArraySearch(CupySearch):
    def run(self) -> None:
        survey, signal = self._survey, self._signal
        self._spectra[...] = self._chunks
        self._forward.fft(self._spectra, self._spectra, cufft.CUFFT_FORWARD)
        power = cp.empty((survey.dispersions, survey.chunks, survey.kept), cp.float32)
        for first in range(0, survey.chunks, self._unroll):
            chunks = slice(first, first + self._unroll)
            cp.multiply(self._spectra[chunks, None], self._chirps, out=signal)
            self._inverse.fft(signal, signal, cufft.CUFFT_INVERSE)
            _power(signal[..., : survey.kept], power[:, chunks].swapaxes(0, 1))
        self._singles, series = _crossings(power.ravel(), survey.single_thresholds)
        self._fetch(series, self._profiles, size=self._profiles.size)
        self._folded, _ = _crossings(self._profiles.ravel(), survey.folded_thresholds)

    def results(self) -> pulses.Pulses:
        survey, found = self._survey, {}
        for width, (indices, powers) in zip(SINGLE_WIDTHS, self._singles, strict=True):
            for index, power in zip(indices.tolist(), powers.tolist(), strict=True):
                dispersion, start = divmod(index * width, survey.chunks * survey.kept)
                found[dispersion, 0, start, width] = power
        for width, (indices, powers) in zip(FOLDED_WIDTHS, self._folded, strict=True):
            for index, power in zip(indices.tolist(), powers.tolist(), strict=True):
                profile, phase = divmod(index * width, survey.phases)
                period = survey.trial_periods[profile % survey.periods]
                if phase + width <= period // STEPS_PER_BIN:
                    found[profile // survey.periods, period, phase, width] = power
        return found


def _crossings(
    sums: cp.ndarray, thresholds: NDArray[np.float32]
) -> tuple[list[tuple[cp.ndarray, cp.ndarray]], cp.ndarray]:
    """The indices and powers at each width, and the widest sums."""
    found = []
    for level, threshold in enumerate(thresholds):
        sums = sums[0::2] + sums[1::2] if level else sums
        indices = cp.flatnonzero(sums > threshold)
        found.append((indices, sums[indices] / threshold))
    return found, sums
