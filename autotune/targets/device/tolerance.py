"""How close is close enough, and how to say where an array is not."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Well above what summing a few thousand terms in another order costs, and below a lost term or
# arithmetic in the next narrower type.
DEFAULT_RTOL = {"float16": 4e-3, "float32": 1e-4, "float64": 1e-11}


@dataclass(frozen=True)
class Tolerance:
    """A value passes within `atol + rtol * |expected|`. Integers must be exact."""

    rtol: float = 0.0
    atol: float = 0.0

    @classmethod
    def fit(cls, expected: Array, rtol: float | None, atol: float | None) -> "Tolerance":
        """Fills in the defaults.

        Sums that cancel to nearly zero carry the rounding of their terms, so `atol` is `rtol`
        of a typical value. That is the median, which a few huge values cannot loosen.
        """
        if expected.dtype.kind in "iu":
            return cls()
        rtol = DEFAULT_RTOL[expected.real.dtype.name] if rtol is None else rtol
        if atol is None:
            values = expected.ravel()
            values = values[(values != 0) & np.isfinite(values)]
            sample = values[:: len(values) // 100_000 | 1].astype(np.complex128)
            atol = rtol * float(np.median(abs(sample))) if len(sample) else 0.0
        return cls(rtol, atol)

    def exceeded(self, got: Array, expected: Array) -> Array:
        """Which elements fail."""
        if expected.dtype.kind in "iu":
            return np.asarray(got != expected)
        with np.errstate(all="ignore"):
            wide = np.promote_types(expected.dtype, np.float64)
            got, expected = got.astype(wide), expected.astype(wide)
            return ~np.isclose(got, expected, self.rtol, self.atol, equal_nan=True)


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
    return f"{element(name, first, got.shape)} = {found}, expected {wanted} ({count})"
