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
from itertools import islice

from autotune.errors import AutotuneError
from autotune.model import Config, Outcome
from autotune.targets.backend import Assignment
from autotune.workers.cache_recovery import needs_second_look
from autotune.workers.evaluator import Finished, Ready, entries
from autotune.workers.supervisor import ATTEMPTS, Supervisor
from autotune.workers.worker import Worker, WorkerLostError

BUILDS_PER_BUILDER = 3
"""Starting a builder is not worth it for fewer builds than this."""
KEPT_BUILDERS = 4
"""These stay after the search, to be the new processes that a race needs."""


@dataclass(frozen=True)
class _Job:
    entries: Sequence[Ready]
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
        self._waiting: deque[Ready] = deque()
        self._singly: deque[Ready] = deque()
        self._ready: deque[Ready | Finished] = deque()
        self._contenders: list[Config] = []
        self._built_alone: set[Config] = set()
        self._is_built: dict[tuple[Config, bool], bool] = {}
        """For each configuration that a builder has taken, alone or not, whether that has ended."""
        self._losses: dict[Ready, int] = {}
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

    def submit(self, configs: Sequence[Config], remaining: int, inputs: Sequence[int] = ()) -> None:
        with self._changed:
            self.held += len(configs)
            self._waiting.extend(entries(configs, inputs))
            self._wanted, self._expects_more = self._limit, remaining > 0
            worthwhile = math.ceil((self.held + remaining) / BUILDS_PER_BUILDER)
            wanted = min(self._limit, worthwhile, self.held if self._exclusive else self._limit)
            while self._builders < wanted:
                self._builders += 1
                run = partial(self._run_builder, stays=self._builders <= KEPT_BUILDERS)
                self._threads.append(threading.Thread(target=run, daemon=True))
                self._threads[-1].start()
            self._changed.notify(len(configs))

    def submit_alone(self, config: Config, input: int = 0) -> None:
        with self._changed:
            self.held += 1
            self._singly.append(Ready(config, input))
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
            return (self._singly or self._waiting).popleft()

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
            while not (job := self._free_job()):
                if not self._wanted or (self._builders > self._wanted and not stays):
                    self._builders -= 1
                    self._changed.notify_all()
                    return None
                self._changed.wait()
            self._building[worker] = job
            return job

    def _free_job(self) -> _Job | None:
        if taken := self._take_free(self._singly, 1, alone=True):
            return _Job(taken, alone=True)
        if taken := self._take_free(self._waiting, self._share(), alone=False):
            return _Job(taken)
        if not self._contenders:
            return None
        self._built_alone.add(config := self._contenders.pop(0))
        return _Job([Ready(config)], alone=True, queued=False)

    def _take_free(self, queue: deque[Ready], count: int, *, alone: bool) -> list[Ready]:
        """A configuration's first build may serve its other problems too, so those wait for it."""
        free = (entry for entry in queue if self._is_built.get((entry.config, alone), True))
        for entry in (taken := list(islice(free, count))):
            queue.remove(entry)
            if self._assignment.problems > 1:
                self._is_built.setdefault((entry.config, alone), False)
        return taken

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
        configs, inputs = [e.config for e in job.entries], [e.input for e in job.entries]
        try:
            failures = worker.call("build", configs, job.alone, inputs)
        except WorkerLostError as error:
            loss = error
        finally:
            with self._changed:
                del self._building[worker]
                for key in self._is_built.keys() & {(config, job.alone) for config in configs}:
                    self._is_built[key] = True
                if job.queued and self._wanted:
                    for entry, failure in zip(job.entries, failures, strict=False):
                        self._ready.append(self._result(entry, failure))
                    if loss:
                        self._after_loss(job, loss)
                self._changed.notify_all()
        return loss is None and not worker.is_outdated

    def _result(self, entry: Ready, failure: Outcome | None) -> Ready | Finished:
        if failure is None or needs_second_look(self._assignment, failure):
            return entry
        return Finished(entry.config, failure, entry.input)

    def _after_loss(self, job: _Job, loss: WorkerLostError) -> None:
        entry = job.entries[0]
        if len(job.entries) == 1:
            self._losses[entry] = self._losses.get(entry, 0) + 1
        to_blame = len(job.entries) == 1 and (loss.status or self._losses[entry] >= ATTEMPTS)
        if to_blame and loss.activity == "build":
            self._ready.append(self._result(entry, loss.outcome()))
        else:
            self._singly.extend(job.entries)
