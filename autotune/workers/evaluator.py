"""One device: a measuring worker, fed by the build farm."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from autotune.model import Config, Outcome, Plan, Request
from autotune.targets.base import Assignment, OneUnit
from autotune.workers.crew import Crew, persist
from autotune.workers.farm import Farm
from autotune.workers.process import Worker, WorkerLostError


class Measurer:
    """The one worker that may time anything on a device, replaced whenever it must be."""

    def __init__(self, crew: Crew, assignment: Assignment) -> None:
        self._crew = crew
        self._assignment = assignment
        self._worker: Worker | None = None
        device = assignment.device
        self.unit = device.name if device.index is None else f"{device.index}: {device.name}"

    def measure(self, request: Request) -> Outcome:
        try:
            outcome = persist(lambda: self._attempt(request))
        except WorkerLostError as loss:
            outcome = loss.outcome()
        return replace(outcome, unit=self.unit)

    def start(self) -> None:
        """Gets a worker ready before the builders queue up for the device."""
        with suppress(WorkerLostError):  # `measure` tries again, and reports it
            self._worker = self._worker or self._crew.hire(self._assignment)

    def rotate(self) -> None:
        if self._assignment.spec.opencl:  # every run of a program is a new process already
            self.retire()

    def retire(self) -> None:
        if self._worker:
            self._crew.dismiss(self._worker)
        self._worker = None

    def _attempt(self, request: Request) -> Outcome:
        worker = self._worker = self._worker or self._crew.hire(self._assignment)
        try:
            answer: tuple[Outcome, bool] = worker.call("measure", request, left_s=request.left_s)
        except WorkerLostError:
            self.retire()
            raise
        outcome, tainted = answer
        if tainted:
            self.retire()
        return replace(outcome, worker=worker.name)


class LocalEvaluator(OneUnit):
    def __init__(self, crew: Crew, assignment: Assignment, builders: int) -> None:
        self._farm = Farm(crew, assignment, builders)
        self._measurer = Measurer(crew, assignment)
        self.unit = self._measurer.unit

    def room(self) -> int:
        return self._farm.room()

    def submit(self, configs: Sequence[Config], remaining: int) -> None:
        self._measurer.start()
        self._farm.submit(configs, remaining)

    def collect(self, plan: Plan, wait_s: float) -> tuple[Config, Outcome | None] | None:
        taken = self._farm.take(wait_s)
        if taken is None or taken[1]:
            return taken
        request = plan(taken[0])
        return taken[0], self.measure(request) if request else None

    def wind_down(self, contenders: Sequence[Config]) -> None:
        self._farm.wind_down(contenders)

    def settle(self, contenders: Sequence[Config]) -> None:
        self._farm.settle(contenders)

    def measure(self, request: Request) -> Outcome:
        return self._measurer.measure(request)

    def rotate(self) -> None:
        self._measurer.rotate()

    def close(self) -> None:
        self._farm.close()
