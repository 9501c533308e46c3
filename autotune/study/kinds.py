"""Finds the places where a study compares text with a number, before anything runs."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from autotune.errors import located
from autotune.model import Value
from autotune.study.expression import Expression
from autotune.study.schema import Spec
from autotune.study.template import Flag, Template
from autotune.study.text_numbers import refuse_quoted, unquoted

Domains = Mapping[str, Sequence[Value]]
"""The values that each name can have."""


def check_comparisons(spec: Spec, domains: Domains) -> list[str]:
    """Refuses "1" against 1. Returns warnings for other text that can never equal its number."""
    warnings = []
    for key, expression in expressions(spec):
        for left, right in _equalities(expression):
            ours, theirs = _values(left, domains), _values(right, domains)
            with located(key=key):
                refuse_quoted(expression.text, ours, theirs)
            if _is_futile(ours, theirs) or _is_futile(theirs, ours):
                warnings.append(
                    f"`{expression.text}` in {key} compares text with a number, and the two are "
                    "never equal. Correct the comparison or the values."
                )
    return list(dict.fromkeys(warnings))


def names_used_as_text(spec: Spec) -> set[str]:
    """The names that the baseline gives text, or that an expression compares with text."""
    names = {name for name, value in (spec.baseline or {}).items() if _is_quoted([value])}
    for _, expression in expressions(spec):
        for sides in _equalities(expression):
            for side, other in (sides, sides[::-1]):
                if isinstance(side, ast.Name) and _is_quoted(_values(other, {})):
                    names.add(side.id)
    return names


def expressions(spec: Spec) -> Iterator[tuple[str, Expression]]:
    """Every expression of the study, with its key."""
    yield from ((f"parameters.{name}.when", when) for name, when in spec.conditions.items())
    tables = {"constraints": spec.constraints, "metrics": spec.metrics, "limits": spec.limits}
    for table, formulas in tables.items():
        yield from ((f"{table}.{name}", formula) for name, formula in formulas.items())
    yield from (("search.objective", formula) for formula in spec.search.formulas)
    for key, content, _ in spec.target_table.usages():
        for part in (*content.words, content.when) if isinstance(content, Flag) else [content]:
            for piece in part.pieces if isinstance(part, Template) else [part]:
                if isinstance(piece, Expression):
                    yield f"{spec.target_table.key}.{key}", piece


def _is_quoted(values: Sequence[object]) -> bool:
    return any(isinstance(value, str) and unquoted(value) is not value for value in values)


def _is_futile(ours: Sequence[Value], theirs: Sequence[Value]) -> bool:
    """Whether one side is always text and the other never is."""
    all_text = bool(ours) and all(isinstance(value, str) for value in ours)
    return all_text and bool(theirs) and not any(isinstance(value, str) for value in theirs)


def _equalities(expression: Expression) -> Iterator[tuple[ast.expr, ast.expr]]:
    for node in ast.walk(expression.tree):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            for left, op, right in zip(sides, node.ops, sides[1:], strict=False):
                if isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn):
                    yield left, right


def _values(node: ast.expr, domains: Domains) -> Sequence[Value]:
    """What one side of a comparison can be. It is empty if that takes arithmetic to find out."""
    match node:
        case ast.Constant(value=bool() | int() | float() | str() as value):
            return [value]
        case ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float() as number)):
            return [-number]
        case ast.Name(id="true" | "false" as name):
            return [name == "true"]
        case ast.Name(id=name):
            return domains.get(name, ())
        case ast.Attribute(attr=name):
            return domains.get(f"device.{name}", ())
        case ast.List(parts) | ast.Tuple(parts):
            return [value for part in parts for value in _values(part, domains)]
    return ()
