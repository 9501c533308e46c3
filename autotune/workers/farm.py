"""Builders in parallel processes, working ahead of the measurements.

Processes, because NVIDIA's driver builds one program at a time in each. A thread of this
process supervises each builder.
"""

import math
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import psutil

from autotune.errors import AutotuneError
from autotune.model import Config, Device, Outcome
from autotune.study.schema import Spec
from autotune.targets.base import Assignment
from autotune.targets.host import cores
from autotune.workers.crew import ATTEMPTS, Crew
from autotune.workers.process import Worker, WorkerLostError

MAX_BUILDERS = 32
BUILDS_PER_BUILDER = 3
"""Starting a builder is not worth it for less."""
MAX_SHARED = 6
KEPT_BUILDERS = 3
CONTEXT_BYTES = 600 * 2**20


def default_builders(spec: Spec, device: Device | None) -> int:
    """Leaves a core to the measuring worker, and most of the memory to the study."""
    if spec.command:
        return min(cores(), MAX_BUILDERS) if spec.command.build else 0
    memory = psutil.virtual_memory().available // 2
    if device and device.type == "cpu" and cores() < 4:
        return 0
    if device:
        memory = min(memory, int(device.limits["global_mem_size"]) // 4)
    return max(1, min(cores() - 1, memory // CONTEXT_BYTES, MAX_BUILDERS))


def builders_worth(spec: Spec, trials: int | None) -> int:
    """A bound that is known before the space has been counted."""
    combinations = math.prod(map(len, spec.parameters.values()))
    return min(combinations, trials or combinations) // BUILDS_PER_BUILDER


@dataclass(frozen=True)
class _Job:
    configs: Sequence[Config]
    alone: bool = False
    queued: bool = True
    """False for a contender, which has been measured and is only being built again."""


class Farm:
    def __init__(self, crew: Crew, assignment: Assignment, builders: int) -> None:
        self._crew = crew
        self._assignment = assignment
        self._limit = builders
        on_gpu = assignment.spec.opencl and assignment.device.type != "cpu"
        self._shared = MAX_SHARED if on_gpu else 1
        self._exclusive = not on_gpu
        """Builds would compete with the timings, so the two take turns."""
        self._changed = threading.Condition()
        self._waiting: deque[Config] = deque()
        self._singly: deque[Config] = deque()
        self._ready: deque[tuple[Config, Outcome | None]] = deque()
        self._contenders: list[Config] = []
        self._built_alone: set[Config] = set()
        self._losses: dict[Config, int] = {}
        self._error: AutotuneError | None = None
        self._threads: list[threading.Thread] = []
        self._builders = 0
        self._building: dict[Worker, _Job] = {}
        self.held = 0
        self._wanted = builders

    @property
    def takes_turns(self) -> bool:
        """Whether nothing may be submitted while anything is being measured."""
        return self._exclusive and self._limit > 0

    def room(self) -> int:
        with self._changed:
            if self._exclusive:
                return 0 if self.held else max(1, 2 * self._limit)
            return max(1, 2 * self._limit * self._shared) - self.held

    def submit(self, configs: Sequence[Config], remaining: int) -> None:
        with self._changed:
            self.held += len(configs)
            self._waiting.extend(configs)
            self._wanted = self._limit
            worthwhile = math.ceil((self.held + remaining) / BUILDS_PER_BUILDER)
            wanted = min(self._limit, worthwhile, self.held if self._exclusive else self._limit)
            while self._builders < wanted:
                self._builders += 1
                self._threads.append(threading.Thread(target=self._supervise, daemon=True))
                self._threads[-1].start()
            self._changed.notify(len(configs))

    def take(self, wait_s: float) -> tuple[Config, Outcome | None] | None:
        """A configuration that is ready to measure, or that has failed to build."""
        with self._changed:
            if not self._changed.wait_for(self._can_take, wait_s):
                return None
            if self._error:
                raise self._error
            self.held -= 1
            if self._ready:
                return self._ready.popleft()
            return (self._singly or self._waiting).popleft(), None

    def wind_down(self, contenders: Sequence[Config]) -> None:
        with self._changed:
            self._wanted = KEPT_BUILDERS
            if not self._exclusive:
                self._contenders = [c for c in contenders if c not in self._built_alone]
            if not self._waiting:
                self._changed.notify_all()

    def settle(self, contenders: Sequence[Config]) -> None:
        """Returns when nothing is building. The last builders become the crew's spares."""
        with self._changed:
            self._waiting.clear()
            self._singly.clear()
            self.wind_down(contenders)
            self._wanted = 0
            # A build that nobody waits for any more gets a moment, and is then abandoned.
            self._changed.wait_for(lambda: not self._queued_builders(), 1.0)
            for worker in self._queued_builders():
                worker.kill()
        for thread in self._threads:
            thread.join()
        self._threads.clear()
        self._ready.clear()
        self.held = 0
        self._crew.dismiss_spares(keep=KEPT_BUILDERS - 1)

    def close(self) -> None:
        with self._changed:
            self._waiting.clear()
            self._singly.clear()
            self._contenders, self._wanted = [], 0
            self._changed.notify_all()

    def _queued_builders(self) -> list[Worker]:
        return [worker for worker, job in self._building.items() if job.queued]

    def _can_take(self) -> bool:
        if self._error or (not self._builders and self.held):
            return True
        return len(self._ready) >= (self.held if self._exclusive else 1) > 0

    def _supervise(self) -> None:
        worker = None
        try:
            worker = self._crew.hire(self._assignment)
            while job := self._next_job(worker):
                if not self._build(worker, job):
                    self._crew.dismiss(worker)
                    worker = None
                    if not self._wanted:
                        break
                    worker = self._crew.hire(self._assignment)
            else:
                (self._crew.dismiss if self._wanted else self._crew.release)(worker)
                return
        except (AutotuneError, WorkerLostError) as error:
            with self._changed:
                if worker and isinstance(error, AutotuneError):
                    self._error = error
                else:  # the device has no room for another; the rest, or the measurer, build
                    self._limit = max(self._limit - 1, 0)
        with self._changed:
            self._builders -= 1
            self._changed.notify_all()

    def _next_job(self, worker: Worker) -> _Job | None:
        """Waits for work; None retires the builder."""
        with self._changed:
            while not (self._singly or self._waiting or self._contenders):
                if self._builders > self._wanted:
                    self._builders -= 1
                    self._changed.notify_all()
                    return None
                self._changed.wait()
            if self._singly:
                job = _Job([self._singly.popleft()], alone=True)
            elif self._waiting:
                # Smaller shares towards the end, so that all builders finish together.
                share = min(self._shared, math.ceil(len(self._waiting) / self._builders))
                job = _Job([self._waiting.popleft() for _ in range(share)])
            else:
                job = _Job([self._contenders.pop(0)], alone=True, queued=False)
                self._built_alone.update(job.configs)
            self._building[worker] = job
            return job

    def _build(self, worker: Worker, job: _Job) -> bool:
        """Whether the worker survived."""
        loss, failures = None, []
        try:
            failures = worker.call("build", job.configs, job.alone)
        except WorkerLostError as error:
            loss = error
        finally:
            with self._changed:
                del self._building[worker]
                if job.queued and self._wanted:
                    self._ready.extend(zip(job.configs, failures, strict=False))
                    if loss:
                        self._after_loss(job, loss)
                self._changed.notify_all()
        return loss is None

    def _after_loss(self, job: _Job, loss: WorkerLostError) -> None:
        config = job.configs[0]
        if len(job.configs) == 1:
            self._losses[config] = self._losses.get(config, 0) + 1
        to_blame = len(job.configs) == 1 and (loss.status or self._losses[config] >= ATTEMPTS)
        if to_blame and loss.activity == "build":
            self._ready.append((config, loss.outcome()))
        else:
            self._singly.extend(job.configs)
