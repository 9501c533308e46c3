"""A study of kernels inside a worker, whatever the device API."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate, repeat
from typing import Any, ClassVar, Generic

from autotune.errors import DeviceError, RunError, StudyError, suggestion
from autotune.model import Config, Outcome, Request, Status
from autotune.targets.backend import Assignment, Backend, Rejection, Run, Watchdog
from autotune.targets.device.arguments.binder import Binder, check_group
from autotune.targets.device.arguments.fitting import MisfitError
from autotune.targets.device.buffers.data import Data, load_data
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.buffers.inputs import inputs_of
from autotune.targets.device.buffers.kept import Arrays
from autotune.targets.device.buffers.memory import problem_bytes
from autotune.targets.device.building.programs import Built, Programs, ProgramT
from autotune.targets.device.cache import cache_flusher
from autotune.targets.device.checking.checks import Checker
from autotune.targets.device.kernels import Kernel
from autotune.targets.device.plans import Launch, plan, programs_of
from autotune.targets.device.problem import Problem
from autotune.targets.device.remarks import Remarks
from autotune.targets.device.runner import BoundLaunch, KernelRunner
from autotune.targets.device.table import KernelTable
from autotune.targets.device.timer import EventTimer
from autotune.targets.functions import ACCESSES, function_name
from autotune.targets.sensors import Sensors

SETUP_TIMEOUT_S = 600.0
SMALL_PROBLEM = 0.01
"""Buffers up to this share of the device's memory can be held by several workers, with copies."""
KEPT_PROBLEMS = 0.02
"""The buffers of several timed problems may take this share together, without their copies."""


AnyProblem = Problem[Any, Any]


class KernelBackend(Backend, ABC, Generic[ProgramT]):
    """Each device API adds its compiler, its checker and its kernels."""

    driver_error: ClassVar[type[Exception]]
    """What the API's calls raise."""

    def __init__(self, assignment: Assignment, table: KernelTable, watchdog: Watchdog) -> None:
        self._assignment = assignment
        self._table = table
        self._watchdog = watchdog
        self._problems: dict[int, AnyProblem] = {}
        self._timer = EventTimer(assignment.work, assignment.device.timer_resolution_s)
        self._remarks = Remarks(assignment, table, self._setting_up)
        self._request: Request | None = None

    @property
    @abstractmethod
    def _programs(self) -> Programs[ProgramT]: ...

    @property
    @abstractmethod
    def _checker(self) -> Checker[Any, Any]: ...

    @abstractmethod
    def _kernel_names(self, built: Built[ProgramT]) -> Sequence[str]:
        """The kernels of this configuration, as launches name them."""

    @abstractmethod
    def _kernel(
        self, built: Built[ProgramT], launch: Launch, buffers: Mapping[str, GuardedBuffer]
    ) -> Kernel: ...

    @abstractmethod
    def _deciding_macros(self, launch: Launch) -> Collection[str]:
        """The macros that can change the types of the kernel's arguments."""

    @abstractmethod
    def _finish(self) -> None:
        """Waits for all that has been enqueued."""

    def _resources(self, built: Built[ProgramT], launch: Launch) -> Mapping[str, float]:
        """What the compiler says that the kernel uses, which is stored with each run."""
        return {}

    def build(
        self, configs: Sequence[Config], alone: bool, inputs: Sequence[int] = ()
    ) -> list[Outcome | None]:
        self._watchdog.expect("build", self._assignment.build_timeout_s)
        compilations = [
            programs_of(self._assignment, self._table, config, input)
            for config, input in zip(configs, inputs or repeat(0), strict=False)
        ]
        failures = self._programs.build_ahead(
            [compilation for own in compilations for compilation in own], alone
        )
        for failure in failures.values():  # A function's files may have made the source.
            read, _ = ACCESSES.to_track(failure.outcome.read, self._assignment.work)
            failure.outcome = replace(failure.outcome, read=read)
        return [
            next((failures[u].outcome for u in own if u in failures), None) for own in compilations
        ]

    @contextmanager
    def load(self, request: Request) -> Iterator[Run]:
        self._request, remarks = request, self._remarks
        problem = self._problem(request)
        remarks.begin(request, problem)
        try:
            if not problem.is_settled and self._assignment.baseline not in (None, request.config):
                self._run_baseline(request, problem, "which shows how much rounding is right")
            yield self._runner(problem, request).run
        except self.driver_error as error:
            reason = f"the device failed: {self._explain_launch(error)}{remarks.cause(request)}"
            raise Rejection(Status.CRASHED, reason, taints=True) from None
        except Rejection as rejection:
            if rejection.outcome.status is Status.WRONG:
                reason = f"{rejection}{remarks.cause(request)}"
                rejection.outcome = replace(rejection.outcome, reason=reason)
            raise

    def prepare(self, request: Request) -> bool:
        size = problem_bytes(inputs_of(self._assignment, self._table, request.input))
        if size > SMALL_PROBLEM * int(self._assignment.device.limits["global_mem_size"]):
            return False
        self._problem(request)
        return True

    def annotate(self, outcome: Outcome) -> Outcome:
        outcome = replace(outcome, warnings=(*self._remarks.take(), *self._timer.warnings))
        if (request := self._request) and outcome.status is Status.OK:
            outcome = self._remarks.added_to(outcome, request, self._problems[request.input])
        read, written = ACCESSES.to_track(self._programs.headers, self._assignment.work)
        return replace(outcome, read=read, written=written)

    @cached_property
    def _flush_cache(self) -> Callable[[], object] | None:
        if self._table.cache != "cold":
            return None
        with self._setting_up():
            return cache_flusher(self._checker, self._assignment.device)

    @cached_property
    def _sensors(self) -> Sensors:
        return Sensors(self._assignment.device)

    @contextmanager
    def _setting_up(self) -> Iterator[None]:
        self._watchdog.expect("setup", SETUP_TIMEOUT_S)
        try:
            yield
        except self.driver_error as error:
            raise DeviceError(self._explain_setup(error)) from None

    def _explain_setup(self, error: Exception) -> str:
        return f"cannot set up the problem on {self._assignment.device.name}: {error}"

    def _explain_launch(self, error: Exception) -> str:
        return str(error)

    def _problem(self, request: Request) -> AnyProblem:
        """The timed problems stay on the device if they can, beside the input last used."""
        if request.input not in self._problems:
            self._problems = self._worth_keeping(request.input)
            self._watchdog.expect("reference", None)
            run_baseline = partial(self._baseline_outputs, request)
            data = load_data(self._assignment, self._table, request.input, run_baseline)
            self._problems[request.input] = self._upload(request.input, data)
        return self._problems[request.input]

    def _worth_keeping(self, next_input: int) -> dict[int, AnyProblem]:
        assignment = self._assignment
        timed = [input for input in self._problems if input < assignment.problems]
        if assignment.problems > 1:
            room = KEPT_PROBLEMS * int(assignment.device.limits["global_mem_size"])
            sizes = (
                problem_bytes(inputs_of(assignment, self._table, i)) for i in (next_input, *timed)
            )
            totals = list(accumulate(sizes))[1:]
            timed = [input for input, total in zip(timed, totals, strict=True) if total <= room]
        return {input: self._problems[input] for input in timed}

    def _upload(self, input: int, data: Data) -> AnyProblem:
        with self._setting_up():
            return Problem(self._checker, self._assignment, self._table, input, data)

    def _baseline_outputs(self, request: Request, data: Data) -> Arrays:
        problem = self._upload(request.input, data)
        self._run_baseline(request, problem, "which is the reference")
        return problem.as_reference()

    def _run_baseline(self, request: Request, problem: AnyProblem, why: str) -> None:
        assert self._assignment.baseline is not None
        own = Request(
            self._assignment.baseline, request.input, timeout_s=SETUP_TIMEOUT_S, proven=False
        )
        try:
            self._runner(problem, own).run()
        except (Rejection, self.driver_error) as failure:
            cause = self._remarks.cause(request)
            raise RunError(f"the baseline, {why}, failed: {failure}{cause}") from None

    def _runner(self, problem: AnyProblem, request: Request) -> KernelRunner:
        assignment = self._assignment
        flush_cache = self._flush_cache
        self._watchdog.expect("build", assignment.build_timeout_s)
        planned = plan(assignment, self._table, request.config, request.input)
        if not any(launch.timed for launch in planned.launches):
            key = f"{self._table.key}.{'plan' if self._table.plan else 'launches'}"
            raise StudyError("no launch is timed; remove `timed = false` from one of them", key)
        problem.provide(planned)
        if request.fresh:
            self._programs.build_afresh(planned.launches[0].compilation)
        doubts = self._remarks.doubts = []
        binder = Binder(problem.buffers, [buffer.name for buffer in planned.scratch], doubts)
        kernels = []
        for launch in planned.launches:
            try:
                kernels.append(self._bind(launch, request, binder))
            except StudyError as error:
                if self._is_studys_fault(error, launch, request):
                    raise
                raise Rejection(Status.LAUNCH_FAILED, error.message) from None
        if doubts and not request.proven:
            # If the launch kills this worker, its log is all that the user will see.
            print(*(doubt.text for doubt in doubts), sep="\n", file=sys.stderr, flush=True)
        programs = len({launch.compilation for launch in planned.launches})
        compile_s = 1 + 3 * programs * self._programs.slowest_build_s
        sensors = self._sensors if request.energy else None
        return KernelRunner(
            kernels,
            problem,
            self._finish,
            flush_cache,
            self._timer,
            self._watchdog,
            request.timeout_s,
            compile_s,
            sensors,
        )

    def _bind(self, launch: Launch, request: Request, binder: Binder) -> BoundLaunch:
        check_group(launch, self._assignment.device)
        get = partial(self._programs.get, launch.compilation, from_source=not request.proven)
        built = get(alone=request.alone)
        if built.suffix and launch.kernel not in self._kernel_names(built):
            built = get(alone=True)
        if built.suffix:
            self._watchdog.uses_merged_build()
        elif launch.kernel not in (known := self._kernel_names(built)):
            raise StudyError(
                f"there is no kernel `{launch.kernel}`; {suggestion(launch.kernel, known)}",
                f"{launch.key}.kernel",
            )
        kernel = self._kernel(built, launch, binder.buffers)
        binder.bind(kernel, launch)
        return BoundLaunch(launch, kernel, self._resources(built, launch))

    def _is_studys_fault(self, error: StudyError, launch: Launch, request: Request) -> bool:
        """Where a parameter chooses a type or an offset, another configuration may well fit."""
        if request.proven:
            return False
        if not isinstance(error, MisfitError) or request.config == self._assignment.baseline:
            return True
        table, parameters = self._table, self._assignment.parameters
        return not (
            any(name in parameters for name in error.depends_on)
            or any(table.varies(name, parameters) for name in self._deciding_macros(launch))
            or any(function_name(name) for names in table.programs for name in names)
        )
