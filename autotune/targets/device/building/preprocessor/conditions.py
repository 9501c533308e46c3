"""Evaluates an integer expression, such as the expanded condition of an `#if`, as far as it can."""

import operator
import re
from collections.abc import Callable, Sequence

from autotune.targets.device.building.preprocessor.macros import CLOSE, OPEN

Partial = int | str
"""A number, or what is left of an expression that depends on something unknown."""

_LEVELS: tuple[dict[str, Callable[[int, int], int]], ...] = (
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << min(b, 64), ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": operator.floordiv, "%": operator.mod},
)
_BINARY = {sign: (level, own[sign]) for level, own in enumerate(_LEVELS) for sign in own}
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}


def evaluate(tokens: Sequence[str], is_unknown: Callable[[str], bool]) -> bool | str:
    """A name counts as 0, as it does in an `#if`, unless its value is unknown."""
    parser = _Parser(tokens, is_unknown)
    try:
        value = parser.expression()
    except (IndexError, ValueError):
        return " ".join(tokens)
    if parser.pending:
        return " ".join(tokens)
    return value if isinstance(value, str) else bool(value)


class _Parser:
    def __init__(self, tokens: Sequence[str], is_unknown: Callable[[str], bool]) -> None:
        self.pending = list(reversed(tokens))
        self._is_unknown = is_unknown
        self._unsigned = any(re.fullmatch(r"\d\w*[uU][lL]*|0[xX]\w{8,}", t) for t in tokens)

    def expression(self) -> Partial:
        test = self._binary(0)
        if self.pending[-1:] != ["?"]:
            return test
        self.pending.pop()
        first = self.expression()
        self._expect(":")
        second = self.expression()
        if isinstance(test, str):
            return f"({test} ? {first} : {second})"
        return first if test else second

    def _binary(self, lowest: int) -> Partial:
        left = self._operand()
        while self.pending and self.pending[-1] in _BINARY:
            if (level := _BINARY[self.pending[-1]][0]) < lowest:
                break
            left = self._apply(self.pending.pop(), left, self._binary(level + 1))
        return left

    def _apply(self, sign: str, left: Partial, right: Partial) -> Partial:
        if sign in ("&&", "||"):
            left, right = (v if isinstance(v, str) else int(bool(v)) for v in (left, right))
            if (deciding := int(sign == "||")) in (left, right):
                return deciding
        unsolved = f"({left} {sign} {right})"
        if isinstance(left, str) or isinstance(right, str) or (sign in "/%" and right == 0):
            return unsolved
        # C differs from Python in how it divides negative numbers and mixes them with unsigned.
        if min(left, right) < 0 and (self._unsigned or sign in "/%"):
            return unsolved
        result = int(_BINARY[sign][1](left, right))
        return result if abs(result) < 2**31 else unsolved

    def _operand(self) -> Partial:
        token = self.pending.pop()
        if token in _UNARY:
            value = self._operand()
            return f"{token}{value}" if isinstance(value, str) else int(_UNARY[token](value))
        if token == "(":
            value = self.expression()
            self._expect(")")
            return value
        if token == OPEN:
            enclosed = [token]
            while enclosed.count(OPEN) > enclosed.count(CLOSE):
                enclosed.append(self.pending.pop())
            return " ".join(enclosed)
        if token.isidentifier():
            # `true` is a keyword of OpenCL C and of C++, and is 1 in a condition too.
            return token if self._is_unknown(token) else int(token == "true")
        digits = token.rstrip("uUlL")
        return int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)

    def _expect(self, token: str) -> None:
        if self.pending.pop() != token:
            raise ValueError(f"{token} is missing")
