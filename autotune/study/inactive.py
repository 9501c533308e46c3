"""What an expression gives when a name in it has no value, because that parameter is inactive.

It has a value if `and`, `or` or `a if c else b` decide it without that name. Otherwise it has
none, and whoever asked leaves out the flag, the variable or the constraint.
"""

import ast
import copy
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeVar

from autotune.errors import StudyError
from autotune.model import Value
from autotune.study.expression import Expression

T = TypeVar("T")
Scope = Mapping[str, Value]


class InactiveError(StudyError):
    """An expression needs a name that has no value."""


def value_if_any(expression: Expression, scope: Scope) -> Value | None:
    if expression.names <= scope.keys():
        return expression(scope)
    outline, parts = _split(expression)
    match expression.tree:
        case ast.IfExp():
            test = value_if_any(parts[0], scope)
            return None if test is None else value_if_any(parts[1 if test else 2], scope)
        case ast.BoolOp(op):
            values = []
            for part in parts:
                values.append(value := value_if_any(part, scope))
                if value is not None and bool(value) is isinstance(op, ast.Or):
                    return value
            return None if None in values else values[-1]
    found = {_placeholder(number): value_if_any(part, scope) for number, part in enumerate(parts)}
    wider = {**scope, **{name: value for name, value in found.items() if value is not None}}
    return outline(wider) if outline.names <= wider.keys() else None


def needed_value(expression: Expression, scope: Scope) -> Value:
    """Raises `InactiveError`, worded for a misspelled name, since nothing else gets that far."""
    value = value_if_any(expression, scope)
    try:
        if value is None:
            expression.require(scope)
    except StudyError as error:
        raise InactiveError(error.message) from None
    assert value is not None
    return value


def unless_inactive(fill: Callable[[Scope], T], scope: Scope) -> T | None:
    """What an expression or a template gives, or None if it needs an inactive parameter."""
    try:
        return fill(scope)
    except InactiveError:
        return None


def fill_active(entries: Mapping[str, Callable[[Scope], T]], scope: Scope) -> dict[str, T]:
    """Fills in a table of variables or macros, without those that need an inactive parameter."""
    filled = ((name, unless_inactive(entry, scope)) for name, entry in entries.items())
    return {name: value for name, value in filled if value is not None}


def always_read(expression: Expression) -> frozenset[str]:
    """The names without which the expression never has a value."""
    return _split(expression)[0].names & expression.names


def _placeholder(number: int) -> str:
    """A study's own names are ASCII, so this one is never taken."""
    return f"\N{GREEK SMALL LETTER PI}{number}"


@lru_cache(maxsize=1024)
def _split(expression: Expression) -> tuple[Expression, list[Expression]]:
    """Returns the expression with placeholders for the parts that may be skipped, and the parts."""
    parts: list[ast.expr] = []

    class Extractor(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if not isinstance(node, ast.BoolOp | ast.IfExp):
                return self.generic_visit(node)
            parts.append(node)
            return ast.Name(_placeholder(len(parts) - 1))

    outline = Extractor().visit(copy.deepcopy(expression.tree))
    match expression.tree:
        case ast.BoolOp(values=values):
            parts = list(values)
        case ast.IfExp(test, body, orelse):
            parts = [test, body, orelse]
    return Expression(ast.unparse(outline)), [Expression(ast.unparse(part)) for part in parts]
