"""Workers that build configurations ahead of their measurement.

They are processes, because NVIDIA's driver builds only one program at a time in each process.
A thread of the tuner looks after each of them.
"""

import math
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from autotune.errors import AutotuneError
from autotune.model import Config, Outcome
from autotune.targets.backend import Assignment
from autotune.workers.cache_recovery import needs_second_look
from autotune.workers.evaluator import Finished, Ready
from autotune.workers.supervisor import ATTEMPTS, Supervisor
from autotune.workers.worker import Worker, WorkerLostError

BUILDS_PER_BUILDER = 3
"""Starting a builder is not worth it for fewer builds than this."""
KEPT_BUILDERS = 4
"""These stay after the search, to be the new processes that a race needs."""


@dataclass(frozen=True)
class _Job:
    configs: Sequence[Config]
    alone: bool = False
    queued: bool = True
    """False for a contender, which has been measured and is only being built again."""


class BuildPool:
    def __init__(self, supervisor: Supervisor, assignment: Assignment, builders: int) -> None:
        self._supervisor = supervisor
        self._assignment = assignment
        self._limit = builders
        building = assignment.target.building(assignment.device)
        self._batch = building.batch
        self._exclusive = not building.overlaps
        """Whether builds would disturb the timings, so that building and measuring take turns."""
        self._changed = threading.Condition()
        self._waiting: deque[Config] = deque()
        self._singly: deque[Config] = deque()
        self._ready: deque[Ready | Finished] = deque()
        self._contenders: list[Config] = []
        self._built_alone: set[Config] = set()
        self._losses: dict[Config, int] = {}
        self._error: AutotuneError | None = None
        self._threads: list[threading.Thread] = []
        self._builders = 0
        self._building: dict[Worker, _Job] = {}
        self.held = 0
        self._wanted = builders
        self._expects_more = False

    @property
    def takes_turns(self) -> bool:
        return self._exclusive and self._limit > 0

    def room(self) -> int:
        with self._changed:
            if self._exclusive:
                return 0 if self.held else max(1, 2 * self._limit)
            return max(1, 2 * self._limit * self._batch) - self.held

    def submit(self, configs: Sequence[Config], remaining: int) -> None:
        with self._changed:
            self.held += len(configs)
            self._waiting.extend(configs)
            self._wanted, self._expects_more = self._limit, remaining > 0
            worthwhile = math.ceil((self.held + remaining) / BUILDS_PER_BUILDER)
            wanted = min(self._limit, worthwhile, self.held if self._exclusive else self._limit)
            while self._builders < wanted:
                self._builders += 1
                run = partial(self._run_builder, stays=self._builders <= KEPT_BUILDERS)
                self._threads.append(threading.Thread(target=run, daemon=True))
                self._threads[-1].start()
            self._changed.notify(len(configs))

    def submit_alone(self, config: Config) -> None:
        with self._changed:
            self.held += 1
            self._singly.append(config)
            self._built_alone.add(config)
            self._changed.notify_all()

    def take(self, wait_s: float) -> Ready | Finished | None:
        with self._changed:
            if not self._changed.wait_for(self._can_take, wait_s):
                return None
            if self._error:
                raise self._error
            self.held -= 1
            if len(self._ready) == self._batch and self._waiting:
                self._changed.notify_all()  # It is no longer worth waiting for a full batch.
            if self._ready:
                return self._ready.popleft()
            return Ready((self._singly or self._waiting).popleft())

    def wind_down(self, contenders: Sequence[Config]) -> None:
        with self._changed:
            self._wanted, self._expects_more = KEPT_BUILDERS, False
            if not self._exclusive:
                self._contenders = [c for c in contenders if c not in self._built_alone]
            self._changed.notify_all()

    def settle(self, contenders: Sequence[Config]) -> None:
        """Returns when nothing is building. The last builders are kept as spare workers."""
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
        self._supervisor.stop_spares(keep=KEPT_BUILDERS)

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

    def _run_builder(self, stays: bool) -> None:
        """A builder that `stays` is among the last to leave, and so opens the device at once."""
        worker = None
        try:
            worker = self._supervisor.acquire(self._assignment)
            if stays:
                self._supervisor.connect(worker)
            while job := self._next_job(worker, stays):
                if not self._build(worker, job):
                    self._supervisor.stop(worker)
                    worker = None
                    if not self._wanted:
                        break
                    worker = self._supervisor.acquire(self._assignment)
            else:
                (self._supervisor.stop if self._wanted else self._supervisor.release)(worker)
                return
        except (AutotuneError, WorkerLostError) as error:
            with self._changed:
                if worker and isinstance(error, AutotuneError):
                    self._error = error
                else:  # The device has no room for this builder, so the other workers must build.
                    self._limit = max(self._limit - 1, 0)
        with self._changed:
            self._builders -= 1
            self._changed.notify_all()

    def _next_job(self, worker: Worker, stays: bool) -> _Job | None:
        """Waits for work. Returns None if the builder is no longer needed."""
        with self._changed:
            while not (self._singly or self._share() or self._contenders):
                if not self._wanted or (self._builders > self._wanted and not stays):
                    self._builders -= 1
                    self._changed.notify_all()
                    return None
                self._changed.wait()
            if self._singly:
                job = _Job([self._singly.popleft()], alone=True)
            elif share := self._share():
                job = _Job([self._waiting.popleft() for _ in range(share)])
            else:
                job = _Job([self._contenders.pop(0)], alone=True, queued=False)
                self._built_alone.update(job.configs)
            self._building[worker] = job
            return job

    def _share(self) -> int:
        """How many of the waiting configurations a builder should take now."""
        if self._expects_more and not self._exclusive and len(self._ready) >= self._batch:
            # The device has enough to do, and a full batch is the cheapest to build.
            return self._batch if len(self._waiting) >= self._batch else 0
        # Batches shrink towards the end, so that all builders finish together.
        return min(self._batch, math.ceil(len(self._waiting) / self._builders))

    def _build(self, worker: Worker, job: _Job) -> bool:
        """Returns whether the worker survived."""
        loss, failures = None, []
        try:
            failures = worker.call("build", job.configs, job.alone)
        except WorkerLostError as error:
            loss = error
        finally:
            with self._changed:
                del self._building[worker]
                if job.queued and self._wanted:
                    for config, failure in zip(job.configs, failures, strict=False):
                        self._ready.append(self._result(config, failure))
                    if loss:
                        self._after_loss(job, loss)
                self._changed.notify_all()
        return loss is None and not worker.is_outdated

    def _result(self, config: Config, failure: Outcome | None) -> Ready | Finished:
        if failure is None or needs_second_look(self._assignment, failure):
            return Ready(config)
        return Finished(config, failure)

    def _after_loss(self, job: _Job, loss: WorkerLostError) -> None:
        config = job.configs[0]
        if len(job.configs) == 1:
            self._losses[config] = self._losses.get(config, 0) + 1
        to_blame = len(job.configs) == 1 and (loss.status or self._losses[config] >= ATTEMPTS)
        if to_blame and loss.activity == "build":
            self._ready.append(self._result(config, loss.outcome()))
        else:
            self._singly.extend(job.configs)
