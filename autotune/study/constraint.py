"""Named rules that say which configurations are valid."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from autotune.errors import StudyError, located, suggestion
from autotune.model import Value
from autotune.study.expression import Columns, Expression, UndefinedError


@dataclass(frozen=True)
class Constraint:
    name: str
    parameters: tuple[str, ...]
    test: Callable[[Columns, int], Sequence[Any]]
    """Takes a column for each of `parameters` and their length; gives a truth for each row."""

    def holds(self, config: Mapping[str, Value]) -> bool:
        return bool(self.test({name: [config[name]] for name in self.parameters}, 1)[0])


def from_expression(
    name: str, expression: Expression, parameters: Sequence[str], constants: Mapping[str, Value]
) -> Constraint:
    """A row in which the expression has no value, as with a zero divisor, is not valid."""
    key = f"constraints.{name}"
    with located(key=key):
        expression.require([*parameters, *constants])
    fixed = {used: constants[used] for used in expression.names if used in constants}

    def test(columns: Columns, rows: int) -> Sequence[Any]:
        try:
            with located(key=key):
                repeated = {used: [value] * rows for used, value in fixed.items()}
                return expression.over({**columns, **repeated}, rows)
        except UndefinedError:
            if rows == 1:
                return [False]
        half = rows // 2
        return [
            *test({used: column[:half] for used, column in columns.items()}, half),
            *test({used: column[half:] for used, column in columns.items()}, rows - half),
        ]

    return Constraint(name, tuple(p for p in parameters if p in expression.names), test)


def from_function(
    name: str,
    function: Callable[..., object],
    parameters: Sequence[str],
    constants: Mapping[str, Value],
) -> Constraint:
    """The function is called with the parameters and problem values that it names."""
    named = inspect.signature(function).parameters
    known = [*parameters, *constants]
    for argument, declared in named.items():
        if argument not in known and declared.default is declared.empty:
            raise StudyError(
                f"unknown name `{argument}`; {suggestion(argument, known)}", f"constraints.{name}"
            )
    fixed = {argument: constants[argument] for argument in named if argument in constants}

    def test(columns: Columns, rows: int) -> Sequence[Any]:
        return [
            function(**fixed, **{used: column[row] for used, column in columns.items()})
            for row in range(rows)
        ]

    return Constraint(name, tuple(p for p in parameters if p in named), test)
