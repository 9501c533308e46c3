"""The study's expressions in C, with the meaning that they have in Python.

A test that means the same in both languages is written as plain C. Any other goes through the
functions of `operators.h`, whose whole numbers are made wide enough never to overflow.
"""

import ast
import math
import re
from collections.abc import Mapping
from functools import reduce
from importlib.resources import files

from autotune.dispatch.residual import name_of, operands_of
from autotune.dispatch.source.c_words import fits_long_long, literal
from autotune.model import Value
from autotune.study.evaluation import MAX_BITS

COMPARISONS: dict[type, str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
MAKERS = {bool: "whole", int: "whole", float: "real", str: "text"}
PLAIN_PAIRS = {(int, int), (float, int), (float, float), (str, str)}
"""The types of a problem value and a constant that C compares as Python does."""
SUPPORT = ("values.h", "operators.h")
FLOAT_BITS = 1025
SPARE_BITS = 64
"""True division scales its dividend up by less than this."""


class Expressions:
    """`words` spells each problem value, and `prefix` starts each function's name."""

    def __init__(self, kinds: Mapping[str, type], words: Mapping[str, str], prefix: str) -> None:
        self._kinds, self._words, self._prefix = kinds, words, prefix
        self._widest = 0

    def truth(self, node: ast.expr) -> str:
        """Code that is true if the expression has a value, and that value is true."""
        if plain := self._plain(node):
            return plain
        parts = (part for part in ast.walk(node) if isinstance(part, ast.expr))
        self._widest = max(self._widest, *map(self._bits, parts))
        return self._call("holds", self._exact(node))

    def support(self, code: str) -> list[str]:
        """The parts of our C files that `code` needs, directly or through each other."""
        texts = (files(__package__).joinpath(name).read_text("ascii") for name in SUPPORT)
        text = "\n".join(one.partition("\n\n")[2] for one in texts)
        text = text.replace("@LIMBS", str((self._widest + SPARE_BITS) // 32 + 1))
        text = text.replace("@MAX_BITS", str(MAX_BITS)).replace("PREFIX", self._prefix)
        needed: list[str] = []
        for part in reversed(text.strip().split("\n\n")):
            defined = re.search(rf"({self._prefix}_\w+)(\(|;$)", part, re.MULTILINE)
            if defined and re.search(rf"\b{defined[1]}\b", "".join([code, *needed])):
                needed.insert(0, part)
        return needed

    def _plain(self, node: ast.expr) -> str | None:
        """None unless C's own operators give the same truth for every problem."""
        match node:
            case ast.Constant(value=value):
                return literal(bool(value))
            case ast.Name(id=name) if self._kinds[name] is bool:
                return self._words[name]
            case ast.UnaryOp(ast.Not(), operand):
                return (inner := self._plain(operand)) and f"!{inner}"
            case ast.BoolOp(op, values):
                parts = [part for value in values if (part := self._plain(value))]
                joint = " && " if isinstance(op, ast.And) else " || "
                return f"({joint.join(parts)})" if len(parts) == len(values) else None
            case ast.Compare(
                left, [ast.In() | ast.NotIn() as within], [ast.Tuple([_, *_] as items)]
            ):
                among = ast.BoolOp(ast.Or(), [ast.Compare(left, [ast.Eq()], [i]) for i in items])
                is_in = isinstance(within, ast.In)
                return self._plain(among if is_in else ast.UnaryOp(ast.Not(), among))
            case ast.Compare(left, [comparison], [right]) if type(comparison) in COMPARISONS:
                return self._plain_comparison(left, COMPARISONS[type(comparison)], right)
        return None

    def _plain_comparison(self, left: ast.expr, sign: str, right: ast.expr) -> str | None:
        match left, right:
            case ast.BinOp(ast.Name(id=name), ast.Mod(), ast.Constant(int(by))), ast.Constant(0):
                # C's remainder of a negative number differs from Python's, but not in being zero.
                if self._kinds[name] is int and sign in ("==", "!=") and 1 < by < 2**63:
                    return f"({self._words[name]} % {by} {sign} 0)"
            case (ast.Name(id=name), ast.Constant(value)) | (
                ast.Constant(value),
                ast.Name(id=name),
            ):
                assert isinstance(value, Value)
                kind, is_small = self._kinds[name], isinstance(value, str) or abs(value) < 2**53
                if is_small and (kind, type(value)) in PLAIN_PAIRS:
                    pair = [self._words[name], literal(value)]
                    one, other = pair if isinstance(left, ast.Name) else pair[::-1]
                    if kind is str:
                        return f"(strcmp({one}, {other}) {sign} 0)"
                    return f"({one} {sign} {other})"
        return None

    def _exact(self, node: ast.expr) -> str:
        if name := name_of(node):
            return self._call(MAKERS[self._kinds[name]], self._words[name])
        operands = [self._exact(operand) for operand in operands_of(node)]
        match node:
            case ast.Constant(value=int(value)) if not fits_long_long(value):
                chunks = [(value >> at) & (2**62 - 1) for at in range(0, value.bit_length(), 62)]
                wholes = [self._call("whole", str(one)) for one in [*chunks, -(value < 0)][::-1]]
                return reduce(lambda high, low: self._call("append", high, low), wholes)
            case ast.Constant(value=bool() | int() | float() | str() as value):
                return self._call(MAKERS[type(value)], literal(value))
            case ast.BoolOp(logical, values):
                return self._call(type(logical).__name__.lower(), *map(self._exact, values))
            case ast.IfExp(test, body, orelse):
                return self._call("if", *map(self._exact, (test, body, orelse)))
            case ast.Compare(ops=[ast.In() | ast.NotIn() as within]):
                item, no = operands[0], self._call("whole", "0")
                equal = [self._call("eq", item, other) for other in operands[1:]]
                found = self._folded("bitor", equal or [self._call("if", item, no, no)])
                return found if isinstance(within, ast.In) else self._call("not", found)
            case ast.BinOp(op=op) | ast.UnaryOp(op=op) | ast.Compare(ops=[op]):
                return self._call(type(op).__name__.lower(), *operands)
            case ast.Call(ast.Name(id=function), [_]):
                return self._call(function, *operands)
            case ast.Call(ast.Name(id=function)):
                return self._folded(function, operands)
        raise AssertionError(f"{ast.dump(node)} passed the allow-list")

    def _folded(self, function: str, operands: list[str]) -> str:
        return reduce(lambda left, right: self._call(function, left, right), operands)

    def _call(self, function: str, *arguments: str) -> str:
        return f"{self._prefix}_{function}({', '.join(arguments)})"

    def _bits(self, node: ast.expr) -> int:
        """The expression's value is below 2 to the power of this, whatever the problem is."""
        match node:
            case ast.Name(id=name):
                return FLOAT_BITS if self._kinds.get(name) is float else 64
            case ast.Constant(value=int() | float() as value) if abs(value) < math.inf:
                return int(value).bit_length() + 1
            case ast.BinOp(left, ast.Mult(), right):
                return self._bits(left) + self._bits(right)
            case ast.BinOp(left, ast.Pow(), ast.Constant(int(exponent))) if exponent >= 0:
                return min(self._bits(left) * exponent, MAX_BITS) + 2
            case ast.BinOp(left, ast.LShift(), _):
                return self._bits(left) + MAX_BITS
            case ast.BinOp(left, ast.Div() | ast.FloorDiv(), right) if self._is_whole(right):
                return self._bits(left) + 1
            case ast.BinOp(left, ast.Div() | ast.FloorDiv() | ast.Pow(), _):
                return max(self._bits(left), FLOAT_BITS) + 1
            case ast.Call(ast.Name(id="log2")):
                return 32
        parts = (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
        return max(map(self._bits, parts), default=0) + 1

    def _is_whole(self, node: ast.expr) -> bool:
        kind = type(node.value) if isinstance(node, ast.Constant) else None
        return int in (kind, self._kinds.get(name_of(node) or ""))
