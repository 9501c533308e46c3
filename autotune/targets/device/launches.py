"""The table of one launch, as a study or its plan function writes it."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, model_validator

from autotune.model import Value
from autotune.study.fields import Formula, Name, Sizes, Table, parsed_by
from autotune.study.target_table import Usage
from autotune.targets.device.arguments.forms import Argument, parse_argument, resolve_name
from autotune.targets.device.buffers.table import BufferTable
from autotune.targets.device.sizes import sizes


@dataclass(frozen=True)
class Geometry:
    """How the work-items of one launch are arranged."""

    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    shared_bytes: int = 0
    """Local memory that the launch gives each group, without an argument for it."""
    cluster: tuple[int, ...] | None = None
    cooperative: bool = False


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

    def geometry(self, scope: Mapping[str, Value]) -> Geometry:
        """Raises `UndefinedError` if a size has no proper value."""
        items = sizes(self.global_size, scope)
        local = sizes(self.local, scope) if self.local else None
        if local:
            items = tuple(-(-n // group) * group for n, group in zip(items, local, strict=True))
        return Geometry(items, local)

    def implied_macros(self, scope: Mapping[str, Value], used: Set[str]) -> Mapping[str, Value]:
        """The macros among the `used` words that a source has without the study defining them."""
        return {}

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

    launches: Sequence[LaunchTable] = Field(min_length=1)
    scratch: dict[Name, BufferTable] = Field(default_factory=dict)


def resolve_names(
    launch: LaunchTable, buffers: Mapping[str, BufferTable], values: Collection[str]
) -> LaunchTable:
    args = [resolve_name(argument, buffers, values) for argument in launch.args]
    return launch if args == launch.args else launch.model_copy(update={"args": args})
