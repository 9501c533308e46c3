"""A small subset of Python's expressions, interpreted from the syntax tree and never `eval`ed.

An expression is evaluated over whole columns of values at once. That keeps Python's exact
arithmetic, and is still quick enough to filter millions of configurations.
"""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from autotune.errors import StudyError, suggestion
from autotune.model import Value
from autotune.study.evaluation import (
    ARITHMETIC_FAULTS,
    BOOLEANS,
    FUNCTIONS,
    OPERATORS,
    Columns,
    Evaluation,
)

MAX_CHARACTERS = 2000
MAX_DEPTH = 100


class UndefinedError(StudyError):
    """The expression has no value here, as in a division by zero."""


_TYPES_HINT = "; a number in quotes is text"
_SLIPS = {
    r"&&|\|\|": "write `and`, `or` and `not`",
    r"(?<![<>=!])=(?![<>=])": "a test for equality is `==`",
    r"\b\d+ ?([kKMGT]i?B?|[mun]?s)\b": "a number takes no unit: give bytes or seconds, as in 200e6",
    r"\b\d+\.\d*[fF]\b": "write a number without C's suffix `f`",
}
RESERVED = frozenset({*FUNCTIONS, *BOOLEANS, "device"})


class Expression:
    """Checked against the allow-list when it is made."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise StudyError(f"an expression has at most {MAX_CHARACTERS:,} characters")
        self.text = text.replace("\N{NO-BREAK SPACE}", " ").strip()
        try:
            self.tree = ast.parse(f"({self.text}\n)", mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            hint = next((f"; {how}" for slip, how in _SLIPS.items() if re.search(slip, text)), "")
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
            from autotune.study.inactive import needed_value  # It builds on this module.

            return needed_value(self, scope)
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
            return self._evaluate(Evaluation(), columns, rows)
        except ARITHMETIC_FAULTS as error:
            raise UndefinedError(f"`{self.text}` has no value: {error}") from None

    def truths(self, columns: Columns, rows: int) -> Sequence[Any]:
        """Like `over`, but gives False for a row in which the expression has no value."""
        evaluation = Evaluation(ARITHMETIC_FAULTS)
        return evaluation.truths(self._evaluate(evaluation, columns, rows))

    def _evaluate(self, evaluation: Evaluation, columns: Columns, rows: int) -> Sequence[Any]:
        try:
            return evaluation.of(self.tree, columns, range(rows))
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
            return set() if name in BOOLEANS else {name}
        case ast.Attribute(value=ast.Name(id="device"), attr=name):
            return {f"device.{name}"}
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            parts = [left, right]
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            parts = [operand]
        case ast.BoolOp(values=values):
            parts = values
        case ast.IfExp(test, body, orelse):
            parts = [test, body, orelse]
        case ast.Compare(left, [ast.In() | ast.NotIn()], [ast.List(items) | ast.Tuple(items)]):
            parts = [left, *items]
        case ast.Compare(left, ops, others) if all(type(op) in OPERATORS for op in ops):
            parts = [left, *others]
        case ast.Call(ast.Name(id=name), arguments, []) if name in FUNCTIONS:
            several = name in ("min", "max")
            if not arguments or several != (len(arguments) > 1):
                raise StudyError(f"`{name}` takes {'two or more values' if several else 'one'}")
            parts = arguments
        case ast.Call(ast.Name(id=name), _, []):
            raise StudyError(f"unknown function `{name}`; {suggestion(name, FUNCTIONS)}")
        case ast.BinOp(op=ast.BitXor()):
            raise StudyError("`^` is not allowed; a power is written `**`")
        case ast.Tuple(elts=[]):
            raise StudyError("the expression is empty")
        case _:
            raise StudyError(
                "an expression holds only names, numbers, text, arithmetic, comparisons, `and`, "
                f"`or`, `not`, `in`, `a if c else b` and {', '.join(FUNCTIONS)}"
            )
    return set().union(*(_names_in(part, depth + 1) for part in parts))
