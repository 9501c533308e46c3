"""Evaluates a syntax tree over whole columns of values, with Python's own arithmetic."""

import ast
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from autotune.study.text_numbers import refuse_misleading_text

MAX_BITS = 1024
ARITHMETIC_FAULTS = (ArithmeticError, ValueError)
BOOLEANS = {"true": True, "false": False}
# It stands in for a missing value, so that a column keeps its length. Any operator accepts it.
PLACEHOLDER = 1

Columns = Mapping[str, Sequence[Any]]
Faults = tuple[type[Exception], ...]


def _power(base: float, exponent: float) -> float:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > MAX_BITS:
        raise OverflowError(f"a power is larger than 2**{MAX_BITS}")
    if base < 0 and exponent != int(exponent):
        raise ValueError("root of a negative number")
    result: float = base**exponent
    return result


def _shift_left(value: int, bits: int) -> int:
    if bits > MAX_BITS:
        raise OverflowError(f"a shift is longer than {MAX_BITS} bits")
    return value << bits


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.LShift: _shift_left,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "log2": math.log2,
}


def links(chain: ast.Compare) -> list[ast.expr]:
    """`a < b < c` as `a < b` and `b < c`."""
    triples = zip([chain.left, *chain.comparators], chain.ops, chain.comparators, strict=False)
    return [ast.Compare(left, [op], [right]) for left, op, right in triples]


@dataclass(frozen=True)
class Evaluation:
    """A row that raises one of the `tolerated` errors is noted in `failed`, and the rest go on."""

    tolerated: Faults = ()
    failed: set[int] = field(default_factory=set)

    def truths(self, results: Sequence[Any]) -> Sequence[Any]:
        """The results, with False in each row that failed."""
        if not self.failed:
            return results
        return [row not in self.failed and result for row, result in enumerate(results)]

    def apply(
        self, function: Callable[..., Any], operands: Sequence[Sequence[Any]], rows: Sequence[int]
    ) -> list[Any]:
        results: list[Any] = []
        remaining = map(function, *operands)
        while True:
            try:
                results.extend(remaining)  # After an error, this goes on with the next row.
                return results
            except self.tolerated:
                self.failed.add(rows[len(results)])
                results.append(PLACEHOLDER)

    def of(self, node: ast.expr, columns: Columns, rows: Sequence[int]) -> Sequence[Any]:
        """`rows` holds the number by which each row is known in `failed`."""

        def each(*parts: ast.expr) -> list[Sequence[Any]]:
            return [self.of(part, columns, rows) for part in parts]

        def replace(result: list[Any], wanted: bool, flags: Sequence[Any], part: ast.expr) -> None:
            # Only the rows that reach a branch evaluate it, so `b != 0 and a % b` is safe.
            chosen = [at for at, flag in enumerate(flags) if bool(flag) is wanted]
            if self.failed:
                chosen = [at for at in chosen if rows[at] not in self.failed]
            subset = {name: [column[at] for at in chosen] for name, column in columns.items()}
            numbers = [rows[at] for at in chosen]
            for at, value in zip(chosen, self.of(part, subset, numbers), strict=True):
                result[at] = value

        match node:
            case ast.Constant(value=value):
                return [value] * len(rows)
            case ast.Name(id=name):
                return [BOOLEANS[name]] * len(rows) if name in BOOLEANS else columns[name]
            case ast.Attribute(attr=name):
                return columns[f"device.{name}"]
            case ast.BinOp(left, op, right):
                operands, function = each(left, right), OPERATORS[type(op)]
                if isinstance(op, ast.Mult | ast.Mod) and any(
                    str in map(type, operand) for operand in operands
                ):
                    function = _refusing_text(function)
                return self.apply(function, operands, rows)
            case ast.UnaryOp(op, operand):
                return self.apply(OPERATORS[type(op)], each(operand), rows)
            case ast.Compare(left, [op], [right]):
                operands = each(left, right)
                refuse_misleading_text(node, operands)
                return self.apply(OPERATORS[type(op)], operands, rows)
            case ast.Compare():
                return self.of(ast.BoolOp(ast.And(), links(node)), columns, rows)
            case ast.BoolOp(op, [first, *rest]):
                result = list(self.of(first, columns, rows))
                for part in rest:
                    replace(result, isinstance(op, ast.And), result, part)
                return result
            case ast.IfExp(test, body, orelse):
                result, flags = [PLACEHOLDER] * len(rows), self.of(test, columns, rows)
                replace(result, True, flags, body)
                replace(result, False, flags, orelse)
                return result
            case ast.List(items) | ast.Tuple(items):
                return list(zip(*each(*items), strict=True)) if items else [()] * len(rows)
            case ast.Call(ast.Name(id=name), arguments):
                operands = each(*arguments)
                refuse_misleading_text(node, operands)
                return self.apply(FUNCTIONS[name], operands, rows)
        raise AssertionError(f"{ast.dump(node)} passed the allow-list")


def _refusing_text(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Python would repeat or format the text, to any length."""

    def checked(left: object, right: object) -> object:
        if isinstance(left, str) or isinstance(right, str):
            raise TypeError("arithmetic on text")
        return function(left, right)

    return checked
