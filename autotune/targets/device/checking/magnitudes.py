"""How large an array's values typically are, whatever sentinels and outliers lie among them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Sizes = NDArray[np.floating[Any]]
"""The magnitudes of an array's values, in one dimension, without zeros, infinities or NaNs."""

SAMPLE = 100_000
BY_CHANCE = 3
"""So many small values say nothing about the range of a short array."""
SENTINEL_FACTOR = 20
"""A sentinel is at least this many times as large as the median of the values below it."""


def magnitudes(values: NDArray[Any]) -> Sizes:
    """One for each element, zeros and NaNs included."""
    flat = values.ravel()
    with np.errstate(all="ignore"):
        found: Sizes = abs(flat if flat.dtype.kind in "fc" else flat.astype(np.float64))
    return found.astype(np.float32) if found.dtype == np.float16 else found


def ordinary_sizes(values: NDArray[Any]) -> Sizes:
    """Leaves out sentinels: large values that fill many places, such as a mask of -1e9."""
    every = magnitudes(values)
    sizes: Sizes = every[(every != 0) & np.isfinite(every)]
    while len(sizes):
        large = quantile(sizes, 0.75, "higher")
        if np.count_nonzero(sizes == large) < max(2, len(sizes) / 10):
            break
        smaller = sizes[sizes < large]
        if not len(smaller) or not _is_sentinel(large, quantile(smaller, 0.5)):
            break
        sizes = smaller
    return sizes


def quantile(sizes: Sizes, share: float, method: Any = "lower") -> float:
    """Always one of the sizes, since the mean of an outlier and its neighbour is an outlier too."""
    return float(np.quantile(sizes[:: len(sizes) // SAMPLE | 1], share, method=method))


def smallest_scale(sizes: Sizes) -> float:
    """The median or, if the sizes span many orders of magnitude, that of the smallest group."""
    by_chance = BY_CHANCE
    while True:
        median = quantile(sizes, 0.5)
        small = sizes[sizes < median / 100]
        # Sums that cancel put one value in 200 down here, and a tenth as many in each lower order.
        are_many = len(small) >= len(sizes) / 10 + by_chance
        lie_apart = np.count_nonzero(small < median / 1000) > 0.75 * len(small) + by_chance / 2
        lie_far_apart = np.count_nonzero(small < median / 1e5) > len(small) / 2
        if not (are_many or lie_apart or lie_far_apart):
            return median
        sizes, by_chance = small, 0


def ends_in_noise(sizes: Sizes, epsilon: float) -> bool:
    """Whether the smallest sizes lie apart, and are about the rounding error of a typical one."""
    median = quantile(sizes, 0.5)
    smallest = sizes[sizes < median * epsilon * 1000]
    between = int(np.count_nonzero(sizes < median / 100)) - len(smallest)
    return len(smallest) > 4 * between and quantile(smallest, 0.5) > median * epsilon / 100


def _is_sentinel(repeated: float, rest: float) -> bool:
    # A moderate value that repeats above tiny ones may be a real one, such as the 1 of an identity
    # matrix beside the rounding noise of its zeros.
    return repeated > SENTINEL_FACTOR * rest and (rest > 1e-3 or repeated >= 1e9)
