"""An `[opencl]` study inside a worker."""

import math
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pyopencl as cl

from autotune.errors import DeviceError, RunError, StudyError
from autotune.model import Config, Outcome, Request, Status
from autotune.targets.backend import Assignment, Backend, Rejection, Run, Watchdog
from autotune.targets.device.arguments import Doubt, MisfitError
from autotune.targets.device.data import Data, buffer_shapes, load_data
from autotune.targets.device.effects import idle_warnings
from autotune.targets.device.kept import Arrays
from autotune.targets.device.plans import Launch, plan
from autotune.targets.device.problem import Problem
from autotune.targets.device.timer import EventTimer
from autotune.targets.device.unread import unread_warnings
from autotune.targets.functions import ACCESSES
from autotune.targets.opencl.checker import OpenCLChecker
from autotune.targets.opencl.devices import open_device
from autotune.targets.opencl.kernels import Binder
from autotune.targets.opencl.programs import Programs
from autotune.targets.opencl.runner import KernelRunner, OpenCLProblem
from autotune.targets.opencl.signatures import Signatures
from autotune.targets.opencl.table import OpenCLTable
from autotune.targets.sensors import Sensors

SETUP_TIMEOUT_S = 600.0
SMALL_PROBLEM = 0.01
"""Buffers up to this share of the device's memory can be held by several workers, with copies."""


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
        self._signatures = Signatures(self._programs, lambda: self._queue, assignment.work)
        self._timer = EventTimer(assignment.work, assignment.device.timer_resolution_s)
        self._warnings: list[str] = []
        self._doubts: list[Doubt] = []
        self._request: Request | None = None
        self._has_audited_parameters = False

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
        self._request, self._doubts = request, []
        problem = self._problem(request)
        problem.unread_differences.clear()
        if request.audit and request.input == 0 and not self._has_audited_parameters:
            self._has_audited_parameters = True
            self._warnings += idle_warnings(self._assignment, self._table, request.config)
        try:
            if not problem.is_settled and self._assignment.baseline not in (None, request.config):
                self._run_baseline(request, problem, "which shows how much rounding is right")
            yield self._runner(problem, request).run
        except cl.Error as error:
            reason = f"the device failed: {error}{self._likely_cause(request)}"
            raise Rejection(Status.CRASHED, reason, taints=True) from None
        except Rejection as rejection:
            if rejection.outcome.status is Status.WRONG:
                reason = f"{rejection}{self._likely_cause(request)}"
                rejection.outcome = replace(rejection.outcome, reason=reason)
            raise

    def prepare(self, request: Request) -> bool:
        device, table = self._assignment.device, self._table
        shapes = buffer_shapes(table, self._assignment.inputs[request.input], device)
        size = sum(math.prod(shapes[n]) * np.dtype(table.buffers[n].dtype).itemsize for n in shapes)
        if size > SMALL_PROBLEM * int(device.limits["global_mem_size"]):
            return False
        self._problem(request)
        return True

    def annotate(self, outcome: Outcome) -> Outcome:
        found, self._warnings = self._warnings + self._timer.warnings, []
        if self._request and outcome.status is Status.OK:
            found += self._warnings_after_passing(self._request)
        read, written = ACCESSES.to_track(self._programs.headers, self._assignment.work)
        return replace(outcome, warnings=tuple(found), read=read, written=written)

    def _warnings_after_passing(self, request: Request) -> Iterator[str]:
        table, problem = self._table, self._problems[request.input]
        yield from (d.text for d in self._doubts if d.always_warns or table.trusts_baseline)
        if table.compare:
            differences, work = problem.unread_differences, self._assignment.work
            yield from unread_warnings(differences, request, table.compare, work)
        if request.audit:
            with self._setting_up():
                yield from problem.audit()

    def _likely_cause(self, request: Request) -> str:
        """A doubt about an argument can explain a failure only until something has passed."""
        texts = [doubt.text for doubt in self._doubts if request.audit or doubt.always_warns]
        return f". {' '.join(dict.fromkeys(texts))}".removesuffix(".") if texts else ""

    @cached_property
    def _queue(self) -> cl.CommandQueue:
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        return cl.CommandQueue(self._context, properties=profiling)

    @cached_property
    def _checker(self) -> OpenCLChecker:
        buffers = self._table.buffers
        return OpenCLChecker(self._queue, [buffers[name].dtype for name in self._table.outputs])

    @cached_property
    def _sensors(self) -> Sensors:
        return Sensors(self._assignment.device)

    @contextmanager
    def _setting_up(self) -> Iterator[None]:
        self._watchdog.expect("setup", SETUP_TIMEOUT_S)
        try:
            yield
        except cl.Error as error:
            if "unknown target CPU" in str(error):
                raise DeviceError(
                    "this PoCL cannot build for your processor, which is newer than it. Install "
                    "your distribution's, as with `apt install pocl-opencl-icd`, and run again"
                ) from None
            raise DeviceError(
                f"cannot set up the buffers on {self._assignment.device.name}: {error}. If other "
                "programs hold its memory, stop them or pass a lower --jobs; run again to resume"
            ) from None

    def _problem(self, request: Request) -> OpenCLProblem:
        """The timed problem stays on the device, beside the check that was last used."""
        if request.input not in self._problems:
            self._problems = {input: kept for input, kept in self._problems.items() if input == 0}
            self._watchdog.expect("reference", None)
            run_baseline = partial(self._baseline_outputs, request)
            data = load_data(self._assignment, self._table, request.input, run_baseline)
            self._problems[request.input] = self._upload(request.input, data)
        return self._problems[request.input]

    def _upload(self, input: int, data: Data) -> OpenCLProblem:
        with self._setting_up():
            return Problem(self._checker, self._assignment, self._table, input, data)

    def _baseline_outputs(self, request: Request, data: Data) -> Arrays:
        problem = self._upload(request.input, data)
        self._run_baseline(request, problem, "which is the reference")
        return problem.as_reference()

    def _run_baseline(self, request: Request, problem: OpenCLProblem, why: str) -> None:
        assert self._assignment.baseline is not None
        own = Request(
            self._assignment.baseline, request.input, timeout_s=SETUP_TIMEOUT_S, proven=False
        )
        try:
            self._runner(problem, own).run()
        except (Rejection, cl.Error) as failure:
            cause = self._likely_cause(request)
            raise RunError(f"the baseline, {why}, failed: {failure}{cause}") from None

    def _runner(self, problem: OpenCLProblem, request: Request) -> KernelRunner:
        assignment = self._assignment
        self._watchdog.expect("build", assignment.build_timeout_s)
        planned = plan(assignment, self._table, request.config, request.input)
        problem.provide(planned.scratch)
        if request.fresh:
            self._programs.build_afresh(planned.launches[0].compilation)
        self._doubts, scratch = [], [buffer.name for buffer in planned.scratch]
        binder = Binder(self._signatures, assignment.device, problem.buffers, scratch, self._doubts)
        kernels = []
        for launch in planned.launches:
            get = partial(self._programs.get, launch.compilation, from_source=not request.proven)
            built = get(alone=request.alone)
            if built.suffix and not built.holds(launch.kernel):
                built = get(alone=True)
            try:
                kernels.append((launch, binder.bind(built, launch)))
            except StudyError as error:
                if self._is_studys_fault(error, launch, request):
                    raise
                raise Rejection(Status.LAUNCH_FAILED, error.message) from None
        if self._doubts and not request.proven:
            # If the launch kills this worker, its log is all that the user will see.
            print(*(doubt.text for doubt in self._doubts), sep="\n", file=sys.stderr, flush=True)
        compile_s = (
            1
            + 3
            * len({launch.compilation for launch in planned.launches})
            * self._programs.slowest_build_s
        )
        sensors = self._sensors if request.energy else None
        return KernelRunner(
            self._queue,
            problem,
            kernels,
            self._timer,
            self._watchdog,
            request.timeout_s,
            compile_s,
            sensors,
        )

    def _is_studys_fault(self, error: StudyError, launch: Launch, request: Request) -> bool:
        """Where a parameter chooses a type, the arguments may well fit another configuration."""
        if request.proven:
            return False
        is_choice = isinstance(error, MisfitError) and request.config != self._assignment.baseline
        return not (is_choice and self._signatures.may_vary(launch))
