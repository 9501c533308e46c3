"""The statements of a dispatcher, which are the same in both languages."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import ClassVar

from autotune.dispatch.residual import name_of, operands_of
from autotune.dispatch.rule import Branch, Leaf, Question, Rule, Tree
from autotune.dispatch.validity import Requirement
from autotune.errors import StudyError

Block = tuple[str, ...]


def indented(lines: Sequence[str]) -> Block:
    return tuple(f"    {line}" for line in lines)


class Writer(ABC):
    """A subclass spells the pieces in its language."""

    AND: ClassVar[str]
    TEXT_OPERATORS: ClassVar[tuple[type, ...]] = ()
    """The arithmetic on text that the language can do as the study does."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        devices = [rule.device for rule in rules]
        if not any(rule.configs for rule in rules):
            raise StudyError("no configuration has passed, so there is nothing to choose from")
        for device in (device for device in devices if devices.count(device) > 1):
            raise StudyError(f"two devices are named `{device}`; export one of them at a time")
        for name in (name for rule in rules for name in rule.validity.functions):
            raise StudyError(
                "a dispatcher cannot hold a function; write it as an expression",
                f"constraints.{name}",
            )
        self.rules = rules
        self.configs = list(dict.fromkeys(config for rule in rules for config in rule.configs))
        self._checks: dict[str, str] = {}
        """The variable that holds each distinct requirement of one device, by its code."""

    @abstractmethod
    def question(self, question: Question) -> str: ...

    @abstractmethod
    def requirement(self, requirement: Requirement) -> str: ...

    @abstractmethod
    def assign(self, variable: str, code: str) -> str: ...

    @abstractmethod
    def give(self, guarded: Sequence[tuple[str, int]], otherwise: int | None) -> str:
        """Returns the first of `configs` whose test holds. None stands for "none fits"."""

    @abstractmethod
    def when(self, test: str, body: Block) -> Block: ...

    def body(self, rule: Rule) -> Block:
        self._checks.clear()
        lines: list[str] = []
        for key, leaf in rule.exceptions.items():
            pairs = zip(rule.varying, key, strict=True)
            tests = [self.question(Question(name, "==", value)) for name, value in pairs]
            lines += self.when(self.AND.join(tests), self._leaf(rule, leaf))
        lines += self._tree(rule, rule.tree)
        return (*(self.assign(variable, code) for code, variable in self._checks.items()), *lines)

    def _tree(self, rule: Rule, tree: Tree) -> Block:
        if not isinstance(tree, Branch):
            return self._leaf(rule, tree)
        arms = [(question, self._tree(rule, part)) for question, part in _arms(tree, None)]
        lines: list[str] = []
        for (question, body), (following, next_body) in pairwise(arms):
            assert question
            # A threshold is needless if the next arm takes its sizes and does the same.
            if body != next_body or (following and not _is_same_size(question, following)):
                lines += self.when(self.question(question), body)
        return (*lines, *arms[-1][1])

    def _leaf(self, rule: Rule, leaf: Leaf) -> Block:
        guarded: list[tuple[str, int]] = []
        for own in rule.reachable(leaf):
            number = self.configs.index(rule.configs[own])
            if not rule.requirements[own]:
                return (self.give(guarded, number),)
            variables = [self._check(rule, requirement) for requirement in rule.requirements[own]]
            guarded.append((self.AND.join(variables), number))
        return (self.give(guarded, None),)

    def _check(self, rule: Rule, requirement: Requirement) -> str:
        _refuse_text_arithmetic(requirement, rule.kinds, self.TEXT_OPERATORS)
        return self._checks.setdefault(self.requirement(requirement), f"ok{len(self._checks)}")


def _is_same_size(one: Question, other: Question) -> bool:
    return one.name == other.name and {one.operator, other.operator} <= {"<=", "<"}


def _arms(tree: Tree, last: Question | None) -> Iterator[tuple[Question | None, Tree]]:
    """The tree as a list of `if`s, in which the thresholds of one size ascend."""
    if isinstance(tree, Branch) and (last is None or _is_same_size(tree.question, last)):
        yield from _arms(tree.yes, tree.question)
        yield from _arms(tree.no, last)
    else:
        yield last, tree


def _refuse_text_arithmetic(
    requirement: Requirement, kinds: Mapping[str, type], allowed: tuple[type, ...]
) -> None:
    for node in ast.walk(requirement.tree):
        if not isinstance(node, ast.BinOp) or isinstance(node.op, allowed):
            continue
        if any(_may_be_text(operand, kinds) for operand in operands_of(node)):
            raise StudyError(
                f"this dispatcher cannot do arithmetic on text, as in `{ast.unparse(node)}`; "
                "compare the text with `==` or `in`",
                requirement.key,
            )


def _may_be_text(node: ast.expr, kinds: Mapping[str, type]) -> bool:
    match node:
        case ast.Constant(value=value):
            return isinstance(value, str)
        case ast.IfExp(_, body, orelse):
            return _may_be_text(body, kinds) or _may_be_text(orelse, kinds)
        case ast.BoolOp(values=parts) | ast.Call(args=parts):
            return any(_may_be_text(part, kinds) for part in parts)
        case ast.BinOp(left, ast.Add(), right):
            return _may_be_text(left, kinds) and _may_be_text(right, kinds)
    return kinds.get(name_of(node) or "") is str
