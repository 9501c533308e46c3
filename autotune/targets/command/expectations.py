"""Holds a run's output to the `[[command.expect]]` tables."""

import tempfile
from pathlib import Path

from autotune.errors import RunError
from autotune.model import Request, Sample, Status, spell
from autotune.study.template import Template
from autotune.study.values import UNITS_S
from autotune.targets.backend import Rejection
from autotune.targets.command import comparison, output
from autotune.targets.command.folders import remove
from autotune.targets.command.process import Streams, tail
from autotune.targets.command.table import ExpectTable
from autotune.targets.command.workspace import Workspace
from autotune.targets.processes import describe_exit


class Expectations:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._expected: dict[int, dict[int, bytes]] = {}
        self.recorded: bytes | None = None
        """Expected results that the parent has not yet been given."""
        self.warnings: list[str] = []
        """Warnings about the study that the parent has not yet been given."""

    def knows(self, input: int) -> bool:
        return not self._workspace.table.needs_reference or input in self._expected

    def restore(self, input: int, packed: bytes) -> None:
        if not self.knows(input):
            self._expected[input] = comparison.unpack(packed)

    def record(self, input: int, folder: Path) -> None:
        """Takes the run that has just ended as the right one."""
        self._expected[input] = {
            index: self._extract(table, self._workspace.path(table.origin, folder))
            for index, table in enumerate(self._workspace.table.expect)
            if table.needs_reference
        }
        self.recorded = comparison.pack(self._expected[input])

    def validate(self, request: Request, folder: Path) -> None:
        known = self.knows(request.input)
        if not known and request.config != self._workspace.assignment.baseline:
            raise RunError("the baseline has not yet shown what the right output is")
        for index, table in enumerate(self._workspace.table.expect):
            if known or not table.needs_reference:
                judge = self._ask_program if table.compare else self._difference
                if reason := judge(index, request.input, folder):
                    raise Rejection(Status.WRONG, reason)
        if not known:
            self.record(request.input, folder)

    def measure(self, measurements: dict[str, float], folder: Path) -> Sample:
        for name, table in self._workspace.table.measure.items():
            measurements[name] = output.measure(table, self._workspace.path(table.origin, folder))
        printed = self._workspace.table.time
        if printed is None:
            return Sample(measurements["wall_s"], measurements)
        time_s = output.measure(printed, self._workspace.path(printed.origin, folder))
        if time_s <= 0:
            raise Rejection(Status.WRONG, f"printed a time of {time_s:g}; any run takes some time")
        return Sample(time_s * UNITS_S[printed.unit], measurements)

    def _extract(self, table: ExpectTable, path: Path) -> bytes:
        return comparison.extract(table, path, self._workspace.table.time)

    def _given_file(self, index: int, input: int) -> Path | None:
        assignment, same_as = (
            self._workspace.assignment,
            self._workspace.table.expect[index].same_as,
        )
        return assignment.folder / same_as(assignment.inputs[input]) if same_as else None

    def _difference(self, index: int, input: int, folder: Path) -> str | None:
        table = self._workspace.table.expect[index]
        got = self._extract(table, self._workspace.path(table.origin, folder))
        if (equals := table.equals) is not None:
            constants = self._workspace.assignment.inputs[input]
            text = equals(constants) if isinstance(equals, Template) else spell(equals)
            got, expected = got.replace(b"\r\n", b"\n").strip(), text.strip().encode()
            if table.pattern:  # Every match must equal the value.
                expected = b"\n".join([expected] * (got.count(b"\n") + 1))
        elif given := self._given_file(index, input):
            expected = self._extract(table, given)
        else:
            expected = self._expected[input][index]
        as_numbers = table.numeric or type(equals) in (int, float)
        return comparison.difference(table, got, expected, as_numbers=as_numbers)

    def _ask_program(self, index: int, input: int, folder: Path) -> str | None:
        workspace, table = self._workspace, self._workspace.table.expect[index]
        actual = workspace.path(table.origin, folder)
        own = Path(tempfile.mkdtemp(dir=workspace.folders.root))
        try:
            expected = self._given_file(index, input) or own / f"expected-{actual.name}"
            if table.needs_reference:
                expected.write_bytes(self._expected[input][index])
            argv = workspace.commands[input].compare(index, actual, expected)
            streams = Streams(own / "stdout", own / "stderr")
            code = workspace.run_comparison(argv, folder, streams)
            said = " ".join(f"{tail(streams.stdout)} {tail(streams.stderr)}".split())[-300:]
        finally:
            remove(own)
        return f"the comparison of {table.origin} {describe_exit(code)}: {said}" if code else None
