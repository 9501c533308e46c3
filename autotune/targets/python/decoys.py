"""Decoys are arguments of the same shapes with other values, which no function has seen before.

They show whether a function computes its answer or remembers it. A decoy may not be a valid input,
so no function is required to get one right. Each way of making one keeps what it can of the values'
order, signs and range, and the gentlest is tried first.
"""

import math
import os
from collections.abc import Callable, Collection
from enum import Enum
from typing import Any

import numpy as np

from autotune.targets.device.checking.tolerance import Array
from autotune.targets.python.arguments import Arguments, Values
from autotune.targets.python.arrays import NUMPY, library_of, unequal
from autotune.targets.python.snapshots import changed_paths, snapshot
from autotune.targets.python.trees import LONG_LIST, as_array, is_long_list

LONG_TEXT = 64
"""A shorter text is more likely an option than data, as a short array of integers is."""
STRETCH = 256
DRAWS = 12
"""Small arguments have few other values, so a draw may give ones that were used before."""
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
    if values.dtype.kind not in "fc" or not (np.floor(values.real) < values.real).any():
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


def _shuffled(values: Array) -> Array | None:
    if _direction(values.ravel()):
        return None
    return _random.permutation(values.ravel()).reshape(values.shape)


def _redrawn(values: Array) -> Array | None:
    """They stay within their range, since they may be indices."""
    if values.dtype.kind not in "biu" or not values.size:
        return None
    low, high = int(values.min()), int(values.max())
    low, high = (low, high) if low < high else (min(low, 0), max(high, 1))
    other = _random.integers(low, high, values.size, values.dtype.type, endpoint=True)
    if np.unique(values).size > 1 and (direction := _direction(values.ravel())):
        other = np.sort(other)[::direction]
    return np.asarray(other).reshape(values.shape)


DATA_WAYS: dict[str, Callable[[Array], Array | None]] = {
    "scaled": _scaled,
    "rolled": _rolled,
    "overwritten": _overwritten,
    "lowered": _lowered,
}
_SMALL_WAYS = {"shuffled": _shuffled, "redrawn": _redrawn}
LAST_RESORTS = ("scalars", *_SMALL_WAYS)
"""These vary what are mostly sizes and options, and so serve only if there is no other data."""


def decoy(
    values: Values, way: str, constant: Collection[str], seen: Collection[Values] = ()
) -> Values | None:
    """None if this way gives nothing but these arguments, and the decoys that have been `seen`."""
    for _ in range(DRAWS if way in LAST_RESORTS else 1):
        drawn = _draw(values, way, constant)
        if drawn and not any(_is_same(drawn, other) for other in seen):
            return drawn
    return None


def _draw(values: Values, way: str, constant: Collection[str]) -> Values | None:
    free = {name: value for name, value in values.items() if name not in constant}
    largest, changed = max(map(_size, _leaves(free).values()), default=0), []

    def vary(path: str, leaf: Any) -> Any:
        other = leaf if _is_option(leaf, largest) else _varied(leaf, way)
        changed.append(other is not leaf)
        return other

    with np.errstate(all="ignore"):
        varied = Arguments.mapped(free, vary)
    return {**values, **varied} if any(changed) else None


def _varied(leaf: Any, way: str) -> Any:
    if isinstance(leaf, int | float | np.integer | np.floating):
        other = _other_scalar(leaf, way)
        return leaf if other == leaf else other
    change = (DATA_WAYS | _SMALL_WAYS).get(way)
    if way == "scaled" and type(leaf) is str:
        change = _other_digits
    if change is None or (host := _on_host(leaf)) is None or (varied := change(host)) is None:
        return leaf
    return _like(leaf, varied) if unequal(host, varied).any() else leaf


def _is_option(leaf: Any, largest: int) -> bool:
    """A text beside larger data is a pattern or a query. Another path might name another file."""
    if type(leaf) is not str:
        return False
    is_path = leaf.isprintable() and os.path.isdir(os.path.dirname(leaf))  # noqa: PTH112, PTH120
    return is_path or 2 * len(leaf) < largest


def _leaves(values: Values) -> dict[str, Any]:
    found: dict[str, Any] = {}
    Arguments.mapped(values, found.setdefault)
    return found


def _size(leaf: Any) -> int:
    if library_of(leaf):
        return math.prod(leaf.shape) * int(leaf.dtype.itemsize)
    if is_long_list(leaf) and isinstance(leaf[0], str):
        return sum(map(len, leaf))
    return len(leaf) if isinstance(leaf, str | bytes | bytearray | list | tuple) else 0


def _is_same(one: Values, other: Values) -> bool:
    return not changed_paths(snapshot(one, copies=False), snapshot(other, copies=False))


def nudged(varied: Values, original: Values) -> Values:
    """The decoy with one element of each array taken from the original, so that it is new again."""
    originals = _leaves(original)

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


def _other_scalar(leaf: Any, way: str) -> Any:
    if isinstance(leaf, Enum | np.timedelta64):
        return leaf
    if isinstance(leaf, float | np.floating) or leaf > LONG_LIST:
        return type(leaf)(leaf * _factor()) if way == "scalars" else leaf
    return type(leaf)(_random.integers(1, leaf + 1)) if way == "redrawn" and leaf > 1 else leaf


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
