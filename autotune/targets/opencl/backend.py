"""An `[opencl]` study inside a worker."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial

import pyopencl as cl

from autotune.errors import DeviceError, RunError, StudyError
from autotune.model import Config, Outcome, Request, Status
from autotune.targets.backend import Assignment, Backend, Rejection, Run, Watchdog
from autotune.targets.device.data import Arrays, Data, load_data
from autotune.targets.device.effects import idle_warnings
from autotune.targets.device.plans import plan
from autotune.targets.device.problem import Problem
from autotune.targets.opencl.checker import OpenCLChecker
from autotune.targets.opencl.devices import open_device
from autotune.targets.opencl.kernels import bind
from autotune.targets.opencl.programs import Programs
from autotune.targets.opencl.runner import KernelRunner, OpenCLProblem
from autotune.targets.opencl.table import OpenCLTable
from autotune.targets.sensors import Sensors

SETUP_TIMEOUT_S = 600.0


class OpenCLBackend(Backend):
    def __init__(self, assignment: Assignment, table: OpenCLTable, watchdog: Watchdog) -> None:
        warnings.simplefilter("ignore", cl.CompilerWarning)
        self._assignment = assignment
        self._table = table
        self._watchdog = watchdog
        with self._setting_up():
            self._context, _ = open_device(assignment.device)
        # Asking PoCL for a binary costs more than building the program a second time.
        hand_over = assignment.device.type != "cpu"
        self._programs = Programs(self._context, assignment, watchdog, hand_over)
        self._problems: dict[int, OpenCLProblem] = {}
        self._warnings: list[str] = []

    def build(self, configs: Sequence[Config], alone: bool) -> list[Outcome | None]:
        self._watchdog.expect("build", self._assignment.build_timeout_s)
        compilations = []
        for config in configs:
            try:
                launches = plan(self._assignment, self._table, config, 0).launches
            except Rejection:  # The worker that measures will report it.
                launches = ()
            compilations.append([launch.compilation for launch in launches])
        failures = self._programs.build_ahead(
            [compilation for own in compilations for compilation in own], alone
        )
        return [
            next((failures[u].outcome for u in own if u in failures), None) for own in compilations
        ]

    @contextmanager
    def load(self, request: Request) -> Iterator[Run]:
        problem = self._problem(request)
        if request.audit and request.input == 0:
            self._warnings += idle_warnings(self._assignment, self._table, request.config)
        try:
            yield self._runner(problem, request).run
        except cl.Error as error:
            raise Rejection(Status.CRASHED, f"the device failed: {error}", taints=True) from None

    def annotate(self, outcome: Outcome) -> Outcome:
        found, self._warnings = tuple(self._warnings), []
        return replace(outcome, warnings=found, read=frozenset(self._programs.headers))

    @cached_property
    def _queue(self) -> cl.CommandQueue:
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        return cl.CommandQueue(self._context, properties=profiling)

    @cached_property
    def _checker(self) -> OpenCLChecker:
        outputs = [] if self._table.compare else self._table.outputs
        return OpenCLChecker(self._queue, [self._table.buffers[name].dtype for name in outputs])

    @cached_property
    def _sensors(self) -> Sensors:
        return Sensors(self._assignment.device)

    @contextmanager
    def _setting_up(self) -> Iterator[None]:
        self._watchdog.expect("setup", SETUP_TIMEOUT_S)
        try:
            yield
        except cl.Error as error:
            raise DeviceError(
                f"cannot set up the buffers on {self._assignment.device.name}: {error}. If other "
                "programs hold its memory, stop them or pass a lower --jobs; run again to resume"
            ) from None

    def _problem(self, request: Request) -> OpenCLProblem:
        """The timed problem stays on the device, beside the check that was last used."""
        if request.input not in self._problems:
            self._problems = {input: kept for input, kept in self._problems.items() if input == 0}
            self._watchdog.expect("reference", None)
            run_baseline = partial(self._run_baseline, request)
            data = load_data(self._assignment, self._table, request.input, run_baseline)
            self._problems[request.input] = self._upload(request.input, data)
        return self._problems[request.input]

    def _upload(self, input: int, data: Data) -> OpenCLProblem:
        with self._setting_up():
            return Problem(self._checker, self._assignment, self._table, input, data)

    def _run_baseline(self, request: Request, data: Data) -> Arrays:
        assert self._assignment.baseline is not None
        problem = self._upload(request.input, data)
        own = Request(
            self._assignment.baseline, request.input, timeout_s=SETUP_TIMEOUT_S, proven=False
        )
        try:
            self._runner(problem, own).run()
        except (Rejection, cl.Error) as failure:
            raise RunError(f"the baseline, which is the reference, failed: {failure}") from None
        return problem.outputs()

    def _runner(self, problem: OpenCLProblem, request: Request) -> KernelRunner:
        assignment = self._assignment
        self._watchdog.expect("build", assignment.build_timeout_s)
        planned = plan(assignment, self._table, request.config, request.input)
        problem.provide(planned.scratch)
        if request.fresh:
            self._programs.build_afresh(planned.launches[0].compilation)
        kernels = []
        for launch in planned.launches:
            get = partial(self._programs.get, launch.compilation, from_source=not request.proven)
            built = get(alone=request.alone)
            if built.suffix and not built.holds(launch.kernel):
                built = get(alone=True)
            try:
                kernels.append((launch, bind(built, launch, problem.buffers, assignment.device)))
            except StudyError as error:
                if not request.proven:
                    raise
                raise Rejection(Status.LAUNCH_FAILED, error.message) from None
        compile_s = (
            1
            + 3
            * len({launch.compilation for launch in planned.launches})
            * self._programs.slowest_build_s
        )
        sensors = self._sensors if request.energy else None
        return KernelRunner(
            self._queue, problem, kernels, self._watchdog, request.timeout_s, compile_s, sensors
        )
