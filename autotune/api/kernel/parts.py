"""Makes the numbers in a struct, a vector or a complex number into values of the problem.

A call with other numbers is then another problem of the same study, and a check can change them.
"""

import ast
from dataclasses import dataclass
from typing import Any

from autotune.api.by_value import argument_text
from autotune.model import Value


@dataclass(frozen=True)
class Parts:
    entry: str
    """The entry of a launch's `args`, with a name in place of each number."""
    values: dict[str, Value]


def parts_of(name: str, value: object) -> Parts:
    naming = _Naming(name)
    tree = naming.visit(ast.parse(argument_text(value), mode="eval"))
    return Parts(ast.unparse(tree), naming.values)


class _Naming(ast.NodeTransformer):
    def __init__(self, name: str) -> None:
        self._prefix = f"{name}_part_"
        self.values: dict[str, Value] = {}

    def visit(self, node: Any) -> Any:
        match node:
            case ast.keyword() | ast.Call(ast.Name("padding")):  # These describe the layout.
                return node
            case ast.Constant() | ast.UnaryOp():
                name = f"{self._prefix}{len(self.values)}"
                self.values[name] = ast.literal_eval(node)
                return ast.Name(name)
        return self.generic_visit(node)
