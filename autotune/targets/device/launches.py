"""The tables of one buffer and of one launch, as a study or its plan function writes them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from autotune.errors import StudyError, suggestion
from autotune.formats.c_types import DTYPES
from autotune.model import spell
from autotune.study.expression import RESERVED, Expression
from autotune.study.fields import Formula, Name, NonNegative, Sizes, Table, Text, parsed_by
from autotune.targets.functions import function_name

FILLS = ("normal", "uniform", "zeros")


def _dtype(raw: object) -> str:
    if raw not in list(DTYPES):
        raise StudyError(f"unknown type `{raw}`; {suggestion(str(raw), DTYPES)}")
    return DTYPES[str(raw)]


@dataclass(frozen=True)
class Argument:
    """A buffer's name, or a value of some `kind`: a dtype, or `local` for so many bytes.

    The kind `number` is a scalar that takes the type which the kernel declares.
    """

    text: str
    kind: str = "buffer"
    value: Expression | None = None


def _argument(raw: object) -> Argument:
    text = spell(raw) if isinstance(raw, bool) else str(raw).strip()
    if (call := re.fullmatch(r"(\w+)\s*\((.*)\)", text, re.DOTALL)) and call[1] not in RESERVED:
        kind = "local" if call[1] == "local" else _dtype(call[1])
        return Argument(text, kind, Expression(call[2]))
    if text.isidentifier() and not isinstance(raw, bool):
        return Argument(text)
    return Argument(text, "number", Expression(text))


class BufferTable(Table):
    dtype: Annotated[str, parsed_by(_dtype, Literal[tuple(DTYPES)])]
    shape: Sizes
    role: Literal["input", "output", "inout", "scratch"] = "input"
    fill: Text | None = None
    rtol: NonNegative | None = None
    atol: NonNegative | None = None

    @model_validator(mode="after")
    def _check_fill(self) -> Self:
        if self.fill is None:
            return self
        text = self.fill.text
        if self.role == "output":
            raise ValueError(
                'an output is poisoned before each launch; remove `fill`, or use role = "inout"'
            )
        if self.role == "scratch" and text != "zeros":
            raise ValueError('scratch is poisoned before each launch, unless fill = "zeros"')
        if not (text in FILLS or text.endswith((".npy", "}")) or function_name(text)):
            choices = [*FILLS, "file.npy", "file.py:function"]
            raise ValueError(f"unknown fill `{text}`; {suggestion(text, choices)}")
        return self


class LaunchTable(Table):
    kernel: str
    global_size: Sizes = Field(alias="global")
    local: Sizes | None = None
    args: list[Annotated[Argument, parsed_by(_argument, str | float | bool)]]
    defines: dict[Name, Formula] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_dimensions(self) -> Self:
        if len(self.global_size) > 3 or (self.local and len(self.local) != len(self.global_size)):
            raise ValueError("`global` and `local` need the same number of sizes, three at most")
        return self


class LaunchPlan(Table):
    """What a study's own function returns for one configuration."""

    launches: list[LaunchTable] = Field(min_length=1)
    scratch: dict[Name, BufferTable] = Field(default_factory=dict)


def resolve_names(
    launch: LaunchTable, buffers: Mapping[str, BufferTable], values: Collection[str]
) -> LaunchTable:
    """A bare name in `args` is a buffer or, failing that, a parameter or a problem value."""

    def resolve(argument: Argument) -> Argument:
        name = argument.text
        if argument.kind != "buffer" or name in buffers:
            return argument
        if name not in values:
            known = [*buffers, *(value for value in values if value.isidentifier())]
            raise StudyError(f"unknown buffer or value `{name}`; {suggestion(name, known)}")
        return Argument(name, "number", Expression(name))

    args = [resolve(argument) for argument in launch.args]
    return launch if args == launch.args else launch.model_copy(update={"args": args})
