"""The study file as a whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, create_model, model_validator

from autotune.errors import StudyError, located
from autotune.model import Value
from autotune.study.conditions import conditions_of, read_parameter
from autotune.study.expression import Expression
from autotune.study.fields import (
    Duration,
    Formula,
    Name,
    Setting,
    Table,
    by_device,
    device_key,
    expression,
    parsed_by,
)
from autotune.study.problems import ProblemsEntry
from autotune.study.target_table import TargetTable

NAMED_OBJECTIVES = {
    "time": "time_s",
    "p95": "p95_s",
    "max": "max_s",
    "wall": "wall_s",
    "cpu": "cpu_s",
    "energy": "energy_j",
}
PEAK_MEMORY = "peak_memory_bytes"


@dataclass(frozen=True)
class Objective:
    expression: Expression
    maximize: bool = False


def _objective(raw: object) -> Objective:
    direction = "minimize"
    if isinstance(raw, dict):
        if list(raw) not in (["minimize"], ["minimise"], ["maximize"], ["maximise"]):
            raise StudyError('write { minimize = "…" } or { maximize = "…" }')
        ((direction, raw),) = raw.items()
    named = NAMED_OBJECTIVES.get(str(raw), raw)
    return Objective(expression(named), maximize=direction.startswith("max"))


def _objectives(raw: object) -> tuple[Objective, ...]:
    return _distinct(tuple(map(_objective, raw if isinstance(raw, list) else [raw])))


def _distinct(objectives: tuple[Objective, ...]) -> tuple[Objective, ...]:
    texts = [objective.expression.text for objective in objectives]
    if not texts:
        raise StudyError('the list is empty; write one or more, as in ["time", "energy"]')
    if repeated := [text for text in texts if texts.count(text) > 1]:
        raise StudyError(f"`{repeated[0]}` is listed twice")
    return objectives


def _trials(raw: object) -> int:
    if type(raw) is not int or raw < 1:
        raise StudyError(f"should be a whole number above 0, not {raw!r}")
    return raw


class SearchTable(Table):
    strategy: Literal["auto", "exhaustive", "random", "tpe"] = "auto"
    trials: (
        Annotated[int | dict[str, int], parsed_by(by_device(_trials), int | dict[str, int])] | None
    ) = None
    time: Duration | None = None
    seed: int = Field(0, ge=0, lt=2**63, strict=True)
    timeout: Duration | None = None
    build_timeout: Duration | None = None
    objective: Annotated[
        tuple[Objective, ...],
        parsed_by(_objectives, str | dict[str, str] | list[str | dict[str, str]]),
    ] = Field(default_factory=lambda: _objectives("time"))
    margin: float = Field(0.005, ge=0, lt=1, strict=True)
    max_configs: int | None = Field(None, ge=1, strict=True)
    untracked: list[str] = Field(default_factory=list)

    @property
    def formulas(self) -> list[Expression]:
        """The expression of each objective."""
        return [objective.expression for objective in self.objective]

    def trials_for(self, device_type: str) -> int | None:
        kind = device_key(device_type)
        return self.trials[kind] if isinstance(self.trials, dict) else self.trials


class BoincTable(Table):
    app_name: str = ""
    plan_class: str = ""


ParameterValues = Annotated[
    tuple[Value, ...], parsed_by(read_parameter, list[Value] | dict[str, Any])
]


class Spec(Table):
    """The tables that every study can have. `spec_model` adds those of the targets."""

    target_keys: ClassVar[Sequence[str]] = ()

    parameters: dict[Name, ParameterValues] = Field(default_factory=dict)
    constraints: dict[str, Formula] = Field(default_factory=dict)
    baseline: dict[str, Setting] | None = None
    problem: dict[Name, Setting] = Field(default_factory=dict)
    problems: list[Annotated[ProblemsEntry, parsed_by(ProblemsEntry.read, dict[str, Any])]] = Field(
        default_factory=list
    )
    checks: list[dict[str, Setting]] = Field(default_factory=list)
    search: SearchTable = Field(default_factory=lambda: SearchTable.read({}))
    metrics: dict[str, Formula] = Field(default_factory=dict)
    limits: dict[str, Formula] = Field(default_factory=dict)
    boinc: BoincTable | None = None

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if sum(getattr(self, key) is not None for key in self.target_keys) != 1:
            *others, last = (f"[{key}]" for key in self.target_keys)
            raise ValueError(f"a study has exactly one of {', '.join(others)} and {last}")
        if self.target_table.brings_parameters and self.parameters:
            raise ValueError("a recording has its own parameters; narrow it with [constraints]")
        if not self.target_table.brings_parameters and not self.parameters:
            raise ValueError("there is nothing to tune; add [parameters], such as WG = [64, 128]")
        return self

    def with_memory_resolved(self) -> Self:
        """The objective `"memory"` is the peak memory, unless the study has its own `memory`."""
        names = {*self.target_table.measurements, *self.metrics, *self.parameters, *self.problem}
        if "memory" in names or PEAK_MEMORY not in self.target_table.measurements:
            return self
        objectives = tuple(
            replace(one, expression=expression(PEAK_MEMORY))
            if one.expression.text == "memory"
            else one
            for one in self.search.objective
        )
        with located(key="search.objective"):
            search = self.search.model_copy(update={"objective": _distinct(objectives)})
        return self.model_copy(update={"search": search})

    @property
    def target_table(self) -> TargetTable:
        table: TargetTable = next(filter(None, (getattr(self, key) for key in self.target_keys)))
        return table

    @property
    def conditions(self) -> dict[str, Expression]:
        """The `when` of each conditional parameter."""
        return conditions_of(self.parameters)

    def passed_on(self, config: Mapping[str, Value]) -> dict[str, tuple[Value, ...]]:
        """The parameters of a configuration, without those that only switch others on."""
        used = {name for usage in self.target_table.usages() for name in usage.content.names}
        switches = {name for when in self.conditions.values() for name in when.names} - used
        return {n: v for n, v in self.parameters.items() if n in config and n not in switches}

    def metrics_behind(self, formula: Expression) -> list[str]:
        """The metrics that a formula uses, directly or through other metrics."""
        names = set(formula.names)
        for name, metric in reversed(self.metrics.items()):
            if name in names:
                names |= metric.names
        return [name for name in self.metrics if name in names]


@cache
def spec_model(*tables: type[TargetTable]) -> type[Spec]:
    """The model of a study file that has one of these tables."""
    fields: dict[str, Any] = {table.key: (table | None, None) for table in tables}
    model = create_model("Spec", __base__=Spec, __doc__="An autotune study.", **fields)
    model.target_keys = tuple(fields)
    return model
