"""The keys that the table of any kernel target has: sources, buffers and launches."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, PrivateAttr, model_validator

from autotune.errors import StudyError, located
from autotune.formats.c_types import macro
from autotune.model import Value
from autotune.study.fields import Flags, Formula, Name, NonNegative, Text, parsed_by
from autotune.study.inactive import fill_active
from autotune.study.schema import Spec
from autotune.study.target_table import TIMES, NamedFile, TargetTable, Usage
from autotune.study.template import fill_flags
from autotune.targets.device.arguments.compound_forms import NULL
from autotune.targets.device.arguments.forms import with_pointers
from autotune.targets.device.buffers.table import BufferTable, Function, size_names
from autotune.targets.device.building.options import separate
from autotune.targets.device.building.sources import read_sources
from autotune.targets.device.launches import LaunchPlan, LaunchTable, resolve_names
from autotune.targets.functions import files_named, function_name

_C_TYPE = re.compile(r"(u?(char|short|int|long)|half|float|double)\d*")


def _sources(raw: object) -> tuple[str, ...]:
    names = raw if isinstance(raw, list) else [raw]
    if not names or not all(isinstance(name, str) for name in names):
        raise StudyError("give the name of a source file, or a list of them")
    return tuple(map(str, names))


Sources = Annotated[tuple[str, ...], parsed_by(_sources, str | list[str])]


def _allow_a_plan_as_launches(schema: dict[str, Any]) -> None:
    keys = schema["properties"]
    keys["launches"] = {"anyOf": [keys["launches"], keys["plan"]]}


class KernelTable(TargetTable):
    model_config = ConfigDict(json_schema_extra=_allow_a_plan_as_launches)
    export_keys = ("flags",)
    suffix: ClassVar[str]
    """That of a source file in this language."""
    plan_type: ClassVar[type[LaunchPlan]] = LaunchPlan
    most_files: ClassVar[int | None] = None
    """How many files may be written into one source, counting every time that one is included."""
    room_of_three: ClassVar[int] = 4
    """A vector of three numbers takes the room of so many."""

    source: Sources = ()
    join: Sources = ()
    options: Flags = ()
    defines: dict[Name, Formula] = Field(default_factory=dict)
    rtol: NonNegative | None = None
    atol: NonNegative | None = None
    reference: Text
    compare: Function | None = None
    buffers: dict[Name, BufferTable]
    launches: Sequence[LaunchTable] = Field(default_factory=list)
    plan: Function | None = None
    flags: Flags = ()
    cache: Literal["warm", "cold"] = "warm"

    _precisions: dict[str, list[str]] = PrivateAttr(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _launches_may_name_the_plan(cls, data: object) -> object:
        if isinstance(data, dict) and isinstance(data.get("launches"), str):
            return {**data, "plan": data["launches"], "launches": []}
        return data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.source or self.join):
            raise ValueError('the key `source` is missing; add it, or join = ["a", "b"]')
        if bool(self.launches) == bool(self.plan):
            raise ValueError(f'give either [[{self.key}.launches]] or plan = "file.py:function"')
        if not self.outputs:
            raise ValueError('no buffer has role = "output" or "inout", so nothing can be checked')
        text = self.reference.text
        if not (text == "baseline" or text.endswith((".npz", "}")) or function_name(text)):
            raise ValueError(
                f'reference is "file.py:function", "file.npz" or "baseline", not "{text}"'
            )
        return self

    @staticmethod
    def kernel_names(source: str) -> list[str]:
        """The kernels that a source appears to define, which each language marks in its own way."""
        raise NotImplementedError

    @staticmethod
    def function_of(kernel: str) -> str:
        """The name under which a source defines the kernel that a launch names."""
        return kernel

    @staticmethod
    def instantiated(kernel: str) -> tuple[str, ...]:
        """The names that the compiler must be asked for, if a launch names this kernel."""
        return ()

    @staticmethod
    def driver_may_define(name: str) -> bool:
        """Whether a name may be one of the macros that a compiler defines by itself."""
        return name.startswith("_")

    @staticmethod
    def outside_options() -> tuple[str, ...]:
        """The options that a worker's builds get without the study naming them."""
        return ()

    @property
    def measurements(self) -> frozenset[str]:
        return TIMES | {"wall_s", "cpu_s", "energy_j"}

    @property
    def trusts_baseline(self) -> bool:
        return self.reference.text == "baseline"

    @property
    def programs(self) -> list[tuple[str, ...]]:
        """For each program, the files and functions whose texts are joined to make it."""
        return [*((name,) for name in self.source), *filter(None, [self.join])]

    @property
    def outputs(self) -> list[str]:
        return [name for name, b in self.buffers.items() if b.role in ("output", "inout")]

    def as_written(self, data: Mapping[str, Any]) -> Mapping[str, Any]:
        """Stating the default cache, to silence the warning about it, must not restart a study."""
        return {key: value for key, value in data.items() if (key, value) != ("cache", "warm")}

    def bind(self, spec: Spec) -> None:
        for name in self.outputs if self.rtol is None else ():
            with located(key=f"{self.key}.buffers.{name}.dtype"):
                if precisions := self.buffers[name].precisions_behind_rtol(spec):
                    self._precisions[f"the precision that sets the rtol of `{name}`"] = precisions

    @property
    def implied(self) -> Mapping[str, object]:
        return self._precisions

    def macros(self, config: Mapping[str, Value], constants: Mapping[str, Value]) -> dict[str, str]:
        """The parameters and `defines`, spelled as C. An inactive parameter stays undefined."""
        defined = {**config, **fill_active(self.defines, {**constants, **config})}
        return {name: macro(value) for name, value in defined.items()}

    def build_options(self, scope: Mapping[str, Value]) -> list[str]:
        """One word for each option, in which a macro's value stands as it does in a `#define`."""
        return [self.unquoted(word) for word in separate(fill_flags(self.options, scope))]

    @staticmethod
    def unquoted(option: str) -> str:
        """An option without the quoting that this language's compilers would remove."""
        return option.replace('\\"', '"') if '=\\"' in option else option

    def usages(self) -> Iterator[Usage]:
        yield Usage("reference", self.reference, False)
        yield from (Usage("options", flag, True) for flag in self.options)
        yield from (Usage("flags", flag, True) for flag in self.flags)
        yield from (Usage(f"defines.{name}", value, True) for name, value in self.defines.items())
        for name, buffer in self.buffers.items():
            yield from _under(f"buffers.{name}", buffer.usages())
        for number, launch in enumerate(self.launches, 1):
            args = [with_pointers(argument, [*self.buffers, NULL]) for argument in launch.args]
            usages = launch.model_copy(update={"args": args}).usages()
            yield from _under(f"launches[{number}]", usages)

    def slip_behind(self, key: str, unknown: str) -> str | None:
        if key.endswith(".args") and unknown in self.buffers:
            return f"`{unknown}` is a buffer; to start inside it, write offset({unknown}, n)"
        if "defines." in key and _C_TYPE.fullmatch(unknown):
            return f"unknown name `{unknown}`; for the text, write \"'{unknown}'\""
        return None

    def varies(self, macro_name: str, parameters: Collection[str]) -> bool:
        """Whether two configurations may give a macro different values."""
        if self.plan or macro_name in parameters:
            return True
        tables = [self.defines, *(launch.defines for launch in self.launches)]
        givers = [own[macro_name] for own in tables if macro_name in own] or self.options
        return any(name in parameters for giver in givers for name in giver.names)

    def essentials(self, spec: Spec) -> Iterator[Usage]:
        is_macro = re.compile(r"(launches\[\d+\]\.)?defines\b").match
        yield from (usage for usage in super().essentials(spec) if not is_macro(usage.key))
        for number, launch in enumerate(self.launches, 1):
            for argument in resolve_names(
                launch, self.buffers, [*spec.parameters, *spec.problem, *size_names(self.buffers)]
            ).args:
                for expression in argument.expressions():
                    yield Usage(f"launches[{number}].args", expression, True)

    def placeholders(self, key: str) -> set[str]:
        takes_sizes = re.fullmatch(r"launches\[\d+\]\.(?!defines)\w+|buffers\..*shape", key)
        return set(size_names(self.buffers)) if takes_sizes else set()

    def check_against(self, spec: Spec) -> None:
        for name, values in spec.parameters.items():
            for value in values:
                if isinstance(value, str) and not _fits_in_a_define(value):
                    raise StudyError(
                        f"{value!r} would spill out of its #define; remove the comment, the "
                        "backslash or the open quote",
                        f"parameters.{name}",
                    )
        for number, launch in enumerate(self.launches, 1):
            with located(key=f"{self.key}.launches[{number}].args"):
                resolve_names(
                    launch,
                    self.buffers,
                    [*spec.parameters, *spec.problem, *size_names(self.buffers)],
                )
        for name, buffer in self.buffers.items():
            with located(key=f"{self.key}.buffers.{name}.shape"):
                buffer.check_against(spec.parameters)
        if self.trusts_baseline and spec.baseline is None:
            raise StudyError(
                '"baseline" needs a [baseline] table; add one', f"{self.key}.reference"
            )

    def read_sources(self, folder: Path) -> Mapping[str, str]:
        texts: dict[str, str] = {}
        for key, names in (("source", self.source), ("join", self.join)):
            with located(key=f"{self.key}.{key}"):
                files = [name for name in names if not function_name(name)]
                texts |= read_sources(files, self.options, folder, self.most_files)
        return texts

    def named_files(self, folder: Path, constants: Mapping[str, Value]) -> Iterator[NamedFile]:
        named = {"reference": self.reference(constants), "plan": self.plan, "compare": self.compare}
        for name, buffer in self.buffers.items():
            named |= {f"buffers.{name}.{key}": file for key, file in buffer.files(constants)}
        for key, file in named.items():
            if file and file != "baseline":
                yield from files_named(key, file, folder)
        for key, names in (("source", self.source), ("join", self.join)):
            for function in filter(function_name, names):
                yield from files_named(key, function, folder)


def _under(table: str, usages: Iterator[Usage]) -> Iterator[Usage]:
    return (usage._replace(key=f"{table}.{usage.key}") for usage in usages)


def _fits_in_a_define(text: str) -> bool:
    """Whether text ends with its line when it stands in C as it is."""
    outside_quotes = re.sub(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""", "", text)
    return not re.search(r"""/[*/]|\*/|\?\?/|[\\'"\n\r]""", outside_quotes)
