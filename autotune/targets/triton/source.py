"""The source of a kernel and of all that it calls.

Triton's own digest changes when a kernel moves to another line, and its interpreter has none.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, ModuleType
from typing import Any

import triton.language as tl
from triton.runtime import KernelInterface
from triton.runtime.jit import JITCallable

from autotune.model import Value

_CAST = re.compile(r"\.(?:to|cast)\([^()]*?\b(b?float16|float8\w*)\b")


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    """It has no comments, so that editing one outdates nothing."""

    @property
    def casts(self) -> set[str]:
        """The narrow types that it converts values to."""
        return set(_CAST.findall(self.text))

    @property
    def uses_matrix_units(self) -> bool:
        return re.search(r"\bdot(_scaled)?\(", self.text) is not None

    @property
    def makes_pointers(self) -> bool:
        return "pointer_type" in self.text


def jit_function(kernel: Any) -> Any:
    """What `@triton.jit` made, under any heuristics that wrap it."""
    while not inspect.isfunction(kernel.fn):
        kernel = kernel.fn
    return kernel


def read_source(kernel: Any) -> Source:
    """`kernel` is what the autotuner wraps: a compiled function, perhaps under heuristics."""
    texts: dict[object, str] = {}
    while not inspect.isfunction(kernel.fn):
        for name, heuristic in getattr(kernel, "values", {}).items():
            texts[name] = f"{name} = {behaviour(heuristic)}"
        kernel = kernel.fn
    _collect(kernel, texts)
    return Source(kernel.fn.__name__, "\n".join(texts.values()))


def behaviour(function: Callable[..., object] | None) -> str:
    """Text that changes when a Python function is edited, but not when it is moved."""
    code = getattr(function, "__code__", None)
    return _of_code(code) if code else str(plain(function))


def plain(value: object) -> Value:
    """A value as the database holds it. An object's address would differ in each process."""
    if isinstance(value, tl.constexpr):
        value = value.value
    if type(value) in (bool, int, str) or (type(value) is float and value - value == 0):
        return value  # type: ignore[return-value]
    return re.sub(r" at 0x[0-9a-f]+", "", str(value))


def _of_code(code: CodeType) -> str:
    constants = [_of_code(one) if isinstance(one, CodeType) else one for one in code.co_consts]
    ordered = [sorted(map(repr, one)) if isinstance(one, frozenset) else one for one in constants]
    return repr((code.co_code.hex(), ordered, code.co_names))


def _collect(kernel: Any, texts: dict[object, str]) -> None:
    if (function := kernel.fn) in texts:
        return
    # The file may have been edited since the import. Triton compiles the text that it read then.
    text = getattr(kernel, "src", None) or textwrap.dedent(inspect.getsource(function))
    tree = ast.parse(text).body[0]
    assert isinstance(tree, ast.FunctionDef)
    tree.decorator_list = []
    texts[function] = ast.unparse(tree)
    for name, value in _used_by(tree, {**function.__globals__, **_closure(function)}):
        if isinstance(value, KernelInterface | JITCallable):
            if not value.fn.__module__.startswith("triton."):
                _collect(value, texts)
        elif isinstance(value, tl.constexpr | tl.dtype | bool | int | float | str):
            texts[function, name] = f"{name} = {plain(value)!r}"


def _closure(function: Callable[..., object]) -> dict[str, object]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def _used_by(tree: ast.FunctionDef, scope: Mapping[str, object]) -> Iterator[tuple[str, Any]]:
    """The values of the outer names in a function, such as `helper` and `module.helper`."""
    nodes = list(ast.walk(tree))
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}

    def resolve(node: ast.AST) -> object:
        if isinstance(node, ast.Name) and node.id not in own:
            return scope.get(node.id)
        if isinstance(node, ast.Attribute) and isinstance(owner := resolve(node.value), ModuleType):
            return getattr(owner, node.attr, None)
        return None

    return ((ast.unparse(node), value) for node in nodes if (value := resolve(node)) is not None)
