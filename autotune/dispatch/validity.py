"""What a problem must satisfy for a configuration to be valid on it."""

import ast
import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from autotune.dispatch.residual import FALSE, TRUE, names_in, reduced, without_inactive
from autotune.errors import located
from autotune.model import Config, Value
from autotune.study.expression import Expression

if TYPE_CHECKING:
    from autotune.study.case import Case

Problem = Mapping[str, Value]


@dataclass(frozen=True)
class Requirement:
    """An expression over problem values alone. One that has no value counts as false."""

    key: str
    """Where the study has it."""
    tree: ast.expr
    wanted: bool = True

    def is_met(self, problem: Problem) -> bool:
        found = reduced(self.tree, problem)
        return (isinstance(found, ast.Constant) and bool(found.value)) is self.wanted


@dataclass(frozen=True)
class Validity:
    """The parts of a study that say which configurations are valid, on one device."""

    constraints: Mapping[str, Expression] = field(default_factory=dict)
    conditions: Mapping[str, Expression] = field(default_factory=dict)
    """The `when` of each conditional parameter."""
    constants: Mapping[str, Value] = field(default_factory=dict)
    """The `device.*` values."""
    functions: tuple[str, ...] = ()
    """The names of constraints on problem values that are functions, which no file can hold."""

    @classmethod
    def of(cls, case: "Case") -> Self:
        functions = tuple(
            name
            for name, rule in case.study.rules.items()
            if inspect.signature(rule).parameters.keys() & case.problem.keys()
        )
        return cls(case.spec.constraints, case.conditions.when, case.device.scope, functions)

    def requirements(self, config: Config, names: Collection[str]) -> tuple[Requirement, ...]:
        """What remains to be tested for this configuration. `names` are the problem's."""
        scope = {**self.constants, **config}
        inactive = self.conditions.keys() - config.keys()

        def left_of(key: str, formula: Expression, if_inactive: ast.expr) -> ast.expr:
            with located(key=key):
                formula.require({*scope, *names, *inactive})
            return reduced(ast.IfExp(*without_inactive(formula.tree, inactive), if_inactive), scope)

        found = []
        # A configuration suits only those problems on which just its own parameters are active.
        for name, when in self.conditions.items():
            key = f"parameters.{name}.when"
            found.append(Requirement(key, left_of(key, when, FALSE), wanted=name in config))
        for name, constraint in self.constraints.items():
            key = f"constraints.{name}"
            found.append(Requirement(key, left_of(key, constraint, TRUE)))
        return tuple(one for one in found if names_in(one.tree) or not one.is_met({}))
