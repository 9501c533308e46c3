"""The `[opencl]` table."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from autotune.errors import StudyError, suggestion
from autotune.model import Value
from autotune.study.expression import Expression
from autotune.study.fields import Flags, Formula, Name, Sizes, Table, Text, parsed_by
from autotune.study.template import Flag, Template

C_TYPES = {
    "int8": "char",
    "uint8": "uchar",
    "int16": "short",
    "uint16": "ushort",
    "int32": "int",
    "uint32": "uint",
    "int64": "long",
    "uint64": "ulong",
    "float16": "half",
    "float32": "float",
    "float64": "double",
    "complex64": "float2",
    "complex128": "double2",
}
DTYPES = {**{c: dtype for dtype, c in C_TYPES.items()}, **{dtype: dtype for dtype in C_TYPES}}
FILLS = ("normal", "uniform", "zeros")


def function_name(text: str) -> tuple[str, str] | None:
    """The two parts of `file.py:function`, if that is what the text is."""
    found = re.fullmatch(r"(.+\.py):(\w+)", text)
    return (found[1], found[2]) if found else None


def _dtype(raw: object) -> str:
    if raw not in list(DTYPES):
        raise StudyError(f"unknown type `{raw}`; {suggestion(str(raw), DTYPES)}")
    return DTYPES[str(raw)]


@dataclass(frozen=True)
class Argument:
    """A buffer's name, or a value of some `kind`: a dtype, or `local` for so many bytes."""

    text: str
    kind: str = "buffer"
    value: Expression | None = None


def _argument(raw: object) -> Argument:
    text = str(raw).strip()
    if call := re.fullmatch(r"(\w+)\s*\((.*)\)", text, re.DOTALL):
        kind = "local" if call[1] == "local" else _dtype(call[1])
        return Argument(text, kind, Expression(call[2]))
    if not text.isidentifier():
        raise StudyError(f"a scalar needs its type, as in `int32({text})` or `float32({text})`")
    return Argument(text)


Tolerance = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]


class BufferTable(Table):
    dtype: Annotated[str, parsed_by(_dtype, Literal[tuple(DTYPES)])]
    shape: Sizes
    role: Literal["input", "output", "inout", "scratch"] = "input"
    fill: Text | None = None
    rtol: Tolerance | None = None
    atol: Tolerance | None = None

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
    args: list[Annotated[Argument, parsed_by(_argument, str)]]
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


def _sources(raw: object) -> tuple[str, ...]:
    names = raw if isinstance(raw, list) else [raw]
    if not names or not all(isinstance(name, str) for name in names):
        raise StudyError("give the name of a file of OpenCL C, or a list of them")
    return tuple(map(str, names))


def _function(raw: object) -> str:
    if not function_name(str(raw)):
        raise StudyError(f"`{raw}` is not of the form file.py:function")
    return str(raw)


Function = Annotated[str, parsed_by(_function, str)]
Part = Expression | Template | Flag


class OpenCLTable(Table):
    source: Annotated[tuple[str, ...], parsed_by(_sources, str | list[str])]
    options: Flags = ()
    defines: dict[Name, Formula] = Field(default_factory=dict)
    rtol: Tolerance | None = None
    atol: Tolerance | None = None
    reference: Text
    compare: Function | None = None
    buffers: dict[Name, BufferTable]
    launches: list[LaunchTable] = Field(default_factory=list)
    plan: Function | None = None
    flags: Flags = ()

    @model_validator(mode="before")
    @classmethod
    def _launches_may_name_the_plan(cls, data: object) -> object:
        if isinstance(data, dict) and isinstance(data.get("launches"), str):
            return {**data, "plan": data["launches"], "launches": []}
        return data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.launches) == bool(self.plan):
            raise ValueError('give either [[opencl.launches]] or plan = "file.py:function"')
        if not self.outputs:
            raise ValueError('no buffer has role = "output" or "inout", so nothing can be checked')
        text = self.reference.text
        if not (text == "baseline" or text.endswith((".npz", "}")) or function_name(text)):
            raise ValueError(
                f'reference is "file.py:function", "file.npz" or "baseline", not "{text}"'
            )
        return self

    @property
    def outputs(self) -> list[str]:
        return [name for name, b in self.buffers.items() if b.role in ("output", "inout")]

    def macros(self, config: Mapping[str, Value], constants: Mapping[str, Value]) -> dict[str, str]:
        """The parameters and `defines`, spelled as C."""
        scope = {**constants, **config}
        defined = {**config, **{name: value(scope) for name, value in self.defines.items()}}
        return {name: macro(value) for name, value in defined.items()}

    def parts(self) -> Iterator[tuple[str, Part, bool]]:
        """Everything that holds names: its key, itself, and whether it may use parameters."""
        yield "reference", self.reference, False
        yield from (("options", flag, True) for flag in self.options)
        yield from (("flags", flag, True) for flag in self.flags)
        yield from ((f"defines.{name}", value, True) for name, value in self.defines.items())
        for name, buffer in self.buffers.items():
            tunable = buffer.role == "scratch"
            yield from ((f"buffers.{name}.shape", size, tunable) for size in buffer.shape)
            if buffer.fill:
                yield f"buffers.{name}.fill", buffer.fill, False
        for number, launch in enumerate(self.launches, 1):
            key = f"launches[{number}]"
            yield from ((f"{key}.global", size, True) for size in launch.global_size)
            yield from ((f"{key}.local", size, True) for size in launch.local or ())
            yield from ((f"{key}.args", arg.value, True) for arg in launch.args if arg.value)
            yield from ((f"{key}.defines", value, True) for value in launch.defines.values())


def macro(value: Value) -> str:
    """Booleans become 1 and 0, because `#if True` is false."""
    return str(int(value) if isinstance(value, bool) else value)


def fits_in_a_define(text: str) -> bool:
    """Whether text ends with its line when it stands in C as it is."""
    outside_quotes = re.sub(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""", "", text)
    return not re.search(r"""/[*/]|\*/|\?\?/|[\\'"\n\r]""", outside_quotes)


def require_buffers(launch: LaunchTable, buffers: Mapping[str, BufferTable]) -> None:
    for name in (argument.text for argument in launch.args if argument.kind == "buffer"):
        if name not in buffers:
            raise StudyError(
                f"unknown buffer `{name}`; {suggestion(name, buffers)} "
                f"(a scalar needs its type, as in `int32({name})`)"
            )
