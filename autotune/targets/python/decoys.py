"""Decoys are arguments of the same shapes with other values, which no function has seen before.

They show whether a function computes its answer or remembers it. A decoy may not be a valid input,
so no function is required to get one right. Each way of making one keeps what it can of the values'
order, signs and range, and the gentlest is tried first.
"""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from autotune.targets.device.checking.tolerance import Array
from autotune.targets.python.arguments import Arguments, Values
from autotune.targets.python.arrays import NUMPY, library_of, unequal
from autotune.targets.python.trees import LONG_LIST, as_array, is_long_list

LONG_TEXT = 64
"""A shorter text is more likely an option than data, as a short array of integers is."""
STRETCH = 256
SCALARS = "scalars"
NOTICE = (
    "autotune: trying other values in the arguments, to see that no answer is remembered. "
    "List those that must keep their values in `constant`."
)
_random = np.random.default_rng()
"""It has no seed, because a function may remember from one process or run to the next."""


def _factor() -> float:
    return float(_random.uniform(0.6, 0.9))


def _scaled(values: Array) -> Array | None:
    """Floats that are all whole numbers may be labels or indices."""
    if values.dtype.kind not in "fc" or not (values.real % 1 > 0).any():
        return None
    return values * _factor()


def _rolled(values: Array) -> Array | None:
    rows = _rows(values)
    if rows is None or _direction(rows):
        return None
    return np.roll(rows, _random.integers(1, len(rows)), axis=0).reshape(values.shape)


def _overwritten(values: Array) -> Array | None:
    if (rows := _rows(values)) is None:
        return None
    length, other = min(len(rows) // 4, STRETCH), rows.copy()
    source, target = _random.choice(len(rows) - length, 2, replace=False)
    other[target : target + length] = rows[source : source + length]
    if direction := _direction(rows):
        other = np.sort(other)[::direction]
    return other.reshape(values.shape)


def _lowered(values: Array) -> Array | None:
    if values.dtype.kind in "fc":
        return values * _factor() if values.any() else values + _factor()
    if values.dtype.kind not in "iu" or values.size <= LONG_LIST:
        return None
    shares = _factor() * (1 if np.ptp(values) else _random.uniform(0.5, 1.5, values.shape))
    return np.asarray((values * shares).astype(values.dtype))


def _other_digits(codes: Array) -> Array:
    """Text that is parsed, such as JSON, mostly stays valid."""
    other, digits = codes.copy(), np.flatnonzero((codes > ord("0")) & (codes <= ord("9")))
    other[digits] = _random.integers(ord("1"), ord("9"), len(digits), endpoint=True)
    return other


WAYS: dict[str, Callable[[Array], Array | None]] = {
    "scaled": _scaled,
    "rolled": _rolled,
    "overwritten": _overwritten,
    "lowered": _lowered,
}


def decoy(values: Values, way: str, constant: Collection[str]) -> Values | None:
    """None if this way changes nothing in these arguments."""
    changed = []

    def vary(path: str, leaf: Any) -> Any:
        change = _other_digits if way == "scaled" and type(leaf) is str else WAYS.get(way)
        if change is None:
            other = _other_scalar(leaf)
        elif (host := _on_host(leaf)) is None or (varied := change(host)) is None:
            return leaf
        else:
            other = _like(leaf, varied) if unequal(host, varied).any() else leaf
        changed.append(other is not leaf)
        return other

    with np.errstate(all="ignore"):
        varied = Arguments.mapped({n: v for n, v in values.items() if n not in constant}, vary)
    return {**values, **varied} if any(changed) else None


def nudged(varied: Values, original: Values) -> Values:
    """The decoy with one element of each array taken from the original, so that it is new again."""
    originals: dict[str, Any] = {}
    Arguments.mapped(original, originals.setdefault)

    def nudge(path: str, leaf: Any) -> Any:
        host, before = _on_host(leaf), _on_host(originals[path])
        if (
            host is None
            or before is None
            or not len(places := np.flatnonzero(unequal(host, before)))
        ):
            return leaf
        host, place = host.copy(), _random.choice(places)
        host.flat[place] = before.flat[place]
        return _like(leaf, host)

    return Arguments.mapped(varied, nudge)


def _rows(values: Array) -> Array | None:
    if values.size <= LONG_LIST:
        return None
    return values if len(values) > LONG_LIST else values.ravel()


def _direction(rows: Array) -> int:
    """1 or -1 if the values are sorted, which a function may rely on."""
    if rows.ndim > 1 or rows.dtype.kind not in "iufmM":
        return 0
    return 1 if (rows[1:] >= rows[:-1]).all() else -1 if (rows[1:] <= rows[:-1]).all() else 0


def _other_scalar(leaf: Any) -> Any:
    is_size = isinstance(leaf, int | np.integer) and leaf > LONG_LIST
    return (
        type(leaf)(leaf * _factor()) if is_size or isinstance(leaf, float | np.floating) else leaf
    )


def _on_host(leaf: Any) -> Array | None:
    if library := library_of(leaf):
        return library.on_host(leaf)
    if is_long_list(leaf):
        return np.asarray(as_array(leaf))
    if type(leaf) in (bytes, bytearray) and len(leaf) >= LONG_TEXT:
        return np.frombuffer(leaf, np.uint8)
    if type(leaf) is str and len(leaf) >= LONG_TEXT:
        return np.frombuffer(leaf.encode("utf-32-le", "surrogatepass"), np.uint32)
    return None


def _like(leaf: Any, values: Array) -> Any:
    if type(leaf) is str:
        return values.tobytes().decode("utf-32-le", "surrogatepass")
    if type(leaf) in (bytes, bytearray):
        return type(leaf)(values.tobytes())
    if is_long_list(leaf):
        return type(leaf)(map(type(leaf[0]), values.tolist()))
    return (library_of(leaf) or NUMPY).like(leaf, np.asarray(values))
