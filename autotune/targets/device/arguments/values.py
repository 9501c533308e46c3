"""The value of one entry of `args` for one configuration."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from autotune.model import Value
from autotune.study.expression import Expression, UndefinedError
from autotune.targets.device.arguments.compound_forms import (
    MAX_PARTS,
    SCALAR_OR_VECTOR,
    Address,
    Form,
    Group,
    Number,
    Padding,
)
from autotune.targets.device.arguments.forms import Argument
from autotune.targets.device.arguments.packing import Compound, Part
from autotune.targets.device.arguments.scalars import is_whole, scalar, scalar_dtype
from autotune.targets.device.images.words import ImageOptions, Sampler
from autotune.targets.device.sizes import sizes


@dataclass(frozen=True)
class Offset:
    buffer: str
    elements: int


@dataclass(frozen=True)
class ScalarOrVector:
    """A value such as `int16(n)`, which is a vector only where the kernel declares that one."""

    name: str
    number: Value


ArgumentValue = (
    np.generic | Compound | ScalarOrVector | Offset | ImageOptions | Sampler | int | None
)
"""An `int` is the bytes of local memory. A buffer and a null pointer have no value."""
Scope = Mapping[str, Value]


def value_of(argument: Argument, scope: Scope) -> ArgumentValue:
    if argument.form:
        used = {name: scope[name] for name in argument.names if name in scope}
        return _compound(argument, tuple(used.items()), repr(used))
    if argument.image:
        return argument.image.value(scope)
    if argument.value is None:
        return None
    if argument.kind == "local":
        return sizes([argument.value], scope)[0]
    if argument.buffer:
        return Offset(argument.buffer, argument.value.integer(scope))
    if argument.kind == "number":
        return _untyped(argument.text, argument.value(scope))
    if argument.kind in SCALAR_OR_VECTOR and argument.text.startswith(argument.kind):
        return ScalarOrVector(argument.kind, _number(argument.kind, argument.value, scope))
    return _typed(argument.text, argument.kind, argument.value, scope)


@lru_cache(maxsize=256)
def _compound(argument: Argument, scope: tuple[tuple[str, Value], ...], spelled: str) -> Compound:
    """Most trials share one value. `spelled` keeps apart what compares equal, as 0.0 and -0.0."""
    assert argument.form
    value = _evaluated(argument.form, dict(scope), f"{argument.text:.80}")
    return value if isinstance(value, Compound) else Compound("array", (value,))


def _evaluated(form: Form, scope: Scope, text: str) -> Part | Padding | Compound:
    match form:
        case Group(kind, members, repeats, pack, align):
            count = sizes([repeats], scope)[0] if repeats else 1
            values = tuple(_evaluated(member, scope, text) for member in members)
            if count * Compound(kind, values).count > MAX_PARTS:
                raise UndefinedError(f"`{text}` is too large to pass by value; use a buffer")
            return Compound(kind, values * count, pack, align)
        case Address(buffer, elements):
            return Part(np.uint64(0), pointer=(buffer, elements.integer(scope)) if buffer else None)
        case Number(value, None):
            return Part(_untyped(value.text, value(scope)), is_typed=False)
        case Number(value, str(dtype), False):
            return Part(_typed(text, dtype, value, scope))
        case Number(value, str(dtype), True):
            return Part(_typed(text, f"u{scalar_dtype(dtype).itemsize}", value, scope).view(dtype))
    assert isinstance(form, Padding)
    return form


def _number(dtype: str, value: Expression, scope: Scope) -> Value:
    return value.integer(scope) if is_whole(scalar_dtype(dtype)) else value(scope)


def _typed(text: str, dtype: str, value: Expression, scope: Scope) -> np.generic:
    number = _number(dtype, value, scope)
    if (held := scalar(number, scalar_dtype(dtype))) is None:
        raise UndefinedError(f"{number!r} does not fit `{text}`")
    return held


def _untyped(text: str, value: Value) -> np.generic:
    """Holds the value exactly until the kernel's own type is known."""
    if isinstance(value, str):
        raise UndefinedError(f"`{text}` is the text {value!r}, but a kernel takes numbers")
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return np.int64(value) if value < 2**63 else np.uint64(value)
    try:
        return np.float64(value)
    except OverflowError:
        raise UndefinedError(f"`{text}` is too large for any type") from None
