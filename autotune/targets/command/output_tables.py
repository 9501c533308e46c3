"""The tables that say what is read from a run's output: times, measurements and expectations."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from autotune.formats.c_types import C_TYPES
from autotune.model import Value
from autotune.study import values
from autotune.study.fields import NonNegative, Pattern, Table, Text, parsed_by
from autotune.study.template import Template
from autotune.targets.command.fields import Argv, Inside


def _equals(raw: object) -> Template | Value:
    return Template(raw) if isinstance(raw, str) else values.value(raw)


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
    rtol: NonNegative | None = None
    atol: NonNegative | None = None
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
