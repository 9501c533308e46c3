"""One entry of `args`: as a study writes it."""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from autotune.errors import StudyError, suggestion
from autotune.model import spell
from autotune.study.evaluation import BOOLEANS
from autotune.study.expression import RESERVED, Expression
from autotune.targets.device.arguments.compound_forms import (
    NULL,
    SCALARS,
    TYPE_NAMES,
    Form,
    Number,
    buffers_in,
    expressions_in,
    parse_form,
    parse_offset,
    with_addresses,
)
from autotune.targets.device.images.forms import ImageForm, parse_image_form


@dataclass(frozen=True, eq=False)
class Argument:
    text: str
    kind: str = "buffer"
    """`buffer`, `offset`, `null`, `local`, `compound`, `image`, `sampler`, a scalar's dtype, or
    `number` for a scalar that takes the type which the kernel declares."""
    value: Expression | None = None
    """The scalar, the bytes of local memory, or the elements of an offset."""
    buffer: str | None = None
    """The name of the buffer that the kernel reaches through this argument."""
    form: Form | None = None
    """The parts of a compound."""
    image: ImageForm | None = None

    def expressions(self) -> Iterator[Expression]:
        if self.value:
            yield self.value
        if self.form:
            yield from expressions_in(self.form)
        if self.image:
            yield from self.image.expressions()

    @cached_property
    def buffers(self) -> tuple[str, ...]:
        """Those that the kernel reaches through this argument, or through pointers inside it."""
        return (*filter(None, [self.buffer]), *(buffers_in(self.form) if self.form else ()))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The parameters and problem values that it uses."""
        return tuple(sorted({name for one in self.expressions() for name in one.names}))


def parse_argument(raw: object) -> Argument:
    return _parsed(_text(raw))


def resolve_name(argument: Argument, buffers: Collection[str], values: Collection[str]) -> Argument:
    """A bare name is a buffer or, failing that, a parameter, a problem value or `NULL`."""
    name = argument.buffer
    if argument.form:
        argument = with_pointers(argument, buffers if NULL in values else [*buffers, NULL])
        for unknown in set(argument.buffers).difference(buffers):
            raise _unknown_buffer(unknown, argument, buffers)
    if argument.kind in ("number", "compound"):
        _refuse_buffers_in(argument, buffers, values)
    if argument.image:
        argument.image.require_words(values)
    if name is None or name in buffers:
        return argument
    if argument.kind != "buffer":
        raise _unknown_buffer(name, argument, buffers)
    if name in values:
        return Argument(name, "number", Expression(name))
    if name == NULL:
        return Argument(name, "null")
    known = [*buffers, *(value for value in values if value.isidentifier())]
    is_null = name.lower() in ("null", "nullptr", "none")
    hint = f"a null pointer is written {NULL}" if is_null else suggestion(name, known)
    raise StudyError(f"unknown buffer or value `{name}`; {hint}")


def with_pointers(argument: Argument, names: Collection[str]) -> Argument:
    """Inside a struct, each of these names stands for a pointer when it is a whole member."""
    used = tuple(name for name in argument.names if name in names)
    return _with_addresses(argument, used) if argument.form and used else argument


@lru_cache(maxsize=256)
def _with_addresses(argument: Argument, names: tuple[str, ...]) -> Argument:
    """Each trial gets the same object, whose packed value is then remembered."""
    assert argument.form
    return replace(argument, form=with_addresses(argument.form, names))


def _unknown_buffer(name: str, argument: Argument, buffers: Collection[str]) -> StudyError:
    return StudyError(f"unknown buffer `{name}` in `{argument.text}`; {suggestion(name, buffers)}")


def _refuse_buffers_in(
    argument: Argument, buffers: Collection[str], values: Collection[str]
) -> None:
    for name in argument.names:
        if name in buffers and name not in values:
            advice = f"a pointer into it is written offset({name}, elements)"
            raise StudyError(f"`{argument.text}` uses the buffer `{name}` as a number; {advice}")


def _text(raw: object) -> str:
    if isinstance(raw, list | tuple):
        return f"[{', '.join(map(_text, raw))}]"
    if isinstance(raw, bool):
        return spell(raw)
    return str(raw).replace("\N{NO-BREAK SPACE}", " ").strip()


@lru_cache(maxsize=1024)
def _parsed(text: str) -> Argument:
    """A plan function gives the same few texts for every trial."""
    if text.isidentifier() and text not in BOOLEANS:
        return Argument(text, buffer=text)
    call = re.fullmatch(r"(\w+)\s*\((.*)\)", text, re.DOTALL)
    match node := _tree(text):
        case ast.Call(ast.Name(name)) if name in _CALLS:
            return _CALLS[name](text, node)
        case ast.Call(ast.Name(name)) if name not in RESERVED:
            if name not in TYPE_NAMES:
                hint = suggestion(name, [*TYPE_NAMES, *_CALLS])
                raise StudyError(f"unknown type `{name}`; {hint}")
            form = parse_form(node)
            is_number = isinstance(form, Number) and not form.is_bits
            is_complex = SCALARS.get(name, "").startswith("complex") and len(node.args) == 1
            if call and (is_number or is_complex):
                return Argument(text, SCALARS[name], Expression(call[2].rstrip().rstrip(",")))
            return Argument(text, "compound", form=form)
        case (
            ast.List()
            | ast.Tuple()
            | ast.Set()
            | ast.BinOp(ast.List())
            | ast.BinOp(right=ast.List())
        ):
            return Argument(text, "compound", form=parse_form(node))
    return Argument(text, "number", Expression(text))


def _tree(text: str) -> ast.expr | None:
    """None if it is not Python's syntax, in which case `Expression` says what is amiss."""
    try:
        tree = ast.parse(f"({text}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    if any(isinstance(getattr(node, "value", None), complex) for node in ast.walk(tree)):
        raise StudyError("a complex number is written as its two parts, as in complex64(1.5, -2)")
    return tree


def _local(text: str, call: ast.Call) -> Argument:
    if len(call.args) != 1 or call.keywords:
        raise StudyError(f"`{text}` must give one size in bytes, as in local(4 * WG)")
    return Argument(text, "local", Expression(ast.unparse(call.args[0])))


def _offset(text: str, call: ast.Call) -> Argument:
    address = parse_offset(call)
    return Argument(text, "offset", address.elements, address.buffer)


def _image(text: str, call: ast.Call) -> Argument:
    form = parse_image_form(call)
    return Argument(text, ast.unparse(call.func), buffer=form.buffer, image=form)


_CALLS: dict[str, Callable[[str, ast.Call], Argument]] = {"local": _local, "offset": _offset}
_CALLS |= {"image": _image, "sampler": _image}
"""The parser of each form that is not a type. It is given the entry's text and its tree."""
