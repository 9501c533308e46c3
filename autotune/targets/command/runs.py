"""One checked run of a study's program, or of its reference."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from autotune.errors import RunError
from autotune.model import Request, Sample, Status
from autotune.targets.backend import Rejection
from autotune.targets.cleanup import CleanupRecord
from autotune.targets.command.expectations import Expectations
from autotune.targets.command.fixture import Fixture
from autotune.targets.command.process import Finished
from autotune.targets.command.service import PortTakenError
from autotune.targets.command.workspace import HinderedError, KilledError, Workspace
from autotune.targets.processes import SENT_FROM_OUTSIDE, describe_exit
from autotune.targets.sensors import Sensors

# A reference is often the slow, plain version of the program, so the trials' limit does not fit.
REFERENCE_TIMEOUT_S = 24 * 3600.0
PORT_ATTEMPTS = 3
_NOT_RUN = Finished(0, {"wall_s": 0.0}, None)

T = TypeVar("T")


class Runs:
    def __init__(self, workspace: Workspace, expectations: Expectations) -> None:
        self._workspace = workspace
        self._expectations = expectations
        self._cleanup_record = CleanupRecord(workspace.assignment.work)
        self.last = _NOT_RUN
        """How the latest run of the program ended, whether or not it was rejected."""

    def reference(self, input: int) -> None:
        with suppress(HinderedError):
            return _on_a_free_port(partial(self._reference, input, watched=True))
        return _on_a_free_port(partial(self._reference, input, watched=False))

    def run(self, request: Request, products: Path | None, *, watched: bool = False) -> Sample:
        """A program that somebody killed gets a second chance, as a worker does."""
        attempt = partial(_on_a_free_port, partial(self._run, request, products, watched))
        try:
            try:
                return attempt()
            except KilledError:
                self._workspace.folders.drop_kept()
                return attempt()
        except HinderedError:
            self._workspace.folders.drop_kept()
            return self.run(request, products)

    @cached_property
    def _sensors(self) -> Sensors:
        return Sensors(self._workspace.assignment.device)

    def _reference(self, input: int, *, watched: bool) -> None:
        workspace, limit_s = self._workspace, REFERENCE_TIMEOUT_S
        fixture = Fixture(workspace, self._cleanup_record, input, {})
        workspace.watchdog.expect("setup", None)
        try:
            with (
                workspace.folders.clean(workspace.files[input], None) as folder,
                fixture.around(folder, watched=watched),
            ):
                commands = workspace.commands[input]
                finished = workspace.execute(
                    "reference",
                    commands.reference(),
                    folder,
                    commands.environment({}),
                    limit_s,
                    watched=watched,
                    stdin=commands.stdin({}, folder),
                    is_pointless=fixture.has_failed,
                )
                with self._explaining(folder, finished):
                    fixture.require_service()
                    self._require_success(finished, limit_s, cut_off=False)
                    self._expectations.record(input, folder)
        except Rejection as failure:
            log = failure.outcome.log or ""
            raise RunError(f"command.reference failed: {failure}\n{log}") from None

    def _run(self, request: Request, products: Path | None, watched: bool) -> Sample:
        workspace = self._workspace
        fixture = Fixture(workspace, self._cleanup_record, request.input, request.config)
        workspace.watchdog.expect("setup", None)
        self.last = _NOT_RUN
        try:
            with (
                workspace.folders.clean(workspace.files[request.input], products) as folder,
                fixture.around(folder, watched=watched),
            ):
                sample = self._measure(request, folder, fixture, watched)
        finally:
            self.last = replace(self.last, files=self.last.files | fixture.files)
        return replace(sample, measurements={**sample.measurements, **fixture.measurements})

    def _measure(self, request: Request, folder: Path, fixture: Fixture, watched: bool) -> Sample:
        workspace, commands = self._workspace, self._workspace.commands[request.input]
        argv, environment = commands.program(request.config), commands.environment(request.config)
        limit_s = min(request.timeout_s, request.cut_off_s or request.timeout_s)
        stdin = commands.stdin(request.config, folder)
        energy_j = self._sensors.energy_j() if request.energy else None
        finished = workspace.execute(
            "run",
            argv,
            folder,
            environment,
            limit_s,
            watched=watched,
            stdin=stdin,
            is_pointless=fixture.has_failed,
        )
        measurements = dict(finished.measurements)
        if energy_j is not None:
            measurements["energy_j"] = self._sensors.energy_since(energy_j)
        self.last = fixture.with_delay(finished, limit_s)
        with self._explaining(folder, finished):
            fixture.require_service()
            self._require_success(finished, limit_s, cut_off=limit_s < request.timeout_s)
            sample = self._expectations.measure(measurements, folder)
            self._expectations.validate(request, folder)
        return sample

    @contextmanager
    def _explaining(self, folder: Path, finished: Finished) -> Iterator[None]:
        """Adds the program's output to a rejection, unless the disk is at fault."""
        try:
            yield
        except Rejection as rejection:
            if finished.stopped != "output":
                self._workspace.blame_disk()
            rejection.outcome = replace(rejection.outcome, log=self._workspace.output_tail(folder))
            raise

    def _require_success(self, finished: Finished, limit_s: float, *, cut_off: bool) -> None:
        table = self._workspace.table
        if finished.stopped == "time" and cut_off:
            raise Rejection(Status.CUT_OFF, f"stopped after {limit_s:.4g} s, far behind the leader")
        if finished.stopped == "time":
            raise Rejection(Status.TIMEOUT, f"the run was stopped after {limit_s:.4g} s")
        if finished.stopped == "output":
            limit = f"command.max_output_mb = {table.max_output_mb}"
            raise Rejection(Status.WRONG, f"printed more than {limit}")
        if finished.code != table.exit_status:
            reason = describe_exit(finished.code) + self._workspace.error_line()
            kind = KilledError if finished.code in SENT_FROM_OUTSIDE else Rejection
            raise kind(Status.CRASHED, reason)


def _on_a_free_port(run: Callable[[], T]) -> T:
    """Another process may take a port between its choice and the service's start."""
    for _ in range(PORT_ATTEMPTS - 1):
        with suppress(PortTakenError):
            return run()
    return run()
