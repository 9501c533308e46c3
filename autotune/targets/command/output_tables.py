"""The tables that say what is read from a run's output: times, measurements and expectations."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from autotune.errors import StudyError
from autotune.formats.c_types import C_TYPES
from autotune.formats.json_text import Json, leaves
from autotune.model import Value
from autotune.study import values
from autotune.study.fields import NonNegative, Pattern, Table, Text, parsed_by
from autotune.study.template import Template
from autotune.targets.command.fields import Argv, Inside
from autotune.targets.command.json_path import JsonPath


@dataclass(frozen=True)
class Structure:
    """A list or a table that `equals` gives for a JSON path."""

    value: Json


def _equals(raw: object) -> Template | Value | Structure:
    if isinstance(raw, list | dict):
        for _, item in leaves(raw):
            if not isinstance(item, Value):
                raise StudyError(f"JSON has no such value as {item}; put it in quotes")
        return Structure(raw)
    return Template(raw) if isinstance(raw, str) else values.value(raw)


class OutputTable(Table):
    """A stream or a file, and the pattern or the JSON path that picks a part of it."""

    origin: Inside = Field("stdout", alias="from")
    pattern: Pattern | None = None
    path: Annotated[JsonPath, parsed_by(JsonPath.parse, str)] | None = Field(None, alias="json")

    @model_validator(mode="after")
    def _check_selector(self) -> Self:
        if self.pattern and self.path:
            raise ValueError("give `pattern` or `json`, not both")
        return self

    @property
    def selector(self) -> str | None:
        """The pattern or the path as it was written. It is None if all of the output counts."""
        return self.pattern.pattern if self.pattern else self.path.text if self.path else None


class MeasureTable(OutputTable):
    """The number that the pattern or the path finds or, without one, the size in bytes."""


class TimeTable(MeasureTable):
    unit: Literal["ns", "us", "ms", "s", "min", "h"] = "s"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.selector is None:
            raise ValueError("`pattern` or `json` is missing; add one to say where the time stands")
        return self


class ExpectTable(OutputTable):
    equals: (
        Annotated[
            Template | Value | Structure, parsed_by(_equals, Value | list[Any] | dict[str, Any])
        ]
        | None
    ) = None
    same_as: Text | None = None
    rtol: NonNegative | None = None
    atol: NonNegative | None = None
    dtype: Annotated[str, Field(pattern=f"^({'|'.join(C_TYPES)})$")] | None = None
    compare: Argv | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.equals is not None and self.same_as:
            raise ValueError("give `equals` or `same_as`, not both")
        if self.compare and (self.pattern or self.path or self.numeric or self.equals is not None):
            raise ValueError("`compare` judges the whole file; it goes only with `same_as`")
        if self.dtype and (self.pattern or self.path or self.equals is not None):
            remove = f"`{'json' if self.path else 'pattern'}` and `equals`"
            raise ValueError(f"`dtype` reads a whole binary file; remove {remove}")
        if isinstance(self.equals, Structure) and not self.path:
            raise ValueError('a list or a table in `equals` needs a path; json = "@" takes it all')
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
