"""A `[command]` study inside a worker."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from autotune.errors import RunError
from autotune.model import Config, Outcome, Request, Sample, Status
from autotune.targets.backend import Assignment, Backend, Rejection, Run, Watchdog
from autotune.targets.command.builds import Builds
from autotune.targets.command.expectations import Expectations
from autotune.targets.command.process import Finished
from autotune.targets.command.table import CommandTable
from autotune.targets.command.watching import WatchSchedule
from autotune.targets.command.workspace import Workspace
from autotune.targets.processes import SENT_FROM_OUTSIDE, describe_exit
from autotune.targets.sensors import Sensors

# A reference is often the slow, plain version of the program, so the trials' limit does not fit.
REFERENCE_TIMEOUT_S = 24 * 3600.0
LONG_S = 60.0
"""A run that takes longer is never made again only to time it better."""
SLACK = 0.05


class _DelayedError(Exception):
    """The watch made the run too slow to be a timing, so it is made again without."""


class _KilledError(Rejection):
    """The program died of a signal that no fault of its own raises."""


class CommandBackend(Backend):
    def __init__(self, assignment: Assignment, table: CommandTable, watchdog: Watchdog) -> None:
        self._table = table
        self._workspace = Workspace(assignment, table, watchdog)
        self._builds = Builds(self._workspace)
        self._expectations = Expectations(self._workspace)
        self._schedule = WatchSchedule(assignment.judged_by)
        self._is_first = False
        self._uncounted_s = 0.0

    def build(self, configs: Sequence[Config], alone: bool) -> list[Outcome | None]:
        failures: list[Outcome | None] = []
        for config in configs:
            try:
                self._builds.products(config, 0)
            except Rejection as rejection:
                failures.append(self._workspace.used.annotate(rejection.outcome))
            else:
                self._workspace.used.forget()  # The worker that runs it will report its files.
                failures.append(None)
        return failures

    def annotate(self, outcome: Outcome) -> Outcome:
        recorded, self._expectations.recorded = self._expectations.recorded, None
        warnings, self._expectations.warnings = self._expectations.warnings, []
        # The engine plans with this time, and later requests will need no extra run.
        elapsed_s, self._uncounted_s = outcome.elapsed_s - self._uncounted_s, 0.0
        outcome = replace(outcome, expected=recorded, warnings=tuple(warnings), elapsed_s=elapsed_s)
        return self._workspace.used.annotate(outcome)

    @contextmanager
    def load(self, request: Request) -> Iterator[Run]:
        if request.expected is not None:
            self._expectations.restore(request.input, request.expected)
        if self._table.reference and not self._expectations.knows(request.input):
            self._run_reference(request.input)
        products = self._builds.products(request.config, request.input, request.fresh)
        self._is_first = True

        def run(config: Config) -> Sample:
            """Any other configuration is run as a control, and is not cut off."""
            if config == request.config:
                return self._run(request, products)
            control = replace(request, config=config, cut_off_s=None)
            return self._run(control, self._builds.products(config, request.input))

        yield partial(self._expectations.checked, request, run)

    @cached_property
    def _sensors(self) -> Sensors:
        return Sensors(self._workspace.assignment.device)

    def _run_reference(self, input: int) -> None:
        workspace, limit_s = self._workspace, REFERENCE_TIMEOUT_S
        argv, environment = (
            workspace.commands[input].reference(),
            workspace.commands[input].environment({}),
        )
        workspace.watchdog.expect("setup", None)
        try:
            with workspace.folders.clean(workspace.files[input], None) as folder:
                finished = workspace.execute("reference", argv, folder, environment, limit_s)
                self._require_success(finished, limit_s, cut_off=False)
                self._expectations.record(input, folder)
        except Rejection as failure:
            raise RunError(
                f"command.reference failed: {failure}\n{workspace.streams.tail()}"
            ) from None

    def _run(self, request: Request, products: Path | None) -> Sample:
        is_first, self._is_first = self._is_first, False
        if is_first and request.cold:
            self._workspace.folders.drop_kept()
        if is_first and self._schedule.is_due(request):
            started = time.perf_counter()
            with suppress(_KilledError, _DelayedError):
                return self._run_once(request, products, watched=True)
            self._uncounted_s += time.perf_counter() - started
        # A program that somebody killed gets a second chance, as a worker does.
        with suppress(_KilledError):
            return self._run_once(request, products)
        return self._run_once(request, products)

    def _run_once(self, request: Request, products: Path | None, watched: bool = False) -> Sample:
        workspace, commands = self._workspace, self._workspace.commands[request.input]
        argv, environment = commands.program(request.config), commands.environment(request.config)
        limit_s = min(request.timeout_s, request.cut_off_s or request.timeout_s)
        workspace.watchdog.expect("setup", None)
        with workspace.folders.clean(workspace.files[request.input], products) as folder:
            energy_j = self._sensors.energy_j() if request.energy else None
            finished = workspace.execute("run", argv, folder, environment, limit_s, watched=watched)
            if watched:
                self._schedule.watched(request, finished.delay_s)
            if finished.stopped == "time" and finished.delay_s > SLACK * limit_s:
                raise _DelayedError
            measurements = dict(finished.measurements)
            if energy_j is not None:
                measurements["energy_j"] = self._sensors.energy_since(energy_j)
            try:
                self._require_success(finished, limit_s, cut_off=limit_s < request.timeout_s)
                sample = self._expectations.measure(measurements, folder)
                self._expectations.validate(request, folder)
            except Rejection as rejection:
                rejection.outcome = replace(rejection.outcome, log=workspace.output_tail(folder))
                raise
        self._schedule.passed(request.input, sample)
        is_timing = self._schedule.is_timing(sample, finished.delay_s)
        if is_timing or request.input or measurements["wall_s"] - finished.delay_s > LONG_S:
            return sample
        raise _DelayedError

    def _require_success(self, finished: Finished, limit_s: float, *, cut_off: bool) -> None:
        if finished.stopped == "time" and cut_off:
            raise Rejection(Status.CUT_OFF, f"stopped after {limit_s:.4g} s, far behind the leader")
        if finished.stopped == "time":
            raise Rejection(Status.TIMEOUT, f"the run was stopped after {limit_s:.4g} s")
        if finished.stopped == "output":
            limit = f"command.max_output_mb = {self._table.max_output_mb}"
            raise Rejection(Status.WRONG, f"printed more than {limit}")
        if finished.code != self._table.exit_status:
            reason = describe_exit(finished.code) + self._workspace.error_line()
            kind = _KilledError if finished.code in SENT_FROM_OUTSIDE else Rejection
            raise kind(Status.CRASHED, reason)
