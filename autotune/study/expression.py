"""A small subset of Python's expressions, interpreted from the syntax tree and never `eval`ed.

An expression is evaluated over whole columns of values at once. That keeps Python's exact
arithmetic, and is still quick enough to filter millions of configurations.
"""

import ast
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from autotune.errors import StudyError, suggestion
from autotune.model import Value
from autotune.study.text_numbers import refuse_misleading_text

MAX_CHARACTERS = 2000
MAX_DEPTH = 100
MAX_BITS = 1024

Columns = Mapping[str, Sequence[Any]]


class UndefinedError(StudyError):
    """The expression has no value here, as in a division by zero."""


def _power(base: float, exponent: float) -> float:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > MAX_BITS:
        raise StudyError(f"a power is larger than 2**{MAX_BITS}")
    if base < 0 and exponent != int(exponent):
        raise ValueError("root of a negative number")
    result: float = base**exponent
    return result


def _shift_left(value: int, bits: int) -> int:
    if bits > MAX_BITS:
        raise StudyError(f"a shift is longer than {MAX_BITS} bits")
    return value << bits


_OPERATORS: dict[type, Callable[..., Any]] = {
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
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "log2": math.log2,
}
_TYPES_HINT = "; a number in quotes is text"
_BOOLEANS = {"true": True, "false": False}
RESERVED = frozenset({*_FUNCTIONS, *_BOOLEANS, "device"})


class Expression:
    """Checked against the allow-list when it is made."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise StudyError(f"an expression has at most {MAX_CHARACTERS:,} characters")
        self.text = text.replace("\N{NO-BREAK SPACE}", " ").strip()
        try:
            self.tree = ast.parse(f"({self.text}\n)", mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            hint = "; write `and`, `or` and `not`" if "&&" in text or "||" in text else ""
            raise StudyError(f"`{self.text}` is not an expression{hint}") from None
        self.names = frozenset(_names_in(self.tree, 0))
        if (self.tree.lineno, self.tree.col_offset) == (1, 0):  # it has used our own bracket
            raise StudyError(f"the brackets in `{self.text}` do not match")

    def __repr__(self) -> str:
        return self.text

    def require(self, known: Iterable[str]) -> None:
        """Refuses an expression that uses any other name."""
        known = set(known)
        for name in sorted(self.names - known):
            raise StudyError(f"unknown name `{name}` in `{self.text}`; {_hint(name, known)}")

    def __call__(self, scope: Mapping[str, Value]) -> Value:
        if not self.names <= scope.keys():
            self.require(scope)
        value: Value = self.over({name: [scope[name]] for name in self.names}, 1)[0]
        return value

    def integer(self, scope: Mapping[str, Value]) -> int:
        value = self(scope)
        if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
            return int(value)
        raise UndefinedError(f"`{self.text}` is {value!r}, not a whole number; use `//` or `ceil`")

    def over(self, columns: Columns, rows: int) -> Sequence[Any]:
        """The expression's value in each row."""
        try:
            return _evaluate(self.tree, columns, rows)
        except (ArithmeticError, ValueError) as error:
            raise UndefinedError(f"`{self.text}` has no value: {error}") from None
        except TypeError as error:
            raise StudyError(f"`{self.text}` mixes types: {error}{_TYPES_HINT}") from None


def _hint(name: str, known: set[str]) -> str:
    """The device's names all start alike, which would make any of them look near."""
    of_device = {other for other in known if other.startswith("device.")}
    if not name.startswith("device."):
        return suggestion(name, known - of_device)
    endings = [other.removeprefix("device.") for other in of_device]
    return suggestion(name.removeprefix("device."), endings).replace("`", "`device.", 1)


def _names_in(node: ast.expr, depth: int) -> set[str]:
    """Holds the allow-list: whatever is not matched here is refused."""
    if depth > MAX_DEPTH:
        raise StudyError(f"an expression is nested at most {MAX_DEPTH} deep")
    parts: list[ast.expr]
    match node:
        case ast.Constant(value=bool() | int() | float() | str()):
            return set()
        case ast.Name(id=name):
            return set() if name in _BOOLEANS else {name}
        case ast.Attribute(value=ast.Name(id="device"), attr=name):
            return {f"device.{name}"}
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            parts = [left, right]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            parts = [operand]
        case ast.BoolOp(values=values):
            parts = values
        case ast.IfExp(test, body, orelse):
            parts = [test, body, orelse]
        case ast.Compare(left, [ast.In() | ast.NotIn()], [ast.List(items) | ast.Tuple(items)]):
            parts = [left, *items]
        case ast.Compare(left, ops, others) if all(type(op) in _OPERATORS for op in ops):
            parts = [left, *others]
        case ast.Call(ast.Name(id=name), arguments, []) if name in _FUNCTIONS:
            several = name in ("min", "max")
            if not arguments or several != (len(arguments) > 1):
                raise StudyError(f"`{name}` takes {'two or more values' if several else 'one'}")
            parts = arguments
        case ast.Call(ast.Name(id=name), _, []):
            raise StudyError(f"unknown function `{name}`; {suggestion(name, _FUNCTIONS)}")
        case ast.BinOp(op=ast.BitXor()):
            raise StudyError("`^` is not allowed; a power is written `**`")
        case ast.Tuple(elts=[]):
            raise StudyError("the expression is empty")
        case _:
            raise StudyError(
                "an expression holds only names, numbers, text, arithmetic, comparisons, `and`, "
                f"`or`, `not`, `in`, `a if c else b` and {', '.join(_FUNCTIONS)}"
            )
    return set().union(*(_names_in(part, depth + 1) for part in parts))


def _evaluate(node: ast.expr, columns: Columns, rows: int) -> Sequence[Any]:
    def each(*parts: ast.expr) -> list[Sequence[Any]]:
        return [_evaluate(part, columns, rows) for part in parts]

    def replace(result: list[Any], wanted: bool, flags: Sequence[Any], part: ast.expr) -> None:
        # Only the rows that reach a branch evaluate it, so `b != 0 and a % b` is safe.
        chosen = [row for row, flag in enumerate(flags) if bool(flag) is wanted]
        subset = {name: [column[row] for row in chosen] for name, column in columns.items()}
        for row, value in zip(chosen, _evaluate(part, subset, len(chosen)), strict=True):
            result[row] = value

    match node:
        case ast.Constant(value=value):
            return [value] * rows
        case ast.Name(id=name):
            return [_BOOLEANS[name]] * rows if name in _BOOLEANS else columns[name]
        case ast.Attribute(attr=name):
            return columns[f"device.{name}"]
        case ast.BinOp(left, op, right):
            operands = each(left, right)
            if isinstance(op, ast.Mult | ast.Mod) and any(str in map(type, o) for o in operands):
                raise TypeError("arithmetic on text")
            return list(map(_OPERATORS[type(op)], *operands))
        case ast.UnaryOp(op, operand):
            return list(map(_OPERATORS[type(op)], *each(operand)))
        case ast.Compare(left, [op], [right]):
            operands = each(left, right)
            refuse_misleading_text(node, operands)
            return list(map(_OPERATORS[type(op)], *operands))
        case ast.Compare(left, ops, others):
            links = zip([left, *others], ops, others, strict=False)
            chain = ast.BoolOp(ast.And(), [ast.Compare(a, [op], [b]) for a, op, b in links])
            return _evaluate(chain, columns, rows)
        case ast.BoolOp(op, [first, *rest]):
            result = list(_evaluate(first, columns, rows))
            for part in rest:
                replace(result, isinstance(op, ast.And), result, part)
            return result
        case ast.IfExp(test, body, orelse):
            result, flags = [None] * rows, _evaluate(test, columns, rows)
            replace(result, True, flags, body)
            replace(result, False, flags, orelse)
            return result
        case ast.List(items) | ast.Tuple(items):
            return list(zip(*each(*items), strict=True)) if items else [()] * rows
        case ast.Call(ast.Name(id=name), arguments):
            operands = each(*arguments)
            refuse_misleading_text(node, operands)
            return list(map(_FUNCTIONS[name], *operands))
    raise AssertionError(f"{ast.dump(node)} passed the allow-list")
