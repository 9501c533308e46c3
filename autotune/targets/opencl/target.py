"""An `[opencl]` study inside a worker."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial

import pyopencl as cl

from autotune.errors import DeviceError, RunError, StudyError
from autotune.model import Config, Outcome, Request, Status
from autotune.study.opencl import OpenCLTable
from autotune.targets.base import Assignment, Rejection, Supervisor
from autotune.targets.opencl.checker import Checker
from autotune.targets.opencl.data import Arrays, Data, load_data
from autotune.targets.opencl.devices import open_device
from autotune.targets.opencl.kernels import bind
from autotune.targets.opencl.plans import plan
from autotune.targets.opencl.problem import Problem
from autotune.targets.opencl.programs import Programs
from autotune.targets.opencl.runner import KernelRunner
from autotune.targets.sensors import Sensors

SETUP_TIMEOUT_S = 600.0


class OpenCLTarget:
    def __init__(self, assignment: Assignment, table: OpenCLTable, supervisor: Supervisor) -> None:
        warnings.simplefilter("ignore", cl.CompilerWarning)
        self._assignment = assignment
        self._table = table
        self._supervisor = supervisor
        with self._setting_up():
            self._context, _ = open_device(assignment.device)
        # Asking PoCL for a binary costs more than building the program a second time.
        hand_over = assignment.device.type != "cpu"
        self._programs = Programs(self._context, assignment, supervisor, hand_over)
        self._problems: dict[int, Problem] = {}

    def build(self, configs: Sequence[Config], alone: bool) -> list[Outcome | None]:
        self._supervisor.expect("build", self._assignment.build_timeout_s)
        units = []
        for config in configs:
            try:
                launches = plan(self._assignment, self._table, config, 0).launches
            except Rejection:  # the worker that measures will say so
                launches = ()
            units.append([launch.unit for launch in launches])
        failures = self._programs.build_ahead([unit for own in units for unit in own], alone)
        return [next((failures[u].outcome for u in own if u in failures), None) for own in units]

    def take_expected(self) -> None:
        """A kernel's reference is computed again by each run."""

    @contextmanager
    def load(self, request: Request) -> Iterator[KernelRunner]:
        problem = self._problem(request)
        try:
            yield self._runner(problem, request)
        except cl.Error as error:
            raise Rejection(Status.CRASHED, f"the device failed: {error}", taints=True) from None

    @cached_property
    def _queue(self) -> cl.CommandQueue:
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        return cl.CommandQueue(self._context, properties=profiling)

    @cached_property
    def _checker(self) -> Checker:
        outputs = [] if self._table.compare else self._table.outputs
        return Checker(self._queue, [self._table.buffers[name].dtype for name in outputs])

    @cached_property
    def _sensors(self) -> Sensors:
        return Sensors(self._assignment.device)

    @contextmanager
    def _setting_up(self) -> Iterator[None]:
        self._supervisor.expect("setup", SETUP_TIMEOUT_S)
        try:
            yield
        except cl.Error as error:
            raise DeviceError(
                f"cannot set up the buffers on {self._assignment.device.name}: {error}. If other "
                "programs hold its memory, stop them or pass a lower --jobs; run again to resume"
            ) from None

    def _problem(self, request: Request) -> Problem:
        """The timed problem stays on the device, beside the check that was last used."""
        if request.input not in self._problems:
            self._problems = {input: kept for input, kept in self._problems.items() if input == 0}
            self._supervisor.expect("reference", None)
            run_baseline = partial(self._run_baseline, request)
            data = load_data(self._assignment, self._table, request.input, run_baseline)
            self._problems[request.input] = self._upload(request.input, data)
        return self._problems[request.input]

    def _upload(self, input: int, data: Data) -> Problem:
        with self._setting_up():
            return Problem(self._queue, self._checker, self._assignment, self._table, input, data)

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

    def _runner(self, problem: Problem, request: Request) -> KernelRunner:
        assignment = self._assignment
        self._supervisor.expect("build", assignment.build_timeout_s)
        planned = plan(assignment, self._table, request.config, request.input)
        problem.provide(planned.scratch)
        if request.fresh:
            self._programs.build_afresh(planned.launches[0].unit)
        kernels = []
        for launch in planned.launches:
            get = partial(self._programs.get, launch.unit, from_source=not request.proven)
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
            + 3 * len({launch.unit for launch in planned.launches}) * self._programs.slowest_build_s
        )
        sensors = self._sensors if request.energy else None
        return KernelRunner(
            self._queue, problem, kernels, self._supervisor, request.timeout_s, compile_s, sensors
        )
