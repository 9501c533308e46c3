"""Holds a run's output to the `[[command.expect]]` tables."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from autotune.errors import RunError
from autotune.formats.json_text import dumps
from autotune.model import Config, Request, Sample, Status, spell
from autotune.study.template import Template
from autotune.targets.backend import Rejection
from autotune.targets.command import results
from autotune.targets.command.auditing import Auditor
from autotune.targets.command.compare_program import CompareProgram
from autotune.targets.command.judging import Judge
from autotune.targets.command.measuring import Meter
from autotune.targets.command.output_tables import Structure
from autotune.targets.command.results import Result, Standard
from autotune.targets.command.workspace import Workspace

CONTROL_RUNS = 8
"""A new kind of difference gets this many control runs if they are quick. A known one gets one."""
CONTROL_S = 2.0
TICK_S = 1.05
"""A clock that is printed in whole seconds is sure to have changed after this long."""


class Expectations:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._table = workspace.table
        self._baseline = workspace.assignment.baseline
        self._standards = [Standard() for _ in workspace.assignment.inputs]
        self._judges: dict[tuple[int, int], Judge] = {}
        self._stored: set[tuple[int, int]] = set()
        """The input and the hash of each packed standard that has been sent or received."""
        self._notes: dict[int, str] = {}
        self._audited: set[int] = set()
        self._doubts: list[tuple[Judge, Result]] = []
        self._is_control = False
        self.recorded: bytes | None = None
        """Expected results that the parent has not yet been given."""
        self.warnings: list[str] = []
        """Warnings about the study that the parent has not yet been given."""

    def knows(self, input: int) -> bool:
        return not self._table.needs_reference or bool(self._standards[input].results)

    def restore(self, input: int, packed: bytes) -> None:
        if (input, hash(packed)) not in self._stored:
            self._stored.add((input, hash(packed)))
            self._standards[input] = Standard.unpack(packed)
            self._notes[input] = self._standards[input].notes()
            self._judges = {key: judge for key, judge in self._judges.items() if key[0] != input}

    def record(self, input: int, folder: Path) -> None:
        """Takes the run that has just ended as the right one."""
        self._standards[input].results = {
            index: self._extract(index, self._workspace.path(table.origin, folder))
            for index, table in enumerate(self._table.expect)
            if table.needs_reference
        }
        for index in self._standards[input].results:
            if not self._table.reference:
                self._judge(input, index).made_by_baseline()
        self._store(input)

    def measure(self, measurements: dict[str, float], folder: Path) -> Sample:
        standard, path = self._standards[0], self._workspace.path
        meter = Meter(standard.usual, self._warn, standard.is_of_first_release)
        for name, table in self._table.measure.items():
            measurements[name] = meter.measure(name, table, path(table.origin, folder))
        if printed := self._table.time:
            return Sample(meter.seconds(printed, path(printed.origin, folder)), measurements)
        return Sample(measurements["wall_s"], measurements)

    def validate(self, request: Request, folder: Path) -> None:
        """Raises `Rejection`, unless only a control run can decide. `checked` then does."""
        input, known = request.input, self.knows(request.input)
        if not known and request.config != self._baseline:
            raise RunError("the baseline has not yet shown what the right output is")
        for index, table in enumerate(self._table.expect):
            if known or not table.needs_reference:
                self._check(request, index, folder)
        if not known:
            self.record(input, folder)
        if request.audit and input not in self._audited:
            self._audited.add(input)
            judges = [self._judge(input, index) for index in range(len(self._table.expect))]
            for warning in Auditor(self._workspace, input, folder).warnings(judges):
                self._warn(warning)

    def checked(self, request: Request, run: Callable[[Config], Sample]) -> Sample:
        """Runs the request's configuration, and then the control runs that its result calls for."""
        self._doubts = []
        sample = run(request.config)
        if self._doubts:
            self._run_controls(request, run)
        self._store(request.input)
        if reason := self._objection(request.config):
            raise Rejection(Status.WRONG, reason)
        return sample

    def _check(self, request: Request, index: int, folder: Path) -> None:
        table = self._table.expect[index]
        path, judge = self._workspace.path(table.origin, folder), self._judge(request.input, index)
        if table.compare:
            reason = CompareProgram(self._workspace, request.input, judge).objection(path, folder)
        else:
            got = self._extract(index, path)
            if self._is_control:
                return judge.learn(got)
            if self._baseline is None and request.audit and table.equals is not None:
                judge.loosen(got, "leading")  # No baseline can show that the pattern means this.
            if judge.needs_control(got, request.config):
                return self._doubts.append((judge, got))
            reason = judge.difference(got, request.config)
        if reason:
            raise Rejection(Status.WRONG, reason)
        return None

    def _run_controls(self, request: Request, run: Callable[[Config], Sample]) -> None:
        """Without a baseline, the configuration's own runs show what varies."""
        control, started = self._baseline or request.config, time.monotonic()
        is_new = [judge.is_new_doubt(got) for judge, got in self._doubts]
        runs = CONTROL_RUNS if any(is_new) else 1
        self._is_control = True
        try:
            if control == request.config:
                for judge, got in self._doubts:
                    judge.learn(got)
            for number in range(runs):
                is_blind = any(judge.expected.fields is None for judge, _ in self._doubts)
                is_late = number and time.monotonic() - started > CONTROL_S
                if is_late or not (is_blind or self._objection(request.config)):
                    break
                if number and number == runs - 1 and control == request.config:
                    time.sleep(max(0.0, started + TICK_S - time.monotonic()))
                with suppress(Rejection):  # The engine finds out by itself if the baseline fails.
                    run(control)
        finally:
            self._is_control = False
        for judge, _ in self._doubts:
            judge.excuse_baseline()

    def _objection(self, config: Config) -> str | None:
        reasons = (judge.difference(got, config) for judge, got in self._doubts)
        return next(filter(None, reasons), None)

    def _judge(self, input: int, index: int) -> Judge:
        if (input, index) not in self._judges:
            standard, expected = self._standards[input], self._expected(input, index)
            judge = Judge(self._table, index, standard, expected, self._baseline, self._warn)
            judge.allow_leading_digits()
            self._judges[input, index] = judge
        return self._judges[input, index]

    def _expected(self, input: int, index: int) -> Result:
        table, assignment = self._table.expect[index], self._workspace.assignment
        constants, clock = assignment.inputs[input], self._table.time
        if isinstance(equals := table.equals, Structure):
            return Result.of(dumps(equals.value).encode())
        if equals is not None:
            value = equals(constants) if isinstance(equals, Template) else equals
            return Result.of((dumps(value) if table.path else spell(value).strip()).encode())
        if table.same_as and not table.compare:
            return results.given(table, assignment.folder / table.same_as(constants), clock)
        return self._standards[input].results.get(index, Result.of(b""))

    def _extract(self, index: int, path: Path) -> Result:
        return results.extract(self._table.expect[index], path, self._table.time)

    def _store(self, input: int) -> None:
        """Hands the standard to the parent whenever something has been added to it."""
        if self._standards[input].is_of_first_release:
            return
        notes = self._standards[input].notes()
        if self.knows(input) and notes != self._notes.get(input, Standard().notes()):
            self._notes[input], self.recorded = notes, self._standards[input].pack()
            self._stored.add((input, hash(self.recorded)))

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
