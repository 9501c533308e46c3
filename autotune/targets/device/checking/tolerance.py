"""How close is close enough, and how to say where an array is not."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autotune.targets.device.checking.magnitudes import (
    ends_in_noise,
    ordinary_sizes,
    quantile,
    smallest_scale,
)

Array = NDArray[Any]

# Well above what summing a few thousand terms in another order costs, and below a lost term or
# arithmetic in the next narrower type.
DEFAULT_RTOL = {"bfloat16": 3.2e-2, "float16": 4e-3, "float32": 1e-4, "float64": 1e-11}
HEADROOM = 64
"""Another order of summing may cost this many times the rounding that a right result shows."""


@dataclass(frozen=True)
class Tolerance:
    """A value passes within `atol + rtol * |expected|`. Integers must be exact."""

    rtol: float = 0.0
    atol: float = 0.0

    @classmethod
    def fit(cls, expected: Array, rtol: float | None, atol: float | None) -> "Tolerance":
        """Fills in the defaults, as far as the reference alone can tell them."""
        return Bounds.fit(expected, rtol, atol).strict

    def exceeded(self, got: Array, expected: Array) -> Array:
        """Which elements fail. A device's checker must give the same answer."""
        if expected.dtype.kind in "iu":
            return np.asarray(got != expected)
        with np.errstate(all="ignore"):
            same = _same(got.real, expected.real)
            if expected.dtype.kind == "c":
                same &= _same(got.imag, expected.imag)
            close = np.isfinite(got) & (self.excess(got, expected) <= 0)
        return np.asarray(~np.where(np.isfinite(expected), close, same))

    def excess(self, got: Array, expected: Array) -> Array:
        """By how much each element's error is more than it may be."""
        wide = np.promote_types(expected.dtype, np.float64)
        with np.errstate(all="ignore"):
            got, expected = got.astype(wide), expected.astype(wide)
            return np.asarray(abs(got - expected) - (self.atol + abs(self.rtol * expected)))


@dataclass(frozen=True)
class Bounds:
    """The range in which an output's tolerance lies.

    Sums that cancel to nearly zero carry the rounding of their terms, so the default `atol` is
    `rtol` of a typical value. Where the values span many orders of magnitude, the reference cannot
    tell whether its small ones are exact or are what large terms left over. `strict` assumes the
    first and `lenient` the second. For most outputs they are the same.
    """

    strict: Tolerance
    lenient: Tolerance

    @classmethod
    def fit(cls, expected: Array, rtol: float | None, atol: float | None) -> "Bounds":
        if expected.dtype.kind in "iu":
            return cls(Tolerance(), Tolerance())
        rtol = DEFAULT_RTOL[expected.real.dtype.name] if rtol is None else rtol
        if atol is not None or not len(sizes := ordinary_sizes(expected)):
            return cls(Tolerance(rtol, atol or 0.0), Tolerance(rtol, atol or 0.0))
        lenient = rtol * quantile(sizes, 0.5)
        # A device may flush subnormal numbers to zero, except when it stores halves.
        limits = np.finfo(expected.dtype)
        least = float(limits.smallest_subnormal if limits.bits == 16 else limits.tiny)
        strict = min(max(rtol * smallest_scale(sizes), least), lenient)
        return cls(Tolerance(rtol, strict), Tolerance(rtol, lenient))

    def for_result(self, right: Array, expected: Array) -> Tolerance:
        """As strict as the rounding in a right result allows."""
        rtol = self.strict.rtol
        excess = Tolerance(rtol / 4).excess(right, expected)
        needed = HEADROOM * float(excess.max(where=np.isfinite(excess), initial=0.0))
        return Tolerance(rtol, min(max(needed, self.strict.atol), self.lenient.atol))

    def for_own_result(self, expected: Array) -> Tolerance:
        """A baseline that is the reference shows its rounding only where zeros are not quite 0."""
        if self.strict == self.lenient:
            return self.strict
        # Kernels that store halves mostly compute in floats.
        epsilon = float(np.finfo(np.promote_types(expected.dtype, np.float32)).eps)
        return self.lenient if ends_in_noise(ordinary_sizes(expected), epsilon) else self.strict


def _same(got: Array, expected: Array) -> Array:
    return np.asarray((got == expected) | (np.isnan(got) & np.isnan(expected)))


def element(name: str, index: int, shape: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(str(i) for i in np.unravel_index(index, shape))}]"


def contrast(got: Any, expected: Any) -> tuple[str, str]:
    """Two values with enough digits to tell them apart."""
    if np.asarray(expected).dtype.kind in "iu":
        return str(got), str(expected)
    with np.errstate(all="ignore"):
        for digits in (5, 9, 17):
            texts = f"{got.item():#.{digits}g}", f"{expected.item():#.{digits}g}"
            if texts[0][:-1] != texts[1][:-1]:
                break
    return texts


def describe(name: str, got: Array, expected: Array, failed: Array) -> str:
    first = int(np.argmax(failed))
    found, wanted = contrast(got.flat[first], expected.flat[first])
    count = f"{int(failed.sum()):,} of {failed.size:,} differ"
    reason = f"{element(name, first, got.shape)} = {found}, expected {wanted} ({count})"
    if _look_like_zeros(got[failed], expected, failed):
        reason += ". They are tiny beside the largest value; if that is only rounding, set `atol`"
    return reason


def _look_like_zeros(got: Array, expected: Array, failed: Array) -> bool:
    """Whether both sides of each difference could be what rounding has left of a zero."""
    if expected.dtype.kind not in "fc" or expected.real.dtype.itemsize < 4:
        return False
    largest = abs(expected).max(where=np.isfinite(expected), initial=0)
    # The largest value may only stand for infinity, so the bound has a ceiling of its own.
    noise = min(HEADROOM * np.finfo(expected.dtype).eps * largest, 1e-3)
    return bool((got != 0).all() and (np.maximum(abs(got), abs(expected[failed])) < noise).all())
