"""The `[command]` table."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PrivateAttr

from autotune.errors import StudyError, located
from autotune.model import Value
from autotune.study.fields import Flags, Name, Text
from autotune.study.fingerprint import digest
from autotune.study.schema import Spec
from autotune.study.target_table import TIMES, NamedFile, TargetTable, Usage
from autotune.study.template import Template
from autotune.targets.command.argv import Commands
from autotune.targets.command.empty_words import EmptyWords
from autotune.targets.command.fields import Argv, Inside
from autotune.targets.command.misplaced import refuse_misplaced
from autotune.targets.command.output_tables import ExpectTable, MeasureTable, TimeTable
from autotune.targets.command.service_table import PORT_STAND_IN, ServiceTable
from autotune.targets.command.templates import TemplateSource
from autotune.targets.functions import files_named, with_imports

_MEASURED = TIMES | {"wall_s", "cpu_s", "energy_j", "peak_memory_bytes", "context_switches"}
_PLACEHOLDERS = {
    "program": {"flags", "device", "python"},
    "build": {"flags", "device", "python"},
    "templates": {"flags", "device", "python"},
    "reference": {"device", "python"},
    "expect": {"actual", "expected", "python"},
}


class CommandTable(TargetTable):
    key = "command"

    program: Argv
    flags: Flags = ()
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Text] = Field(
        default_factory=dict
    )
    files: dict[Inside, Text] = Field(default_factory=dict)
    templates: dict[Inside, TemplateSource] = Field(default_factory=dict)
    stdin: Text | None = None
    keep: list[Inside] = Field(default_factory=list)
    build: Argv | None = None
    reference: Argv | None = None
    setup: Argv | None = None
    teardown: Argv | None = None
    service: ServiceTable | None = None
    warmup: int | None = Field(None, ge=0, strict=True)
    time: TimeTable | None = None
    measure: dict[Name, MeasureTable] = Field(default_factory=dict)
    exit_status: int = 0
    max_output_mb: int = Field(1024, gt=0)
    expect: list[ExpectTable] = Field(default_factory=list)
    _parameters: frozenset[str] = PrivateAttr(frozenset())
    _own_names: frozenset[str] = PrivateAttr(frozenset())
    _empty_arguments: list[str] = PrivateAttr(default_factory=list)

    @property
    def steps(self) -> dict[str, tuple[Template, ...]]:
        """The commands that are run around the program, by their keys."""
        service = self.service.commands if self.service else {}
        steps = {"setup": self.setup, "teardown": self.teardown}
        given = {key: words for key, words in steps.items() if words}
        return given | {f"service.{key}": words for key, words in service.items()}

    @property
    def has_flags_in_template(self) -> bool:
        """A parameter or a problem value that is called `flags` keeps its name."""
        is_named = any("flags" in file.template.names for file in self.templates.values())
        return bool(self.flags) and is_named and "flags" not in self._own_names

    @property
    def needs_reference(self) -> bool:
        return any(expectation.needs_reference for expectation in self.expect)

    @property
    def read_back(self) -> set[str]:
        """The streams and files that are read after a run."""
        measures = [*self.measure.values(), *([self.time] if self.time else [])]
        return {table.origin for table in self.expect} | {table.origin for table in measures}

    @property
    def measurements(self) -> frozenset[str]:
        return _MEASURED.union(self.measure, self.service.measurements if self.service else ())

    @property
    def printed_measurements(self) -> frozenset[str]:
        return frozenset(name for name, table in self.measure.items() if table.selector)

    @property
    def trusts_baseline(self) -> bool:
        return self.needs_reference and not self.reference

    @property
    def parameter_names(self) -> frozenset[str]:
        return self._parameters

    @property
    def run_names(self) -> set[str]:
        """The placeholders that have a value only during a run, such as a service's free port."""
        return self.service.placeholders - self._own_names if self.service else set()

    def with_placeholders(self, scope: Mapping[str, Value]) -> Mapping[str, Value]:
        """Adds a stand-in for what only a run knows, so that only inactive parameters lack."""
        return {**dict.fromkeys(self.run_names, PORT_STAND_IN), **scope} if self.service else scope

    def read_contents(self, folder: Path, names: Collection[str]) -> dict[str, Any]:
        contents = {}
        for name, file in self.templates.items():
            with located(key=f"command.templates.{name}"):
                if name in self.files:
                    raise StudyError("is also in command.files; remove it from one of them")
                own = self.placeholders("templates") - (set() if self.flags else {"flags"})
                contents[name] = file.read(folder, {*names, *own})
        return {"templates": contents} if contents else {}

    def as_written(self, data: Mapping[str, Any]) -> Mapping[str, Any]:
        sources = {name: file.source for name, file in self.templates.items()}
        return {**data, "templates": sources} if sources else data

    def bind(self, spec: Spec) -> None:
        self._parameters = frozenset(spec.parameters)
        self._own_names = self._parameters.union(spec.problem)
        empty = EmptyWords(spec)
        empty.mark_flags(self.flags)
        for words in (self.program, self.build, self.reference, *self.steps.values()):
            empty.mark_command(words or ())
        self._empty_arguments = empty.warnings

    def usages(self) -> Iterator[Usage]:
        yield from (Usage("program", word, True) for word in self.program)
        yield from (Usage("flags", flag, True) for flag in self.flags)
        yield from (Usage("build", word, True) for word in self.build or ())
        yield from (Usage(key, word, True) for key, words in self.steps.items() for word in words)
        yield from (Usage("reference", word, False) for word in self.reference or ())
        yield from (Usage(f"env.{name}", text, True) for name, text in self.env.items())
        yield from (Usage(f"files.{name}", text, False) for name, text in self.files.items())
        yield from (Usage(f"templates.{n}", f.template, True) for n, f in self.templates.items())
        if self.service and self.service.port:
            yield Usage("service.port", self.service.port, True)
        if self.stdin:
            yield Usage("stdin", self.stdin, True)
        for number, expectation in enumerate(self.expect, 1):
            for text in (expectation.equals, expectation.same_as, *(expectation.compare or ())):
                if isinstance(text, Template):
                    yield Usage(f"expect[{number}]", text, False)

    def essentials(self, spec: Spec) -> Iterator[Usage]:
        for usage in super().essentials(spec):
            is_option = isinstance(usage.content, Template) and usage.content.is_option
            is_word = is_option and usage.key != "stdin"
            if not is_word and not usage.key.startswith(("env.", "templates.")):
                yield usage

    def placeholders(self, key: str) -> set[str]:
        kind = "program" if key in self.steps else key.split("[")[0].split(".")[0]
        own = _PLACEHOLDERS.get(kind, {"device"})
        return own | (self.service.placeholders if self.service else set())

    def check_against(self, spec: Spec) -> None:
        if self.trusts_baseline and spec.baseline is None:
            raise StudyError(
                "nothing says what is right; add `equals`, a [baseline] or a `reference` command",
                "command.expect",
            )
        refuse_misplaced(self, self._own_names)
        used = {name for usage in self.usages() for name in usage.content.names}
        used |= {name for when in spec.conditions.values() for name in when.names}
        for name, listed in spec.parameters.items():
            if name not in used and len(listed) > 1:
                missed = (f.missed[name] for f in self.templates.values() if name in f.missed)
                places = "a template, command.flags" if self.templates else "command.flags"
                advice = next(missed, f"put {{{name}}} in {places} or command.env")
                raise StudyError(f"never reaches the program; {advice}", f"parameters.{name}")

    def warnings(self, spec: Spec, sources: Mapping[str, str]) -> list[str]:
        warnings = [remark for file in self.templates.values() for remark in file.remarks[:3]]
        warnings += dict.fromkeys(self._empty_arguments)
        if self.reference and self.service and spec.baseline is None:
            warnings += [
                "The reference asks a service that has each parameter's first value, and its "
                "answer is taken to be right. Add a [baseline] with settings that you trust."
            ]
        if not self.expect:
            warnings += [
                "Only the exit status is checked; add [[command.expect]] to check results."
            ]
        return warnings

    def read_sources(self, folder: Path) -> Mapping[str, str]:
        """The text that is filled in, and a digest of the file today, which shows a later edit."""
        return {
            file.source: file.text + digest(file.content(folder).hex())
            for file in self.templates.values()
        }

    def named_files(self, folder: Path, constants: Mapping[str, Value]) -> Iterator[NamedFile]:
        for word, path in Commands(self, folder, constants).files.items():
            yield NamedFile("program", word, path)
            for module in list(with_imports(path, set()))[1:] if path.suffix == ".py" else ():
                yield NamedFile("program", str(Path(word).with_name(module.name)), module)
        named = {f"files.{name}": source(constants) for name, source in self.files.items()}
        for number, expectation in enumerate(self.expect, 1):
            if expectation.same_as:
                named[f"expect[{number}].same_as"] = expectation.same_as(constants)
        for key, name in named.items():
            if name:
                yield from files_named(key, name, folder)
