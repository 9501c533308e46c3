"""The `[command]` table."""

from collections.abc import Iterator
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from autotune.errors import StudyError
from autotune.model import Value
from autotune.study import values
from autotune.study.fields import Flags, Name, Pattern, Table, Text, parsed_by
from autotune.study.opencl import C_TYPES, Part, Tolerance
from autotune.study.template import Template

FLAGS = "{flags}"


def _inside(raw: object) -> str:
    name = str(raw)
    if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts or name in ("", "."):
        raise StudyError(f"`{name}` must be a relative path that stays inside the run folder")
    return str(PurePosixPath(name))


def _argv(raw: object) -> tuple[Template, ...]:
    if not isinstance(raw, list) or not raw:
        raise StudyError('give a list of words, such as ["./app", "-v"]; no shell reads it')
    return tuple(Template(w if isinstance(w, str) else str(values.value(w))) for w in raw)


def _equals(raw: object) -> Template | Value:
    return Template(raw) if isinstance(raw, str) else values.value(raw)


Inside = Annotated[str, parsed_by(_inside, str)]
Argv = Annotated[tuple[Template, ...], parsed_by(_argv, list[Value])]


class MeasureTable(Table):
    """The number that `pattern` finds or, without one, the size in bytes."""

    origin: Inside = Field("stdout", alias="from")
    pattern: Pattern | None = None


class TimeTable(MeasureTable):
    pattern: Pattern
    unit: Literal["ns", "us", "ms", "s", "min", "h"] = "s"


class ExpectTable(Table):
    origin: Inside = Field("stdout", alias="from")
    pattern: Pattern | None = None
    equals: Annotated[Template | Value, parsed_by(_equals, Value)] | None = None
    same_as: Text | None = None
    rtol: Tolerance | None = None
    atol: Tolerance | None = None
    dtype: Annotated[str, Field(pattern=f"^({'|'.join(C_TYPES)})$")] | None = None
    compare: Argv | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.equals is not None and self.same_as:
            raise ValueError("give `equals` or `same_as`, not both")
        if self.compare and (self.pattern or self.numeric or self.equals is not None):
            raise ValueError("`compare` judges the whole file; it goes only with `same_as`")
        if self.dtype and (self.pattern or self.equals is not None):
            raise ValueError("`dtype` reads a whole binary file; remove `pattern` and `equals`")
        return self

    @property
    def numeric(self) -> bool:
        return self.rtol is not None or self.atol is not None or self.dtype is not None

    @property
    def needs_reference(self) -> bool:
        """A comparison program that takes no `{expected}` judges the output on its own."""
        if self.compare and not self.same_as:
            return any("expected" in word.names for word in self.compare)
        return self.equals is None and self.same_as is None


class CommandTable(Table):
    program: Argv
    flags: Flags = ()
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Text] = Field(
        default_factory=dict
    )
    files: dict[Inside, Text] = Field(default_factory=dict)
    keep: list[Inside] = Field(default_factory=list)
    build: Argv | None = None
    reference: Argv | None = None
    time: TimeTable | None = None
    measure: dict[Name, MeasureTable] = Field(default_factory=dict)
    exit_status: int = 0
    max_output_mb: int = Field(1024, gt=0)
    expect: list[ExpectTable] = Field(default_factory=list)

    @property
    def needs_reference(self) -> bool:
        return any(expectation.needs_reference for expectation in self.expect)

    @property
    def read_back(self) -> set[str]:
        """The streams and files that are read after a run."""
        measures = [*self.measure.values(), *([self.time] if self.time else [])]
        return {table.origin for table in self.expect} | {table.origin for table in measures}

    def parts(self) -> Iterator[tuple[str, Part, bool]]:
        """Everything that holds names: its key, itself, and whether it may use parameters."""
        yield from (("program", word, True) for word in self.program)
        yield from (("flags", flag, True) for flag in self.flags)
        yield from (("build", word, True) for word in self.build or ())
        yield from (("reference", word, False) for word in self.reference or ())
        yield from ((f"env.{name}", text, True) for name, text in self.env.items())
        yield from ((f"files.{name}", text, False) for name, text in self.files.items())
        for number, expectation in enumerate(self.expect, 1):
            for text in (expectation.equals, expectation.same_as, *(expectation.compare or ())):
                if isinstance(text, Template):
                    yield f"expect[{number}]", text, False
