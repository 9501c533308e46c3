"""Vectors, complex numbers, arrays and structs, as an entry of `args` writes them."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from autotune.errors import StudyError, suggestion
from autotune.formats.c_types import C_TYPES, DTYPES
from autotune.study.expression import RESERVED, Expression

_PARTS = {c: dtype for dtype, c in C_TYPES.items() if not dtype.startswith("complex")}
VECTORS = {
    f"{name}{width}": (dtype, width)
    for name, dtype in (_PARTS | {"longlong": "int64", "ulonglong": "uint64"}).items()
    for width in (2, 3, 4, 8, 16)
    if f"{name}{width}" not in C_TYPES
} | {"complex64": ("float32", 2), "complex128": ("float64", 2)}
"""The dtype of the parts and their number."""
VECTORS |= {f"{dtype}x{n}": (dtype, n) for dtype in _PARTS.values() for n in (2, 3, 4, 8, 16)}
VECTORS |= {"bfloat16x2": ("bfloat16", 2)}
SCALARS = DTYPES | {"bfloat16": "bfloat16"}
SCALAR_OR_VECTOR = {
    f"{c}{width}": (_PARTS[c], width)
    for c in _PARTS
    for width in (8, 16)
    if f"{c}{width}" in DTYPES
}
"""The names that are a scalar to numpy and a vector to OpenCL, with the vector's meaning."""
NULL = "NULL"
TYPE_NAMES = (*SCALARS, *VECTORS, "struct", "union")
MAX_PARTS = 32 * 1024
"""No device takes more bytes than this by value."""

GroupKind = Literal["vector", "array", "struct", "union"]


@dataclass(frozen=True)
class Number:
    value: Expression
    dtype: str | None = None
    """Without one, it takes the type that the kernel declares in its place."""
    is_bits: bool = False
    """Whether the value is an integer that spells the bits, as the payload of a NaN needs."""


@dataclass(frozen=True)
class Address:
    """A member that points into a buffer. Without a buffer, it is a null pointer."""

    buffer: str | None
    elements: Expression


@dataclass(frozen=True)
class Padding:
    size: int


@dataclass(frozen=True)
class Group:
    kind: GroupKind
    members: tuple["Form", ...]
    repeats: Expression | None = None
    pack: int | None = None
    """No member is aligned to more bytes than this."""
    align: int | None = None
    """The whole is aligned to at least this many bytes."""


Form = Number | Address | Padding | Group


def expressions_in(form: Form) -> Iterator[Expression]:
    if isinstance(form, Number):
        yield form.value
    elif isinstance(form, Address):
        yield form.elements
    elif isinstance(form, Group):
        if form.repeats:
            yield form.repeats
        for member in form.members:
            yield from expressions_in(member)


def buffers_in(form: Form) -> Iterator[str]:
    if isinstance(form, Address) and form.buffer:
        yield form.buffer
    elif isinstance(form, Group):
        for member in form.members:
            yield from buffers_in(member)


def with_addresses(form: Form, names: Collection[str]) -> Form:
    """Makes a pointer of each member that is just one of the names, which are buffers or NULL."""
    if isinstance(form, Group):
        return replace(form, members=tuple(with_addresses(one, names) for one in form.members))
    if isinstance(form, Number) and not form.dtype and (name := form.value.text) in names:
        return Address(None if name == NULL else name, Expression("0"))
    return form


def parse_offset(call: ast.Call) -> Address:
    match call:
        case ast.Call(_, [ast.Name(buffer), elements], []):
            return Address(buffer, _expression(elements))
    raise StudyError(
        f"`{ast.unparse(call)}` must give a buffer and a number of elements, as in offset(x, 64)"
    )


def parse_form(node: ast.expr, dtype: str | None = None) -> Form:
    """`dtype` is that of the vector or the typed array that the node stands in."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items) if items:
            return Group("array", tuple(parse_form(item, dtype) for item in items))
        case ast.List([]):
            raise StudyError("an array needs at least one number")
        case ast.BinOp(ast.List() as items, ast.Mult(), count) | ast.BinOp(
            count, ast.Mult(), ast.List() as items
        ):
            return Group("array", (parse_form(items, dtype),), _expression(count))
        case ast.Call(ast.Name("bits"), [bits], []) if dtype:
            return Number(_expression(bits), dtype, is_bits=True)
        case ast.Call(ast.Name(name)) if name not in RESERVED and not dtype:
            return _call(name, node)
    return Number(_expression(node), dtype)


def _expression(node: ast.expr) -> Expression:
    return Expression(ast.unparse(node))


def _call(name: str, call: ast.Call) -> Form:
    if name in ("struct", "union"):
        return _struct("struct" if name == "struct" else "union", call)
    if name == "offset":
        return parse_offset(call)
    if name == "padding" and len(call.args) == 1:
        return Padding(_bytes(name, call.args[0]))
    if name not in TYPE_NAMES:
        raise StudyError(f"unknown type `{name}`; {suggestion(name, TYPE_NAMES)}")
    if call.keywords:
        raise StudyError(f"give the parts of `{name}` in their order, without names")
    if name in VECTORS:
        return _vector(name, VECTORS[name], call.args)
    if len(call.args) == 1:
        return parse_form(call.args[0], SCALARS[name])
    if name in SCALAR_OR_VECTOR:
        return _vector(name, SCALAR_OR_VECTOR[name], call.args)
    raise StudyError(
        f"`{name}` takes one value, but `{ast.unparse(call):.80}` gives {len(call.args)}; write a "
        f"vector as in int2(a, b), and an array as {name}([a, b])"
    )


def _vector(name: str, vector: tuple[str, int], nodes: list[ast.expr]) -> Group:
    dtype, width = vector
    parts = tuple(parse_form(node, dtype) for node in nodes)
    if len(parts) not in (1, width) or not all(isinstance(part, Number) for part in parts):
        raise StudyError(f"`{name}` takes {width} numbers or one, with commas between them")
    if len(parts) == 1 and name in DTYPES:  # It is a complex number with a real value.
        return Group("vector", (*parts, Number(Expression("0"), dtype)))
    return Group("vector", parts * (width // len(parts)))


def _struct(kind: GroupKind, call: ast.Call) -> Group:
    options = {}
    for keyword in call.keywords:
        if keyword.arg not in ("pack", "align"):
            raise StudyError(
                f"a {kind} has no option `{keyword.arg}`; give its members in their order, "
                "without names, and then `pack=` or `align=` if it needs them"
            )
        options[keyword.arg] = size = _bytes(keyword.arg, keyword.value)
        if size & (size - 1):
            raise StudyError(f"`{keyword.arg}` is {size}, but must be a power of two")
    members = tuple(map(parse_form, call.args))
    if all(isinstance(member, Padding) for member in members):
        raise StudyError(f"a {kind} needs members, as in {kind}(int32(n), float32(a))")
    return Group(kind, members, None, options.get("pack"), options.get("align"))


def _bytes(name: str, node: ast.expr) -> int:
    match node:
        case ast.Constant(int(size)) if 0 < size <= MAX_PARTS:
            return int(size)
    raise StudyError(f"`{name}` takes a number of bytes, from 1 to {MAX_PARTS:,}")
