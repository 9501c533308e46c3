"""The table of one buffer, as a study or its plan function writes it."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import model_validator

from autotune.errors import StudyError, suggestion
from autotune.formats.c_types import DTYPES
from autotune.model import Value
from autotune.study.fields import NonNegative, Sizes, Table, Text, parsed_by
from autotune.study.target_table import Usage
from autotune.targets.functions import function_name

FILLS = ("normal", "uniform", "zeros")


def dtype_named(raw: object) -> str:
    if raw not in list(DTYPES):
        raise StudyError(f"unknown type `{raw}`; {suggestion(str(raw), DTYPES)}")
    return DTYPES[str(raw)]


class BufferTable(Table):
    dtype: Annotated[str, parsed_by(dtype_named, Literal[tuple(DTYPES)])]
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

    def usages(self) -> Iterator[Usage]:
        """The keys are relative to this table."""
        yield from (Usage("shape", size, self.role == "scratch") for size in self.shape)
        if self.fill:
            yield Usage("fill", self.fill, False)

    def files(self, constants: Mapping[str, Value]) -> Iterator[tuple[str, str]]:
        """Each key that names a file or a function, with that name."""
        if self.fill and (name := self.fill(constants)) not in FILLS:
            yield "fill", name
