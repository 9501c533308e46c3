"""The sizes of buffers and launches."""

from collections.abc import Mapping, Sequence

from autotune.model import Value
from autotune.study.expression import Expression, UndefinedError


def sizes(expressions: Sequence[Expression], scope: Mapping[str, Value]) -> tuple[int, ...]:
    """A size of zero is refused, because a launch that does nothing would be the fastest of all."""
    found = tuple(expression.integer(scope) for expression in expressions)
    for expression, size in zip(expressions, found, strict=True):
        if not 0 < size < 2**62:
            raise UndefinedError(f"the size `{expression.text}` is {size}; it must be 1 or more")
    return found
