"""Picks a configuration for any problem on one device, as the exported files do.

This module needs only the standard library, so that a stored rule is quick to consult.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from autotune.dispatch.validity import Problem, Requirement, Validity
from autotune.errors import StudyError, suggestion
from autotune.model import Config, Value
from autotune.study.expression import Expression

KINDS = {kind.__name__: kind for kind in (bool, int, float, str)}
Key = tuple[Value, ...]
Leaf = tuple[int, ...]
"""The numbers of the configurations to try, best first."""


@dataclass(frozen=True)
class Question:
    """A test of one problem value. `%` asks whether it is a multiple of `value`."""

    name: str
    operator: Literal["<=", "<", "==", "%"]
    value: Any

    def holds(self, problem: Problem) -> bool:
        given = problem[self.name]
        if self.operator == "%":
            return bool(given % self.value == 0)
        if self.operator == "==":
            return bool(given == self.value)
        return bool(given <= self.value if self.operator == "<=" else given < self.value)


@dataclass(frozen=True)
class Branch:
    question: Question
    yes: "Tree"
    no: "Tree"


Tree = Branch | Leaf


def leaf_for(tree: Tree, problem: Problem) -> Leaf:
    while isinstance(tree, Branch):
        tree = tree.yes if tree.question.holds(problem) else tree.no
    return tree


@dataclass(frozen=True)
class Rule:
    device: str
    configs: tuple[Config, ...]
    validity: Validity
    kinds: Mapping[str, type]
    """The type of each problem value."""
    defaults: Problem
    """The values that all tuned problems share, which a caller may leave out."""
    tree: Tree
    exceptions: Mapping[Key, Leaf]
    """The problems on which the tree's answer is known not to work, by their `varying` values."""

    @cached_property
    def varying(self) -> list[str]:
        return [name for name in self.kinds if name not in self.defaults]

    @cached_property
    def requirements(self) -> list[tuple[Requirement, ...]]:
        """For each configuration, what a problem must satisfy."""
        return [self.validity.requirements(config, self.kinds) for config in self.configs]

    def choose(self, problem: Problem) -> Config | None:
        """The configuration for a problem, or None if none fits."""
        return next(iter(self.ranked(problem)), None)

    def ranked(self, problem: Problem) -> list[Config]:
        """The kept configurations that fit a problem, best first."""
        return [self.configs[number] for number in self.numbers(problem)]

    def numbers(self, problem: Problem) -> Leaf:
        """Like `ranked`, but gives places in `configs`."""
        problem = self._completed(problem)
        key = tuple(problem[name] for name in self.varying)
        leaf = self.exceptions.get(key, leaf_for(self.tree, problem))
        return tuple(n for n in leaf if all(one.is_met(problem) for one in self.requirements[n]))

    def reachable(self, leaf: Leaf) -> Leaf:
        """Nothing falls back to a configuration that needs all that an earlier one needs."""
        kept: list[int] = []
        for number in leaf:
            if not any(self._needs[earlier] <= self._needs[number] for earlier in kept):
                kept.append(number)
        return tuple(kept)

    @cached_property
    def _needs(self) -> list[set[tuple[str, bool]]]:
        return [{(ast.dump(one.tree), one.wanted) for one in own} for own in self.requirements]

    def to_json(self) -> dict[str, Any]:
        validity = self.validity
        return {
            "device": self.device,
            "configs": [dict(config) for config in self.configs],
            "constraints": {name: one.text for name, one in validity.constraints.items()},
            "conditions": {name: one.text for name, one in validity.conditions.items()},
            "constants": dict(validity.constants),
            "functions": list(validity.functions),
            # These are pairs, because their order counts and a JSON object may get sorted.
            "kinds": [[name, kind.__name__] for name, kind in self.kinds.items()],
            "defaults": dict(self.defaults),
            "tree": _tree_to_json(self.tree),
            "exceptions": [[list(key), list(leaf)] for key, leaf in self.exceptions.items()],
        }

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> "Rule":
        constraints, conditions = (
            {name: Expression(text) for name, text in data[key].items()}
            for key in ("constraints", "conditions")
        )
        return Rule(
            data["device"],
            tuple(map(Config, data["configs"])),
            Validity(constraints, conditions, data["constants"], tuple(data["functions"])),
            {name: KINDS[kind] for name, kind in data["kinds"]},
            data["defaults"],
            _tree_from_json(data["tree"]),
            {tuple(key): tuple(leaf) for key, leaf in data["exceptions"]},
        )

    def _completed(self, given: Problem) -> Problem:
        problem = {**self.defaults, **given}
        for name, value in problem.items():
            if name not in self.kinds:
                raise StudyError(f"unknown problem value `{name}`; {suggestion(name, self.kinds)}")
            if isinstance(value, str) != (self.kinds[name] is str):
                wanted = "text" if self.kinds[name] is str else "a number"
                raise StudyError(f"`{name}` is {wanted} in the tuned problems, not {value!r}")
        if missing := [name for name in self.kinds if name not in problem]:
            raise StudyError(f"give a value for {', '.join(missing)} too")
        return problem


def _tree_to_json(tree: Tree) -> Any:
    if not isinstance(tree, Branch):
        return list(tree)
    asked = [tree.question.name, tree.question.operator, tree.question.value]
    return {"if": asked, "yes": _tree_to_json(tree.yes), "no": _tree_to_json(tree.no)}


def _tree_from_json(data: Any) -> Tree:
    if isinstance(data, list):
        return tuple(data)
    return Branch(Question(*data["if"]), _tree_from_json(data["yes"]), _tree_from_json(data["no"]))
