"""Arithmetic on intervals, row by row, that never excludes a value which Python could give.

Whole numbers are exact at any size. Floats are rounded as Python rounds them, and rounding keeps
their order, so the ends of a result come from the ends of its operands.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autotune.study.evaluation import MAX_BITS

Numbers = NDArray[Any]

# A float holds every whole number below this.
EXACT = 2**53
# From here on, whole numbers are held as Python's objects, because int64 could overflow.
WIDE = 2**62
ONE = np.ones(1, dtype=np.int64)


class UnboundedError(Exception):
    """Nothing is known of the value, as with text or with a divisor of either sign."""


@dataclass(frozen=True)
class Interval:
    """An array of one item stands for all rows."""

    low: Numbers
    high: Numbers
    factor: Numbers = field(default_factory=lambda: ONE)
    """A whole number is a multiple of this, which is 1 or more."""
    fallible: bool = False
    """Whether some rows may have no value at all. The ends then say nothing of those."""

    @property
    def whole(self) -> bool:
        return self.low.dtype.kind != "f"

    @property
    def magnitude(self) -> Any:
        return max(-self.low.min(keepdims=True).item(), self.high.max(keepdims=True).item())


def numbers(values: Any) -> Numbers:
    """Python's numbers as an array on which arithmetic is exact."""
    kinds = set(map(type, values))
    if not kinds <= {bool, int, float}:
        raise UnboundedError
    largest = max(-min(values), max(values))
    if float in kinds and largest >= EXACT:
        raise UnboundedError
    return np.array(values, dtype=float if float in kinds else np.int64 if largest < EXACT else "O")


def between(low: Numbers, high: Numbers, factor: Numbers = ONE) -> Interval:
    """Where a whole number is known, it is its own factor."""
    if low.dtype.kind == "f":
        return Interval(low, high)
    return Interval(low, high, np.where((low == high) & (low != 0), abs(low), factor))


def _corners(function: Callable[..., Numbers], x: Interval, y: Interval, size: Any) -> Interval:
    """For a function that is monotonic in each operand. No result is larger than `size`."""
    ours, theirs = ([z.low] if z.low is z.high else [z.low, z.high] for z in (x, y))
    size = max(size, x.magnitude, y.magnitude)
    if size >= EXACT and not (x.whole and y.whole):
        raise UnboundedError
    if size >= WIDE:
        ours, theirs = ([end.astype(object) for end in ends] for ends in (ours, theirs))
    results = [function(left, right) for left in ours for right in theirs]
    low, high = reduce(np.minimum, results), reduce(np.maximum, results)
    return Interval(low, high, fallible=x.fallible or y.fallible)


def negative(x: Interval) -> Interval:
    return replace(x, low=-x.high, high=-x.low)


def absolute(x: Interval) -> Interval:
    low = np.maximum(np.maximum(x.low, -x.high), 0)
    return replace(x, low=low, high=np.maximum(-x.low, x.high))


def add(x: Interval, y: Interval) -> Interval:
    total = _corners(operator.add, x, y, x.magnitude + y.magnitude)
    # A divisor for each row would cost more time than it saves.
    if total.whole and len(x.factor) == len(y.factor) == 1:
        return replace(total, factor=np.gcd(x.factor, y.factor))
    return total


def subtract(x: Interval, y: Interval) -> Interval:
    return add(x, negative(y))


def multiply(x: Interval, y: Interval) -> Interval:
    product = _corners(operator.mul, x, y, x.magnitude * y.magnitude)
    if not product.whole:
        return product
    # The factors can overflow only where the product is 0, which is a multiple of anything.
    factor = x.factor.astype(product.low.dtype, copy=False) * y.factor
    return replace(product, factor=np.maximum(factor, 1))


def _at_least(x: Interval, least: int) -> Interval:
    """Leaves out the whole numbers for which an operation has no value."""
    if x.low.min() >= least:
        return x
    return Interval(np.maximum(x.low, least), np.maximum(x.high, least), x.factor, fallible=True)


def _positive(x: Interval) -> Interval:
    """For a divisor, or the argument of a logarithm."""
    if x.whole and x.low.min() >= 0:
        return _at_least(x, 1)
    if x.low.min() <= 0:
        raise UnboundedError
    return x


def divide(x: Interval, y: Interval) -> Interval:
    y = _positive(y)
    if max(x.magnitude, y.magnitude) >= EXACT:
        raise UnboundedError
    x, y = (replace(z, low=z.low.astype(float), high=z.high.astype(float)) for z in (x, y))
    return _corners(operator.truediv, x, y, x.magnitude / float(y.low.min()))


def floor_divide(x: Interval, y: Interval) -> Interval:
    if not (x.whole and y.whole):
        raise UnboundedError
    return _corners(operator.floordiv, x, _positive(y), x.magnitude)


def remainder(x: Interval, y: Interval) -> Interval:
    y = _positive(y)
    rest = subtract(x, multiply(floor_divide(x, y), y))
    # If a factor of the divisor does not divide the number, something remains.
    remains = (x.low == x.high) & (x.low % y.factor != 0)
    low = np.maximum(rest.low, remains.astype(np.int64))
    return Interval(low, np.minimum(rest.high, y.high - 1), fallible=rest.fallible)


def power(x: Interval, y: Interval) -> Interval:
    if not (x.whole and y.whole) or min(x.low.min(), y.low.min()) < 0 or y.magnitude >= EXACT:
        raise UnboundedError
    bits = y.magnitude * math.log2(max(x.magnitude, 1))
    if bits < MAX_BITS:
        return _corners(operator.pow, x, y, 2 ** (bits + 1))
    return replace(_corners(np.frompyfunc(_capped_power, 2, 1), x, y, WIDE), fallible=True)


def _capped_power(base: int, exponent: int) -> Any:
    """A larger power has no value, so any number above the others can stand for it."""
    too_large = base > 1 and exponent * math.log2(base) > MAX_BITS
    return 2 ** (MAX_BITS + 1) if too_large else base**exponent


def _power_of_two(bits: Interval) -> Interval:
    if not bits.whole:
        raise UnboundedError
    return power(between(2 * ONE, 2 * ONE), _at_least(bits, 0))


def shift_left(x: Interval, y: Interval) -> Interval:
    return multiply(x, _power_of_two(y))


def shift_right(x: Interval, y: Interval) -> Interval:
    if y.magnitude >= MAX_BITS:
        raise UnboundedError
    return floor_divide(x, _power_of_two(y))


def extreme(pick: Callable[..., Numbers], *operands: Interval) -> Interval:
    """`min` or `max`. Python's result has the type of an operand, so the types must agree."""
    if len({x.whole for x in operands}) > 1:
        raise UnboundedError
    return reduce(lambda x, y: _corners(pick, x, y, 0), operands)


def rounded(direction: Callable[[Numbers], Numbers], x: Interval) -> Interval:
    if x.whole:
        return x
    low, high = (direction(end).astype(np.int64) for end in (x.low, x.high))
    return Interval(low, high, fallible=x.fallible)


def logarithm(x: Interval) -> Interval:
    """The ends are widened, because numpy's last digit may differ from Python's."""
    x = _positive(x)
    if x.magnitude >= EXACT:
        raise UnboundedError
    low, high = (np.log2(end.astype(float)) for end in (x.low, x.high))
    return Interval(low - 1e-9, high + 1e-9, fallible=x.fallible)
