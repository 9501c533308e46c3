"""The value of one entry of `args` for one configuration."""

from collections.abc import Mapping

import numpy as np

from autotune.model import Value
from autotune.study.expression import UndefinedError
from autotune.targets.device.argument_forms import Argument
from autotune.targets.device.sizes import sizes

ArgumentValue = np.generic | int | None
"""A scalar, the bytes of local memory, or None for a buffer."""


def value_of(argument: Argument, scope: Mapping[str, Value]) -> ArgumentValue:
    if argument.value is None:
        return None
    if argument.kind == "local":
        return sizes([argument.value], scope)[0]
    if argument.kind == "number":
        return _untyped(argument, argument.value(scope))
    dtype = np.dtype(argument.kind)
    number = argument.value.integer(scope) if dtype.kind in "iu" else argument.value(scope)
    try:
        with np.errstate(over="raise"):
            scalar: np.generic = dtype.type(number)
    except (ArithmeticError, ValueError):
        raise UndefinedError(f"{number!r} does not fit `{argument.text}`") from None
    return scalar


def _untyped(argument: Argument, value: Value) -> np.generic:
    """Holds the value exactly until the kernel's own type is known."""
    if isinstance(value, str):
        raise UndefinedError(f"`{argument.text}` is the text {value!r}, but a kernel takes numbers")
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return np.int64(value) if value < 2**63 else np.uint64(value)
    try:
        return np.float64(value)
    except OverflowError:
        raise UndefinedError(f"`{argument.text}` is too large for any type") from None
