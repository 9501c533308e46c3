"""What is searched: the chunks, the trial dispersions and periods, and the thresholds."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainccinv

BIN = 512
"""Samples in the widest single pulse, and in one bin of the series that is folded."""
SINGLE_WIDTHS = [2**level for level in range(10)]
FOLDED_WIDTHS = [1, 2, 4]
STEPS_PER_BIN = 64
"""Periods are counted in these fractions of a bin."""
FALSE_ALARMS = 100
"""Expected of noise at each width. They lie everywhere, so work that is left out shows."""
CAPACITY = 16384
"""Pulses that the result buffers hold."""


@dataclass(frozen=True)
class Survey:
    length: int = 32768
    chunks: int = 256
    dispersions: int = 32
    shortest_period: int = 256
    periods: int = 2048
    unit: int = 1
    """The work unit's seed."""

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        return cls(**{field.name: values[field.name] for field in fields(cls)})

    def __post_init__(self) -> None:
        if self.length < 8 * BIN or self.length & (self.length - 1):
            raise ValueError(f"length must be a power of two, {8 * BIN} or more")
        if min(self.chunks, self.dispersions, self.shortest_period, self.periods) < 1:
            raise ValueError("chunks, dispersions, shortest_period and periods must be 1 or more")
        if self.turns < 2:
            raise ValueError("the longest period must fit twice; add chunks or shorten the periods")

    @property
    def kept(self) -> int:
        """Samples from one chunk to the next. They overlap by the longest trial delay."""
        return self.length // 8 * 7

    @property
    def samples(self) -> int:
        return (self.chunks - 1) * self.kept + self.length

    @property
    def bins(self) -> int:
        return self.chunks * self.kept // BIN

    @property
    def rate_step(self) -> int:
        return 2**28 // (self.length * self.dispersions)

    def chirp(self, dispersion: int) -> NDArray[np.complex128]:
        """Undoes a delay that grows with frequency, at the last trial to an eighth of a chunk."""
        k = np.arange(self.length)
        return np.exp(2j * np.pi / 2**32 * (dispersion * self.rate_step * k * k % 2**32))

    @property
    def trial_periods(self) -> range:
        first = self.shortest_period * STEPS_PER_BIN
        return range(first, first + self.periods)

    @property
    def phases(self) -> int:
        """Bins in a folded profile: those of the longest period, rounded up to four."""
        return -(-(self.trial_periods[-1] // STEPS_PER_BIN) // 4) * 4

    @property
    def turns(self) -> int:
        """Every period is folded equally often, so that all share their thresholds."""
        return (self.bins - self.phases) * STEPS_PER_BIN // self.trial_periods[-1] + 1

    @property
    def single_thresholds(self) -> NDArray[np.float32]:
        searched = self.dispersions * self.bins * BIN
        return _thresholds(np.array(SINGLE_WIDTHS), searched / np.array(SINGLE_WIDTHS))

    @property
    def folded_thresholds(self) -> NDArray[np.float32]:
        widths = np.array(FOLDED_WIDTHS)
        searched = self.dispersions * self.periods * self.phases
        return _thresholds(widths * BIN * self.turns, searched / widths)


def _thresholds(samples: NDArray[np.int64], sums: NDArray[np.float64]) -> NDArray[np.float32]:
    # The power of so many samples of unit noise has a gamma distribution.
    return gammainccinv(samples, np.minimum(FALSE_ALARMS / sums, 0.01)).astype(np.float32)
