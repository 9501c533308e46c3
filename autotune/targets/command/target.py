"""A `[command]` study inside a worker."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from autotune.errors import RunError
from autotune.model import Config, Outcome, Request, Sample, Status
from autotune.study.command import CommandTable
from autotune.study.values import UNITS_S
from autotune.targets.base import Assignment, Rejection, Supervisor
from autotune.targets.command import output
from autotune.targets.command.bench import Bench
from autotune.targets.command.builds import Builds
from autotune.targets.command.process import Finished
from autotune.targets.command.validation import Validator
from autotune.targets.processes import SENT_FROM_OUTSIDE, describe_exit
from autotune.targets.sensors import Sensors

# A reference is often the slow, plain version of the program, so the trials' limit does not fit.
REFERENCE_TIMEOUT_S = 24 * 3600.0


class _KilledError(Rejection):
    """The program died of a signal that no fault of its own raises."""


@dataclass
class CommandRunner:
    once: Callable[[], Sample]
    warms_up: bool = False

    def run(self) -> Sample:
        return self.once()


class CommandTarget:
    def __init__(self, assignment: Assignment, table: CommandTable, supervisor: Supervisor) -> None:
        self._table = table
        self._bench = Bench(assignment, table, supervisor)
        self._builds = Builds(self._bench)
        self._validator = Validator(self._bench)

    def build(self, configs: Sequence[Config], alone: bool) -> list[Outcome | None]:
        failures: list[Outcome | None] = []
        for config in configs:
            try:
                self._builds.products(config, 0)
            except Rejection as rejection:
                failures.append(rejection.outcome)
            else:
                failures.append(None)
        return failures

    def take_expected(self) -> bytes | None:
        recorded, self._validator.recorded = self._validator.recorded, None
        return recorded

    @contextmanager
    def load(self, request: Request) -> Iterator[CommandRunner]:
        if request.expected is not None:
            self._validator.restore(request.input, request.expected)
        if self._table.reference and not self._validator.knows(request.input):
            self._run_reference(request.input)
        products = self._builds.products(request.config, request.input, request.fresh)
        yield CommandRunner(partial(self._run, request, products))

    @cached_property
    def _sensors(self) -> Sensors:
        return Sensors(self._bench.assignment.device)

    def _run_reference(self, input: int) -> None:
        bench, limit_s = self._bench, REFERENCE_TIMEOUT_S
        argv, environment = bench.commands[input].reference(), bench.commands[input].environment({})
        bench.supervisor.expect("setup", None)
        try:
            with bench.folders.clean(bench.files[input], None) as folder:
                finished = bench.execute("reference", argv, folder, environment, limit_s)
                self._require_success(finished, limit_s, cut_off=False)
                self._validator.record(input, folder)
        except Rejection as failure:
            raise RunError(f"command.reference failed: {failure}\n{bench.streams.tail()}") from None

    def _run(self, request: Request, products: Path | None) -> Sample:
        """A program that somebody killed gets a second chance, as a worker does."""
        with suppress(_KilledError):
            return self._run_once(request, products)
        return self._run_once(request, products)

    def _run_once(self, request: Request, products: Path | None) -> Sample:
        bench, commands = self._bench, self._bench.commands[request.input]
        argv, environment = commands.program(request.config), commands.environment(request.config)
        limit_s = min(request.timeout_s, request.cut_off_s or request.timeout_s)
        bench.supervisor.expect("setup", None)
        with bench.folders.clean(bench.files[request.input], products) as folder:
            energy_j = self._sensors.energy_j() if request.energy else None
            finished = bench.execute("run", argv, folder, environment, limit_s)
            measurements = dict(finished.measurements)
            if energy_j is not None:
                measurements["energy_j"] = self._sensors.energy_since(energy_j)
            try:
                self._require_success(finished, limit_s, cut_off=limit_s < request.timeout_s)
                sample = self._measure(measurements, folder)
                self._validator.validate(request, folder)
            except Rejection as rejection:
                rejection.outcome = replace(rejection.outcome, log=bench.output_tail(folder))
                raise
        return sample

    def _require_success(self, finished: Finished, limit_s: float, *, cut_off: bool) -> None:
        if finished.stopped == "time" and cut_off:
            raise Rejection(Status.CUT_OFF, f"stopped after {limit_s:.4g} s, far behind the leader")
        if finished.stopped == "time":
            raise Rejection(Status.TIMEOUT, f"the run was stopped after {limit_s:.4g} s")
        if finished.stopped == "output":
            limit = f"command.max_output_mb = {self._table.max_output_mb}"
            raise Rejection(Status.WRONG, f"printed more than {limit}")
        if finished.code != self._table.exit_status:
            reason = describe_exit(finished.code) + self._bench.last_words()
            kind = _KilledError if finished.code in SENT_FROM_OUTSIDE else Rejection
            raise kind(Status.CRASHED, reason)

    def _measure(self, measurements: dict[str, float], folder: Path) -> Sample:
        for name, table in self._table.measure.items():
            measurements[name] = output.measure(table, self._bench.path(table.origin, folder))
        printed = self._table.time
        if printed is None:
            return Sample(measurements["wall_s"], measurements)
        time_s = output.measure(printed, self._bench.path(printed.origin, folder))
        if time_s <= 0:
            raise Rejection(Status.WRONG, f"printed a time of {time_s:g}; any run takes some time")
        return Sample(time_s * UNITS_S[printed.unit], measurements)
