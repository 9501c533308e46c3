"""The target of a `[command]` study."""

import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path

from autotune.model import Config, Device, Value
from autotune.study.names import device_names
from autotune.study.schema import Spec
from autotune.study.template import Flag, Template, fill_flags
from autotune.targets.backend import Assignment, Backend, Watchdog
from autotune.targets.base import Driver, Target
from autotune.targets.capabilities import Building, Capabilities, Messages
from autotune.targets.command.argv import FLAGS, Commands, fill_templates, partly_filled
from autotune.targets.command.table import CommandTable
from autotune.targets.exports import ExportedFile, Exports, WholeCommand
from autotune.targets.host import MAX_BUILDERS, cores, host_device
from autotune.targets.opencl.driver import OPENCL

CUT_OFF_FACTOR = 1.5
PRINTED_CUT_OFF_FACTOR = 3.0
"""A program that prints its own time may spend longer than that on setting up."""


class CommandExports(Exports):
    """A program's switches and variables, exactly as they were measured."""

    def __init__(self, table: CommandTable, constants: Mapping[str, Value]) -> None:
        self._table = table
        self._constants = constants
        self.flags = table.flags

    def words(self, config: Config) -> list[str]:
        return partly_filled(self._table, self.flags, {**self._constants, **config})

    def variables(self, config: Config) -> dict[str, str]:
        table, scope = self._table, {**self._constants, **config}
        known = table.with_placeholders(scope)
        return {name: t.partly(scope) for name, t in table.env.items() if not t.lacks(known)}

    def environment(self, config: Config) -> dict[str, str]:
        return self.variables(config)

    def command(self, config: Config) -> WholeCommand | None:
        table, scope = self._table, {"python": sys.executable, **self._constants, **config}
        varies = any(w.names & config.keys() for w in (*table.program, table.stdin) if w)
        if (self.flags and not varies) or table.build or table.steps or table.templates:
            return None
        flags = [] if any(word.text == FLAGS for word in table.program) else [Template(FLAGS)]
        parts = (self.flags if w.text == FLAGS else [Flag((w,))] for w in (*table.program, *flags))
        words = fill_flags([flag for part in parts for flag in part], scope)
        return WholeCommand(words, table.stdin.partly(scope) if table.stdin else "", varies)

    def files(self, config: Config) -> dict[str, ExportedFile]:
        table = self._table
        return {
            name: ExportedFile(*filled, table.templates[name].is_source)
            for name, filled in fill_templates(table, {**self._constants, **config}).items()
        }

    def warnings(self, format: str, parameters: Mapping[str, Sequence[Value]]) -> list[str]:
        table = self._table
        templates = [file.template for file in table.templates.values()]
        carriers: dict[str, Iterable[Flag | Template]] = {
            "cmdline": self.flags,
            "boinc": self.flags,
            "env": table.env.values(),
            "files": [*templates, *(self.flags if table.has_flags_in_template else ())],
        }
        if format not in carriers:
            return []
        carried = {name for carrier in carriers[format] for name in carrier.names}
        warnings = []
        if left := [n for n, values in parameters.items() if n not in carried and values[1:]]:
            warnings.append(
                f"This format does not carry {', '.join(left)}: `cmdline` has the flags, `env` "
                f"the variables, {'`files` the templates, ' * bool(templates)}and `json` every "
                "parameter."
            )
        return warnings + [
            f"`{{{name}}}` has a value only during a run, so it is left for you to fill in."
            for name in sorted(carried & table.run_names)
        ]


class CommandTarget(Target[CommandTable]):
    table_type = CommandTable
    description = "The target is a program."
    starts_programs = True
    messages = Messages(
        varying_result="If the output differs from run to run, as a time or a date does, give "
        "[[command.expect]] a `pattern` or a `json` path for the part that must be the same."
    )
    shows_sweeps = True
    report_columns = ("context_switches",)

    def capabilities(self, device: Device) -> Capabilities:
        factor = PRINTED_CUT_OFF_FACTOR if self.table.time else CUT_OFF_FACTOR
        return Capabilities(
            cut_off_factor=factor, keeps_state=bool(self.table.keep), warmup_runs=self.table.warmup
        )

    def building(self, device: Device | None) -> Building:
        return Building(min(cores(), MAX_BUILDERS) if self.table.build else 0)

    def devices_from(self, spec: Spec, selectors: Sequence[str]) -> Driver | None:
        """A program runs on the host, unless the study or the call speaks of an OpenCL device."""
        on_host = list(selectors) in ([], ["cpu"])
        return None if on_host and device_names(spec) <= host_device().scope.keys() else OPENCL

    def exports(self, constants: Mapping[str, Value]) -> CommandExports:
        return CommandExports(self.table, constants)

    def invocation(
        self, folder: Path, constants: Mapping[str, Value]
    ) -> Callable[[Config], Hashable]:
        return Commands(self.table, folder, constants).invocation

    def open(self, assignment: Assignment, watchdog: Watchdog) -> Backend:
        from autotune.targets.command.backend import CommandBackend

        return CommandBackend(assignment, self.table, watchdog)
