"""One entry of `args`: as a study writes it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from autotune.errors import StudyError, suggestion
from autotune.model import spell
from autotune.study.expression import RESERVED, Expression
from autotune.targets.device.buffer_table import dtype_named


@dataclass(frozen=True)
class Argument:
    """A buffer's name, or a value of some `kind`: a dtype, or `local` for so many bytes.

    The kind `number` is a scalar that takes the type which the kernel declares.
    """

    text: str
    kind: str = "buffer"
    value: Expression | None = None

    def expressions(self) -> Iterator[Expression]:
        if self.value:
            yield self.value


def parse_argument(raw: object) -> Argument:
    text = spell(raw) if isinstance(raw, bool) else str(raw).strip()
    if (call := re.fullmatch(r"(\w+)\s*\((.*)\)", text, re.DOTALL)) and call[1] not in RESERVED:
        kind = "local" if call[1] == "local" else dtype_named(call[1])
        return Argument(text, kind, Expression(call[2]))
    if text.isidentifier() and not isinstance(raw, bool):
        return Argument(text)
    return Argument(text, "number", Expression(text))


def resolve_name(argument: Argument, buffers: Collection[str], values: Collection[str]) -> Argument:
    """A bare name is a buffer or, failing that, a parameter or a problem value."""
    name = argument.text
    if argument.kind != "buffer" or name in buffers:
        return argument
    if name not in values:
        known = [*buffers, *(value for value in values if value.isidentifier())]
        raise StudyError(f"unknown buffer or value `{name}`; {suggestion(name, known)}")
    return Argument(name, "number", Expression(name))
