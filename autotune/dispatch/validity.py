"""What a problem must satisfy for a configuration to be valid on it."""

import ast
import inspect
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from autotune.dispatch.residual import FALSE, TRUE, names_in, reduced, without_inactive
from autotune.dispatch.table import Problem
from autotune.model import Config, Value
from autotune.study.expression import Expression

if TYPE_CHECKING:
    from autotune.study.case import Case


@dataclass(frozen=True)
class Requirement:
    """An expression over problem values alone. One that has no value counts as false."""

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

    @property
    def names(self) -> set[str]:
        formulas = [*self.constraints.values(), *self.conditions.values()]
        return {name for formula in formulas for name in formula.names}

    def requirements(self, config: Config, names: Collection[str]) -> tuple[Requirement, ...]:
        """What remains to be tested for this configuration. `names` are the problem's."""
        scope = {**self.constants, **config}
        found = (
            Requirement(reduced(tree, scope), wanted) for tree, wanted in self._trees(config, names)
        )
        return tuple(one for one in found if names_in(one.tree) or not one.is_met({}))

    def _trees(self, config: Config, names: Collection[str]) -> Iterator[tuple[ast.expr, bool]]:
        inactive = self.conditions.keys() - config.keys()
        defined = {*self.constants, *config, *names, *inactive}
        # A configuration suits only those problems on which just its own parameters are active.
        for name, when in self.conditions.items():
            when.require(defined)
            yield ast.IfExp(*without_inactive(when.tree, inactive), FALSE), name in config
        for constraint in self.constraints.values():
            constraint.require(defined)
            yield ast.IfExp(*without_inactive(constraint.tree, inactive), TRUE), True
