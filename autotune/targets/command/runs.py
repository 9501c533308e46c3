"""One checked run of a study's program, or of its reference."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from autotune.errors import RunError
from autotune.model import Request, Sample, Status
from autotune.targets.backend import Rejection
from autotune.targets.command.expectations import Expectations
from autotune.targets.command.process import Finished
from autotune.targets.command.workspace import HinderedError, Workspace
from autotune.targets.processes import SENT_FROM_OUTSIDE, describe_exit
from autotune.targets.sensors import Sensors

# A reference is often the slow, plain version of the program, so the trials' limit does not fit.
REFERENCE_TIMEOUT_S = 24 * 3600.0


class _KilledError(Rejection):
    """The program died of a signal that no fault of its own raises."""


class Runs:
    def __init__(self, workspace: Workspace, expectations: Expectations) -> None:
        self._workspace = workspace
        self._expectations = expectations
        self.last = Finished(0, {"wall_s": 0.0}, None)
        """How the latest run of the program ended, whether or not it was rejected."""

    def reference(self, input: int) -> None:
        with suppress(HinderedError):
            return self._reference(input, watched=True)
        return self._reference(input, watched=False)

    def run(self, request: Request, products: Path | None, *, watched: bool = False) -> Sample:
        """A program that somebody killed gets a second chance, as a worker does."""
        try:
            return self._run(request, products, watched)
        except _KilledError:
            self._workspace.folders.drop_kept()
            return self._run(request, products, watched)
        except HinderedError:
            self._workspace.folders.drop_kept()
            return self.run(request, products)

    @cached_property
    def _sensors(self) -> Sensors:
        return Sensors(self._workspace.assignment.device)

    def _reference(self, input: int, *, watched: bool) -> None:
        workspace, limit_s = self._workspace, REFERENCE_TIMEOUT_S
        commands = workspace.commands[input]
        argv, environment = commands.reference(), commands.environment({})
        workspace.watchdog.expect("setup", None)
        try:
            with workspace.folders.clean(workspace.files[input], None) as folder:
                workspace.folders.write(folder, commands.templates({}))
                finished = workspace.execute(
                    "reference",
                    argv,
                    folder,
                    environment,
                    limit_s,
                    watched=watched,
                    stdin=commands.stdin({}, folder),
                )
                self._require_success(finished, limit_s, cut_off=False)
                self._expectations.record(input, folder)
        except Rejection as failure:
            workspace.blame_disk()
            raise RunError(
                f"command.reference failed: {failure}\n{workspace.streams.tail()}"
            ) from None

    def _run(self, request: Request, products: Path | None, watched: bool) -> Sample:
        workspace, commands = self._workspace, self._workspace.commands[request.input]
        argv, environment = commands.program(request.config), commands.environment(request.config)
        limit_s = min(request.timeout_s, request.cut_off_s or request.timeout_s)
        workspace.watchdog.expect("setup", None)
        with workspace.folders.clean(workspace.files[request.input], products) as folder:
            workspace.folders.write(folder, commands.templates(request.config))
            stdin = commands.stdin(request.config, folder)
            energy_j = self._sensors.energy_j() if request.energy else None
            self.last = finished = workspace.execute(
                "run", argv, folder, environment, limit_s, watched=watched, stdin=stdin
            )
            measurements = dict(finished.measurements)
            if energy_j is not None:
                measurements["energy_j"] = self._sensors.energy_since(energy_j)
            try:
                self._require_success(finished, limit_s, cut_off=limit_s < request.timeout_s)
                sample = self._expectations.measure(measurements, folder)
                self._expectations.validate(request, folder)
            except Rejection as rejection:
                if finished.stopped != "output":
                    workspace.blame_disk()
                rejection.outcome = replace(rejection.outcome, log=workspace.output_tail(folder))
                raise
        return sample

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
            kind = _KilledError if finished.code in SENT_FROM_OUTSIDE else Rejection
            raise kind(Status.CRASHED, reason)
