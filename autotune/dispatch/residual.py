"""What is left of an expression once some of its names have values, and others are inactive."""

import ast
from collections.abc import Collection, Mapping
from functools import reduce
from typing import Any

from autotune.model import Value
from autotune.study.evaluation import ARITHMETIC_FAULTS, BOOLEANS, FUNCTIONS, OPERATORS, links

TRUE, FALSE = ast.Constant(True), ast.Constant(False)
NO_VALUE = ast.BinOp(ast.Constant(1), ast.FloorDiv(), ast.Constant(0))
"""Stands for any part that has no value, whatever the problem is."""
FAULTS = (*ARITHMETIC_FAULTS, TypeError)


def name_of(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name) if name not in FUNCTIONS:
            return name
        case ast.Attribute(attr=name):
            return f"device.{name}"
    return None


def names_in(node: ast.AST) -> set[str]:
    if name := name_of(node):
        return {name} - BOOLEANS.keys()
    return set().union(*map(names_in, ast.iter_child_nodes(node)))


def reduced(node: ast.expr, scope: Mapping[str, Value]) -> ast.expr:
    """Works out all that `scope` decides. With every name given, that is a constant or NO_VALUE.

    The result has no chained comparison, and `and` and `or` have two operands each.
    """
    if name := name_of(node):
        value = BOOLEANS.get(name, scope.get(name))
        return node if value is None else ast.Constant(value)
    match node:
        case ast.BoolOp(op, [first, *rest]):
            left = reduced(first, scope)
            others = rest[0] if len(rest) == 1 else ast.BoolOp(op, rest)
            if isinstance(left, ast.Constant):
                return (
                    left if bool(left.value) is isinstance(op, ast.Or) else reduced(others, scope)
                )
            return left if left is NO_VALUE else ast.BoolOp(op, [left, reduced(others, scope)])
        case ast.IfExp(test, body, orelse):
            test = reduced(test, scope)
            if isinstance(test, ast.Constant):
                return reduced(body if test.value else orelse, scope)
            branches = reduced(body, scope), reduced(orelse, scope)
            return test if test is NO_VALUE else ast.IfExp(test, *branches)
        case ast.Compare(ops=[_, _, *_]):
            return reduced(ast.BoolOp(ast.And(), links(node)), scope)
        case ast.Constant():
            return node
    operands = [reduced(operand, scope) for operand in operands_of(node)]
    if NO_VALUE in operands:
        return NO_VALUE
    values = [operand.value for operand in operands if isinstance(operand, ast.Constant)]
    if len(values) < len(operands):
        return with_operands(node, operands)
    try:
        return ast.Constant(_apply(node, values))
    except FAULTS:
        return NO_VALUE


def operands_of(node: ast.expr) -> list[ast.expr]:
    """The operands of an operator or a function. The items after `in` count one by one."""
    match node:
        case ast.BinOp(left, _, right):
            return [left, right]
        case ast.UnaryOp(_, operand):
            return [operand]
        case ast.Compare(left, _, [ast.List(others) | ast.Tuple(others)] | others):
            return [left, *others]
        case ast.Call(_, arguments):
            return arguments
    return []


def with_operands(node: ast.expr, operands: list[ast.expr]) -> ast.expr:
    match node:
        case ast.BinOp(op=op):
            return ast.BinOp(operands[0], op, operands[1])
        case ast.UnaryOp(op=unary):
            return ast.UnaryOp(unary, operands[0])
        case ast.Compare(ops=[ast.In() | ast.NotIn()] as ops):
            return ast.Compare(operands[0], ops, [ast.Tuple(operands[1:])])
        case ast.Compare(ops=ops):
            return ast.Compare(operands[0], ops, operands[1:])
        case ast.Call(func=function):
            return ast.Call(function, operands, [])
    return node


def _apply(node: ast.expr, values: list[Any]) -> Any:
    match node:
        case ast.BinOp(op=ast.Mult() | ast.Mod()) if str in map(type, values):
            raise TypeError("arithmetic on text")
        case ast.Compare(ops=[ast.In() | ast.NotIn() as op]):
            return OPERATORS[type(op)](values[0], values[1:])
        case ast.BinOp(op=operator) | ast.UnaryOp(op=operator) | ast.Compare(ops=[operator]):
            return OPERATORS[type(operator)](*values)
        case ast.Call(ast.Name(id=name)):
            return FUNCTIONS[name](*values)
    raise AssertionError(f"{ast.dump(node)} passed the allow-list")


def without_inactive(node: ast.expr, inactive: Collection[str]) -> tuple[ast.expr, ast.expr]:
    """Two expressions that need no inactive name: whether `node` has a value, and that value.

    This says in plain expressions what `study.inactive.value_if_any` works out as it goes.
    """
    if names_in(node).isdisjoint(inactive):
        return TRUE, node
    known: ast.expr
    value: ast.expr
    match node:
        case ast.IfExp(test, body, orelse):
            (has_test, test), (has_body, body), (has_else, orelse) = (
                without_inactive(part, inactive) for part in (test, body, orelse)
            )
            known = _both(has_test, ast.IfExp(test, has_body, has_else))
            value = ast.IfExp(test, body, orelse)
        case ast.BoolOp(op, [first, *others]):
            has_first, first = without_inactive(first, inactive)
            rest = others[0] if len(others) == 1 else ast.BoolOp(op, others)
            has_rest, rest = without_inactive(rest, inactive)
            decides = [one if isinstance(op, ast.Or) else _not(one) for one in (first, rest)]
            known = ast.IfExp(has_first, _either(decides[0], has_rest), _both(has_rest, decides[1]))
            value = ast.IfExp(has_first, ast.BoolOp(op, [first, rest]), rest)
        case _:
            needs: list[ast.expr] = []
            value = _outline(node, inactive, needs)
            # `&` evaluates both sides, so a fault in any part shows, as it does in the study.
            known = reduce(lambda left, right: ast.BinOp(left, ast.BitAnd(), right), needs)
    return reduced(known, {}), reduced(value, {})


def _outline(node: ast.expr, inactive: Collection[str], needs: list[ast.expr]) -> ast.expr:
    """Replaces the parts that may lack a value, and notes in `needs` whether each has one."""
    if isinstance(node, ast.BoolOp | ast.IfExp):
        known, value = without_inactive(node, inactive)
        needs.append(ast.IfExp(known, ast.IfExp(value, TRUE, TRUE), FALSE))
        return value
    if name_of(node) in inactive:
        needs.append(FALSE)
        return NO_VALUE
    return with_operands(node, [_outline(one, inactive, needs) for one in operands_of(node)])


def _not(node: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), node)


def _both(left: ast.expr, right: ast.expr) -> ast.expr:
    return ast.BoolOp(ast.And(), [left, right])


def _either(left: ast.expr, right: ast.expr) -> ast.expr:
    return ast.BoolOp(ast.Or(), [left, right])
