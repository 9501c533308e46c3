"""How far apart two values of one parameter are, in each of the senses that may matter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autotune.model import Value

Floats = NDArray[np.float64]
Indices = NDArray[np.integer]

# How much each kind of difference is expected to matter, until there are results to go by.
SWITCH_WEIGHT = 0.1
SIZE_WEIGHT = 0.25
IDENTITY_WEIGHT = 0.05
POWER_OF_TWO_WEIGHT = 0.1
# A parameter's range spans this many units of a bell curve's width.
SIZE_SPAN = 1.5
# Labels lie so many widths apart that any two are simply different.
LABEL_SPACING = 6.0
# A parameter that reaches this far may count threads or bytes, which hardware groups in twos.
MIN_ALIGNED_SIZE = 16
ODD_SIZE_TREND = -0.6


@dataclass(frozen=True)
class Axis:
    """One input of the model. Each row of `positions` lays out its values in one sense."""

    positions: Floats
    weights: Floats
    trend: Floats
    """For each value, what it is expected to add to the score."""
    magnitudes: Floats | None = None
    """For each value, its size from -1 to 1. None if the values are only labels."""

    @property
    def size(self) -> int:
        return len(self.trend)

    def distances(self, left: Indices, right: Indices) -> Floats:
        """From 0 to 1, by sense, left value and right value."""
        gaps = self.positions[:, left, None] - self.positions[:, None, right]
        distances: Floats = 1 - np.exp(-np.minimum(gaps * gaps, LABEL_SPACING**2))
        return distances


def parameter_axis(values: Sequence[Value]) -> Axis:
    """Every value is a label; numbers also have a size, and may be a power of two."""
    labels = np.arange(len(values), dtype=np.float64) * LABEL_SPACING
    numbers = np.array([value for value in values if not isinstance(value, str)], dtype=float)
    trend = np.zeros(len(values))
    if len(values) <= 2 or len(numbers) < len(values) or not 0 < np.ptp(numbers) < np.inf:
        return Axis(labels[None], np.array([SWITCH_WEIGHT]), trend)
    sizes = _sizes(numbers)
    senses = [(labels, IDENTITY_WEIGHT), (sizes * SIZE_SPAN, SIZE_WEIGHT)]
    # Zero usually switches something off, and is no odd size.
    odd = np.array([isinstance(value, int) and value & (value - 1) != 0 for value in values])
    if odd.any() and not odd.all():
        senses.append((odd * LABEL_SPACING, POWER_OF_TWO_WEIGHT))
        if numbers.max() >= MIN_ALIGNED_SIZE:
            trend = odd * ODD_SIZE_TREND
    positions, weights = zip(*senses, strict=True)
    return Axis(np.array(positions), np.array(weights), trend, 2 * sizes - 1)


def _sizes(numbers: Floats) -> Floats:
    """From 0 to 1, on a log scale where there is one; zero lies one doubling below the rest."""
    if numbers.min() >= 0:
        numbers = np.log(np.maximum(numbers, numbers[numbers > 0].min() / 2))
    sizes: Floats = (numbers - numbers.min()) / (np.ptp(numbers) or 1.0)
    return sizes
