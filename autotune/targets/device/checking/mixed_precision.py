"""One tolerance for all configurations, where a parameter chooses the precision."""

import numpy as np

from autotune.targets.device.buffers.declared import Declared
from autotune.targets.device.buffers.precision import rounded
from autotune.targets.device.checking.tolerance import DEFAULT_RTOL, Array, Tolerance

MAX_ROUNDING = 1 / 8
"""The share of a tolerance that may be given up so that the device can do the comparing."""


def on_device(expected: Array, scalar: str, tolerance: Tolerance) -> Tolerance | None:
    """The tolerance around the rounded expected values that passes nothing outside the real one.

    It is None if the type is too coarse for that. Compared with a reference that is rounded as it
    is itself, a half could look exact.
    """
    if expected.dtype.name == scalar:
        return tolerance
    held = rounded(expected, scalar)
    differ = (held != expected) & ~(np.isnan(held) & np.isnan(expected))
    if not differ.any():
        return tolerance
    if held.dtype.kind in "iu":
        return None
    with np.errstate(all="ignore"):
        exact = expected[differ]
        share = np.max(abs(held[differ] - exact) / (tolerance.atol + tolerance.rtol * abs(exact)))
    if not share <= MAX_ROUNDING:
        return None
    return Tolerance(tolerance.rtol * float(1 - share), tolerance.atol * float(1 - share))


def lower_precisions(declared: Declared) -> list[str]:
    """The types that a parameter can choose which are less exact than the baseline's choice."""
    found: list[str] = []
    for name in declared.table.buffers:
        types = declared.types(name)
        if len(types) > 1 and (standard := declared.standard_type(name)):
            found += [
                t.scalar for t in types if default_rtol(t.scalar) > default_rtol(standard.scalar)
            ]
    return list(dict.fromkeys(found))


def default_rtol(scalar: str) -> float:
    real = {"complex64": "float32", "complex128": "float64"}.get(scalar, scalar)
    return DEFAULT_RTOL.get(real, 0.0)
