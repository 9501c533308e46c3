"""A unit is one device with whatever measures on it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from autotune.errors import DeviceError, RunError
from autotune.model import Outcome, Request
from autotune.targets.backend import Assignment
from autotune.workers.cache_recovery import CacheRecovery
from autotune.workers.supervisor import Supervisor, retry_if_killed
from autotune.workers.worker import Worker, WorkerLostError

WARM_WORKERS = 2
"""A race keeps this many workers started: the next one, and the one after it."""


class Unit:
    name = ""

    def measure(self, request: Request) -> Outcome:
        """Raises `DeviceError` if the unit itself has failed or gone."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Gets ready to measure, if that takes time."""

    def rotate(self) -> None:
        """Has a new process take the measurements that follow, if that can change them."""

    def retire(self) -> None:
        """Releases whatever the unit holds."""


class InProcessUnit(Unit):
    """Measures by calling a function, which suits results that are played back or simulated."""

    def __init__(self, measure: Callable[[Request], Outcome]) -> None:
        self._measure = measure

    def measure(self, request: Request) -> Outcome:
        return self._measure(request)


class LocalUnit(Unit):
    """The one worker that may time anything on a device. It is replaced whenever it must be."""

    def __init__(self, supervisor: Supervisor, assignment: Assignment) -> None:
        self._supervisor = supervisor
        self._assignment = assignment
        self._worker: Worker | None = None
        self._last: Request | None = None
        """The last request for the timed problem."""
        self._used_merged_build = False
        self._recovery = CacheRecovery(assignment, self._measure, self.retire)
        device = assignment.device
        self.name = device.name if device.index is None else f"{device.index}: {device.name}"

    def measure(self, request: Request) -> Outcome:
        self._last = self._last if request.input else request
        try:
            return replace(self._recovery.measure(request), unit=self.name)
        except DeviceError as error:
            if not request.opens_problem:
                raise
            self.retire()  # The device may have no room for this problem, and serve the others.
            raise RunError(str(error)) from None

    def prepare(self) -> None:
        with suppress(WorkerLostError):  # `measure` will try again, and report the failure.
            self._worker = self._worker or self._supervisor.acquire(self._assignment)

    def rotate(self) -> None:
        supervisor, device = self._supervisor, self._assignment.device
        capabilities = self._assignment.target.capabilities(device)
        if not capabilities.shares_process:
            return
        if self._last and not capabilities.noisy:
            supervisor.prepare_spares(self._last)
        if supervisor.has_prepared_spare(device.index):
            # Ending a process takes a driver long, so this one idles until they all end together.
            self._worker = None
        self.retire()
        if not capabilities.noisy:  # Starting Python would disturb a device that is the host.
            supervisor.keep_warm(WARM_WORKERS)

    def retire(self) -> None:
        if self._worker:
            self._supervisor.stop(self._worker)
        self._worker = None

    def _measure(self, request: Request) -> Outcome:
        try:
            outcome = retry_if_killed(lambda: self._attempt(request))
        except WorkerLostError as loss:
            outcome = loss.outcome()
        return replace(outcome, merged=self._used_merged_build)

    def _attempt(self, request: Request) -> Outcome:
        while (worker := self._worker) is None or worker.is_outdated:
            self.retire()
            self._worker = self._supervisor.acquire(self._assignment)
        try:
            answer: tuple[Outcome, bool] = worker.call("measure", request, left_s=request.left_s)
        except WorkerLostError:
            self.retire()
            raise
        finally:
            self._used_merged_build = worker.used_merged_build
        outcome, tainted = answer
        if tainted:
            self.retire()
        return replace(outcome, worker=worker.name)
