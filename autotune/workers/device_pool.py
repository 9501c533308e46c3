"""The evaluator of units of one model that each measure on a thread of their own.

The engine stores and chooses meanwhile, so this also serves a single unit whose trials are short.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Protocol

from autotune.errors import DeviceError
from autotune.model import Config, Outcome, Request
from autotune.workers.build_queue import BuildQueue
from autotune.workers.evaluator import Finished, Ready
from autotune.workers.units import Unit

POLL_S = 0.005
SENT_AHEAD = 2
SHORT_TRIAL_S = 0.1
"""After a longer trial, nothing is sent ahead: it would gain little, and its limits would age."""


class Supply(Protocol):
    """Where units come from."""

    def arrivals(self) -> Sequence[Unit]:
        """The units that have appeared since the last call."""

    def may_grow(self) -> bool:
        """Whether it is worth waiting for a unit when there is none."""


@dataclass
class FixedSupply:
    units: Sequence[Unit]

    def arrivals(self) -> Sequence[Unit]:
        units, self.units = self.units, ()
        return units

    def may_grow(self) -> bool:
        return False


@dataclass(eq=False)
class _UnitThread:
    """One thread for each unit, so that it never measures two things at once."""

    unit: Unit
    executor: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))

    def start(self, request: Request) -> Future[Outcome]:
        return self.executor.submit(self._measure, request, time.monotonic())

    def _measure(self, request: Request, asked_at: float) -> Outcome:
        waited_s = time.monotonic() - asked_at
        return self.unit.measure(replace(request, left_s=request.left_s - waited_s))


class DevicePool:
    def __init__(
        self, supply: Supply, builds: BuildQueue, note: Callable[[str], None], ahead: int = 0
    ) -> None:
        """Each unit is given up to `ahead` short trials that wait behind the one it measures."""
        self._ahead = ahead
        self._last_s = math.inf
        """How long the last queued trial took."""
        self._is_prepared = False
        self._supply = supply
        self._builds = builds
        self._note = note
        self._threads: list[_UnitThread] = []
        self._running: dict[Future[Outcome], tuple[_UnitThread, Request]] = {}
        self._orphans: deque[Ready] = deque()
        """What failed units were measuring, which another unit must now measure."""
        self._last_failure = DeviceError("there is no device to measure on")

    def room(self) -> int:
        if self._builds.takes_turns:
            return 0 if self._running else self._builds.room()
        spare = len(self._live()) + 1 - len(self._running) - self._builds.held
        return max(self._builds.room(), spare)

    def submit(self, configs: Sequence[Config], remaining: int, inputs: Sequence[int] = ()) -> None:
        if self._ahead and not self._is_prepared:
            # This comes first, or the units would wait behind all the builders.
            wait([thread.executor.submit(thread.unit.prepare) for thread in self._live()])
            self._is_prepared = True
        self._builds.submit(configs, remaining, inputs)

    def submit_alone(self, config: Config, input: int = 0) -> None:
        self._builds.submit_alone(config, input)

    def poll(self, wait_s: float) -> Ready | Finished | None:
        idle = self._idle()
        if idle and not any(future.done() for future in self._running):
            if self._orphans:
                return self._orphans.popleft()
            if event := self._builds.take(0.0 if self._running else wait_s):
                return event
        wait(self._running, POLL_S if idle else wait_s, FIRST_COMPLETED)
        return next(self._finished(), None)

    def start(self, request: Request) -> None:
        thread = self._idle()[0]
        self._running[thread.start(request)] = thread, request

    def wind_down(self, contenders: Sequence[Config]) -> None:
        self._builds.wind_down(contenders)

    def settle(self, contenders: Sequence[Config]) -> Iterator[Finished]:
        self._builds.settle(contenders)
        yield from self._finished_until(list(self._running))
        self._orphans.clear()

    def measure(self, request: Request, units: Sequence[str] = ()) -> Iterator[Outcome | Finished]:
        """The default is always the first unit, so that all finalists are timed on the same one."""
        while True:
            threads = [
                thread for thread in self._live() if thread.unit.name in (units or self.units()[:1])
            ]
            started = [(thread, thread.start(request)) for thread in threads]
            yield from self._finished_until([future for _, future in started])
            outcomes = list(
                filter(None, (self._outcome(thread, future) for thread, future in started))
            )
            if not self._threads and not self._supply.may_grow():
                raise self._last_failure
            if outcomes or units:
                yield from outcomes
                return

    def units(self) -> Sequence[str]:
        return [thread.unit.name for thread in self._live()]

    def rotate(self) -> None:
        self._live()[0].unit.rotate()

    def retire(self, unit: str, why: str) -> bool:
        if not any(thread.unit.name != unit for thread in self._threads):
            return False
        for thread in [thread for thread in self._threads if thread.unit.name == unit]:
            self._drop(thread, DeviceError(why))
        return True

    def close(self) -> None:
        for thread in self._threads:
            thread.executor.shutdown(wait=False, cancel_futures=True)

    def _live(self) -> list[_UnitThread]:
        """Returns at least one thread. If there is none but more may come, it waits."""
        self._threads += map(_UnitThread, self._supply.arrivals())
        while not self._threads:
            if not self._supply.may_grow():
                raise self._last_failure
            time.sleep(0.2)
            self._threads += map(_UnitThread, self._supply.arrivals())
        return self._threads

    def _idle(self) -> list[_UnitThread]:
        """The threads that can take another trial, the least busy first."""
        busy = Counter(thread for thread, _ in self._running.values())
        ahead = self._ahead if self._last_s < SHORT_TRIAL_S else 0
        return sorted((t for t in self._live() if busy[t] <= ahead), key=busy.__getitem__)

    def _finished_until(self, futures: Sequence[Future[Outcome]]) -> Iterator[Finished]:
        """Waits for these futures, and yields each queued trial that ends meanwhile."""
        while True:
            waiting = [future for future in futures if not future.done()]
            yield from self._finished()
            if not waiting:
                return
            wait([*waiting, *self._running], return_when=FIRST_COMPLETED)

    def _finished(self) -> Iterator[Finished]:
        for future in [future for future in self._running if future.done()]:
            thread, request = self._running.pop(future)
            if outcome := self._outcome(thread, future):
                self._last_s = outcome.elapsed_s if outcome.samples else math.inf
                yield Finished(request.config, outcome, request.input)
            else:
                self._orphans.append(Ready(request.config, request.input))

    def _outcome(self, thread: _UnitThread, future: Future[Outcome]) -> Outcome | None:
        """Returns None if the unit has failed, since it then cannot judge a configuration."""
        try:
            outcome = future.result()
        except DeviceError as error:
            self._drop(thread, error)
            return None
        return outcome if thread in self._threads or outcome.samples else None

    def _drop(self, thread: _UnitThread, error: DeviceError) -> None:
        if thread in self._threads:
            self._threads.remove(thread)
            self._last_failure = error
            if self._threads or self._supply.may_grow():
                self._note(f"Retired {thread.unit.name}, and gave its work to the others: {error}")
            thread.executor.submit(thread.unit.retire)
            thread.executor.shutdown(wait=False)
