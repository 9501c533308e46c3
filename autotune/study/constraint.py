"""Named rules that say which configurations are valid."""

import ast
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from autotune.errors import StudyError, located, suggestion
from autotune.model import Value
from autotune.study.evaluation import ARITHMETIC_FAULTS, Columns, Evaluation
from autotune.study.expression import Expression


@dataclass(frozen=True)
class Constraint:
    name: str
    parameters: tuple[str, ...]
    test: Callable[[Columns, int], Sequence[Any]]
    """Takes a column for each of `parameters` and their length; gives a truth for each row."""
    tree: ast.expr | None = None
    """What `test` evaluates, if it is an expression. A tight one is solved by reading this."""
    constants: Mapping[str, Value] = field(default_factory=dict, compare=False)
    """The values of the names in `tree` that are not parameters."""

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
        with located(key=key):
            repeated = {used: [value] * rows for used, value in fixed.items()}
            return expression.truths({**columns, **repeated}, rows)

    used = tuple(p for p in parameters if p in expression.names)
    return Constraint(name, used, test, expression.tree, fixed)


def from_function(
    name: str,
    function: Callable[..., object],
    parameters: Sequence[str],
    constants: Mapping[str, Value],
) -> Constraint:
    """The function is called with the parameters and problem values that it names.

    As with an expression, a row in which its arithmetic fails is not valid.
    """
    named = inspect.signature(function).parameters
    known = [*parameters, *constants]
    for argument, declared in named.items():
        if argument not in known and declared.default is declared.empty:
            raise StudyError(
                f"unknown name `{argument}`; {suggestion(argument, known)}", f"constraints.{name}"
            )
    fixed = {argument: constants[argument] for argument in named if argument in constants}
    used = tuple(p for p in parameters if p in named)
    given = [argument for argument in named if argument in known]

    def by_name(*values: Value) -> object:
        return function(**dict(zip(given, values, strict=True)))

    # A call by position is several times quicker, and most functions allow it.
    in_order = inspect.getfullargspec(function).args[: len(given)] == given
    call = function if in_order else by_name

    def test(columns: Columns, rows: int) -> Sequence[Any]:
        operands = [[fixed[one]] * rows if one in fixed else columns[one] for one in given]
        if not operands:
            return [function()] * rows
        evaluation = Evaluation(ARITHMETIC_FAULTS)
        return evaluation.truths(evaluation.apply(call, operands, range(rows)))

    return Constraint(name, used, test)
