"""Compares a snapshot with the expected one, and words the first difference."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from autotune.targets.device.checking.mixed_precision import default_rtol
from autotune.targets.device.checking.tolerance import Array, Bounds, Tolerance, describe, element
from autotune.targets.python.arrays import unequal
from autotune.targets.python.snapshots import DELETED, LAZY, Leaf, Snapshot

FLOAT8_RTOL = 0.13
_NUMBERS = (bool, int, float, complex, np.number, np.bool_)


@dataclass(frozen=True)
class Standard:
    """What the table and the study's data say about how close is close enough."""

    rtol: float | None = None
    atol: float | None = None
    inputs: str = ""
    """The most exact type of float among the arrays that are arguments."""
    baseline: Mapping[str, Leaf] = field(default_factory=dict)
    """What the baseline gave, if there is one."""
    is_own_reference: bool = False

    def tolerance(self, path: str, expected: Leaf) -> Tolerance:
        values, own = expected.host, self.baseline.get(path)
        bounds = Bounds.fit(
            values, self._rtol(expected, own) if self.rtol is None else self.rtol, self.atol
        )
        if self.is_own_reference:
            return bounds.for_own_result(values)
        if own and _is_numeric(own) and own.host.shape == values.shape:
            return bounds.for_result(own.host, values)
        return bounds.lenient

    def _rtol(self, expected: Leaf, own: Leaf | None) -> float:
        """A reference may be more exact than the function, and a Python float hides its origin."""
        of_inputs = rtol_of(self.inputs)
        if own is None or not _is_numeric(own):
            return max(rtol_of(_dtype(expected)), of_inputs)
        return max(
            rtol_of(_dtype(own)), rtol_of(_dtype(expected)), min(of_inputs, rtol_of("float32"))
        )


def rtol_of(dtype: str) -> float:
    if dtype.startswith("float8"):
        return FLOAT8_RTOL
    return default_rtol({"float128": "float64", "complex256": "float64"}.get(dtype, dtype))


class Comparer:
    def __init__(self, expected: Snapshot, standard: Standard) -> None:
        self.expected = expected
        self._standard = standard
        self._tolerances: dict[str, Tolerance] = {}

    def difference(self, got: Snapshot) -> str | None:
        for path, wanted in self.expected.items():
            if path not in got:
                return f"{path} is missing"
            if reason := self.leaf_difference(path, got[path], wanted):
                return reason
        return next((f"{path} is not expected" for path in got if path not in self.expected), None)

    def tolerance(self, path: str) -> Tolerance:
        if self.expected[path].host.dtype.kind not in "fc":
            return Tolerance()
        if path not in self._tolerances:
            self._tolerances[path] = self._standard.tolerance(path, self.expected[path])
        return self._tolerances[path]

    def leaf_difference(self, path: str, got: Leaf, wanted: Leaf) -> str | None:
        if got.special not in ("", wanted.special):
            return unfinished(path, got, wanted)
        if got.label == DELETED:
            return f"{path} {DELETED}"
        if _is_numeric(got) and _is_numeric(wanted):
            if not (got.dtype or wanted.dtype) and got.value == wanted.value:
                return None
            return self._of_arrays(path, got, wanted)
        if got.label == wanted.label and not (got.dtype or wanted.dtype):
            return None if got.value == wanted.value else _of_values(path, got, wanted)
        return f"{path} is {got}, expected {wanted}"

    def _of_arrays(self, path: str, got: Leaf, wanted: Leaf) -> str | None:
        values, expected = got.host, wanted.host
        if values.shape != expected.shape:
            return f"{path} has the shape {values.shape}, expected {expected.shape}"
        if values.ndim and (dtype := self._other_dtype(path, got, wanted)):
            return f"{path} has the dtype {got.dtype}, expected {dtype}"
        if expected.dtype.kind in "fc" and values.dtype.kind in "biufc":
            failed = self.tolerance(path).exceeded(values, expected)
        elif values.dtype.names != expected.dtype.names:
            return f"{path} has the dtype {values.dtype}, expected {expected.dtype}"
        else:
            failed = unequal(values, expected)
        return _of_elements(path, values, expected, failed) if failed.any() else None

    def _other_dtype(self, path: str, got: Leaf, wanted: Leaf) -> str | None:
        """The width may differ from a reference's, and from the baseline's only with `rtol`."""
        own = self._standard.baseline.get(path)
        if own and own.dtype and self._standard.rtol is None and got.host.dtype.kind in "biufc":
            return None if got.dtype == own.dtype else own.dtype
        kinds = [leaf.host.dtype.kind.replace("u", "i") for leaf in (got, wanted, own or wanted)]
        return None if kinds[0] in kinds[1:] else wanted.dtype


def unfinished(path: str, got: Leaf, wanted: Leaf | None) -> str:
    why = "which " + (LAZY if got.label == LAZY else "could compute its values when it is read")
    return f"{path} is {got}, {why}" + (f"; expected {wanted}" if wanted is not None else "")


def _is_numeric(leaf: Leaf) -> bool:
    return bool(leaf.dtype) or isinstance(leaf.value, _NUMBERS)


def _dtype(leaf: Leaf) -> str:
    return leaf.dtype or leaf.host.dtype.name


def _of_values(path: str, got: Leaf, wanted: Leaf) -> str:
    ours, theirs = got.value, wanted.value
    if not (isinstance(ours, str | bytes) and type(ours) is type(theirs) and len(theirs) > 40):
        return f"{path} is {got}, expected {wanted}"
    pairs = enumerate(zip(ours, theirs, strict=False))
    at = next((at for at, (a, b) in pairs if a != b), min(len(ours), len(theirs)))
    return f"{path}[{at}:] starts with {ours[at : at + 20]!r}, expected {theirs[at : at + 20]!r}"


def _of_elements(path: str, got: Array, expected: Array, failed: Array) -> str:
    if not got.ndim:
        return f"{path} = {got.item()!r}, expected {expected.item()!r}"
    if got.dtype.kind in "iufc" and expected.dtype.kind in "iufc":
        return describe(path, got, expected, failed)
    first = int(np.argmax(failed))
    values = f"{got.item(first)!r:.60}, expected {expected.item(first)!r:.60}"
    count = f"{int(failed.sum()):,} of {failed.size:,} differ"
    return f"{element(path, first, got.shape)} = {values} ({count})"
