"""A T1 parameter's `Values`: lists, ranges and comprehensions, read without running them."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from autotune.errors import StudyError
from autotune.model import Value
from autotune.study.expression import Expression

MAX_CHARACTERS = 100_000
# Fewer than a study may have, because the imported study file spells out each value.
MAX_VALUES = 100_000
Scope = Mapping[str, Value]


def read_values(text: str) -> list[Value]:
    if len(text) > MAX_CHARACTERS:
        raise StudyError(f"a list of values has at most {MAX_CHARACTERS:,} characters")
    try:
        return list(_Reader().items(ast.parse(text.strip(), mode="eval").body, {}))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise StudyError(f"`{text:.80}` is not a list of values") from None


class _Reader:
    def __init__(self) -> None:
        self._left = MAX_VALUES
        """Counts values that a condition drops too, or nested loops could run for ever."""
        self._expressions: dict[ast.expr, Expression] = {}

    def items(self, node: ast.expr, scope: Scope) -> Iterator[Value]:
        match node:
            case ast.List(items) | ast.Tuple(items):
                self._spend(len(items))
                yield from (self._expression(item)(scope) for item in items)
            case ast.BinOp(left, ast.Add(), right):
                yield from self.items(left, scope)
                yield from self.items(right, scope)
            case ast.Call(ast.Name("list" | "tuple"), [inner], []):
                yield from self.items(inner, scope)
            case ast.Call(ast.Name("range"), bounds, []) if 1 <= len(bounds) <= 3:
                numbers = range(*(self._expression(bound).integer(scope) for bound in bounds))
                self._spend(len(numbers[: MAX_VALUES + 1]))
                yield from numbers
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                yield from map(self._expression(item), self._scopes(loops, scope))
            case _:
                raise StudyError(
                    f"cannot read `{ast.unparse(node):.80}`; values are lists, `range(…)` and "
                    "comprehensions over them, joined by `+`"
                )

    def _scopes(self, loops: Sequence[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        if not loops:
            yield scope
            return
        loop, *inner = loops
        if not isinstance(loop.target, ast.Name):
            raise StudyError("a comprehension takes one name after `for`")
        for value in self.items(loop.iter, scope):
            bound = {**scope, loop.target.id: value}
            if all(self._expression(condition)(bound) for condition in loop.ifs):
                yield from self._scopes(inner, bound)

    def _expression(self, node: ast.expr) -> Expression:
        if node not in self._expressions:
            self._expressions[node] = Expression(ast.unparse(node))
        return self._expressions[node]

    def _spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise StudyError(f"a parameter has at most {MAX_VALUES:,} values")
