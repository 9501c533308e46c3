"""The table of one launch, as a study or its plan function writes it."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Self

from pydantic import Field, model_validator

from autotune.study.fields import Formula, Name, Sizes, Table, parsed_by
from autotune.study.target_table import Usage
from autotune.targets.device.argument_forms import Argument, parse_argument, resolve_name
from autotune.targets.device.buffer_table import BufferTable


class LaunchTable(Table):
    kernel: str
    global_size: Sizes = Field(alias="global")
    local: Sizes | None = None
    args: list[Annotated[Argument, parsed_by(parse_argument, str | float | bool)]]
    defines: dict[Name, Formula] = Field(default_factory=dict)
    timed: bool = True

    @model_validator(mode="after")
    def _check_dimensions(self) -> Self:
        if len(self.global_size) > 3 or (self.local and len(self.local) != len(self.global_size)):
            raise ValueError("`global` and `local` need the same number of sizes, three at most")
        return self

    def usages(self) -> Iterator[Usage]:
        """The keys are relative to this table."""
        formulas = {
            "global": self.global_size,
            "local": self.local or (),
            "args": [one for argument in self.args for one in argument.expressions()],
            "defines": list(self.defines.values()),
        }
        return (Usage(key, formula, True) for key, own in formulas.items() for formula in own)


class LaunchPlan(Table):
    """What a study's own function returns for one configuration."""

    launches: list[LaunchTable] = Field(min_length=1)
    scratch: dict[Name, BufferTable] = Field(default_factory=dict)


def resolve_names(
    launch: LaunchTable, buffers: Mapping[str, BufferTable], values: Collection[str]
) -> LaunchTable:
    args = [resolve_name(argument, buffers, values) for argument in launch.args]
    return launch if args == launch.args else launch.model_copy(update={"args": args})
