"""Several units of one model behind the seam of one: each measures on a thread of its own."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Protocol

from autotune.errors import DeviceError
from autotune.model import Config, Outcome, Plan, Request
from autotune.workers.farm import Farm

POLL_S = 0.005


class Unit(Protocol):
    unit: str

    def measure(self, request: Request) -> Outcome:
        """Raises `DeviceError` if the unit itself has failed or gone."""

    def rotate(self) -> None: ...

    def retire(self) -> None: ...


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
class _Lane:
    """One thread for each unit, so that it never measures two things at once."""

    unit: Unit
    thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))

    def start(self, request: Request) -> Future[Outcome]:
        return self.thread.submit(self.unit.measure, request)


class Pool:
    def __init__(self, supply: Supply, farm: Farm, note: Callable[[str], None]) -> None:
        self._supply = supply
        self._farm = farm
        self._note = note
        self._lanes: list[_Lane] = []
        self._running: dict[Future[Outcome], tuple[_Lane, Request]] = {}
        self._orphans: deque[Config] = deque()
        """What a unit was measuring when it failed."""
        self._recipient: Callable[[Config, Outcome], None] = lambda config, outcome: None
        self._last_failure = DeviceError("there is no device to measure on")

    def room(self) -> int:
        if self._farm.takes_turns:
            return 0 if self._running else self._farm.room()
        spare = len(self._live()) + 1 - len(self._running) - self._farm.held
        return max(self._farm.room(), spare)

    def submit(self, configs: Sequence[Config], remaining: int) -> None:
        self._farm.submit(configs, remaining)

    def collect(self, plan: Plan, wait_s: float) -> tuple[Config, Outcome | None] | None:
        busy = [lane for lane, _ in self._running.values()]
        idle = [lane for lane in self._live() if lane not in busy]
        while idle and not any(future.done() for future in self._running):
            patience_s = 0.0 if self._running else wait_s
            taken = (
                (self._orphans.popleft(), None) if self._orphans else self._farm.take(patience_s)
            )
            if taken is None:
                break
            request = None if taken[1] else plan(taken[0])
            if request is None:
                return taken
            lane = idle.pop(0)
            self._running[lane.start(request)] = lane, request
        wait(self._running, POLL_S if idle else wait_s, FIRST_COMPLETED)
        return next(self._finished(), None)

    def deliver_to(self, recipient: Callable[[Config, Outcome], None]) -> None:
        self._recipient = recipient

    def wind_down(self, contenders: Sequence[Config]) -> None:
        self._farm.wind_down(contenders)

    def settle(self, contenders: Sequence[Config]) -> None:
        self._farm.settle(contenders)
        self._await(list(self._running))
        self._orphans.clear()

    def measure(self, request: Request) -> Outcome:
        """Always on the first unit, so that finalists meet on the same one."""
        while True:
            lane = self._live()[0]
            if outcomes := self.measure_on([lane.unit.unit], request):
                return outcomes[0]

    def units(self) -> Sequence[str]:
        return [lane.unit.unit for lane in self._live()]

    def measure_on(self, units: Sequence[str], request: Request) -> list[Outcome]:
        started = [(lane, lane.start(request)) for lane in self._live() if lane.unit.unit in units]
        self._await([future for _, future in started])
        outcomes = [self._outcome(lane, future) for lane, future in started]
        return [outcome for outcome in outcomes if outcome]

    def rotate(self) -> None:
        self._live()[0].unit.rotate()

    def retire(self, unit: str, why: str) -> bool:
        if not any(lane.unit.unit != unit for lane in self._lanes):
            return False
        for lane in [lane for lane in self._lanes if lane.unit.unit == unit]:
            self._drop(lane, DeviceError(why))
        return True

    def close(self) -> None:
        self._farm.close()
        for lane in self._lanes:
            lane.thread.shutdown(wait=False, cancel_futures=True)

    def _live(self) -> list[_Lane]:
        """At least one; waits for it if more may come."""
        self._lanes += map(_Lane, self._supply.arrivals())
        while not self._lanes:
            if not self._supply.may_grow():
                raise self._last_failure
            time.sleep(0.2)
            self._lanes += map(_Lane, self._supply.arrivals())
        return self._lanes

    def _await(self, futures: Sequence[Future[Outcome]]) -> None:
        """Hands over each trial that ends meanwhile, so that an interruption cannot lose it."""
        while True:
            waiting = [future for future in futures if not future.done()]
            for config, outcome in self._finished():
                self._recipient(config, outcome)
            if not waiting:
                return
            wait([*waiting, *self._running], return_when=FIRST_COMPLETED)

    def _finished(self) -> Iterator[tuple[Config, Outcome]]:
        for future in [future for future in self._running if future.done()]:
            lane, request = self._running.pop(future)
            if outcome := self._outcome(lane, future):
                yield request.config, outcome
            else:
                self._orphans.append(request.config)

    def _outcome(self, lane: _Lane, future: Future[Outcome]) -> Outcome | None:
        """None if the unit has failed, whatever it says of the configuration."""
        try:
            outcome = future.result()
        except DeviceError as error:
            self._drop(lane, error)
            return None
        return outcome if lane in self._lanes or outcome.samples else None

    def _drop(self, lane: _Lane, error: DeviceError) -> None:
        if lane in self._lanes:
            self._lanes.remove(lane)
            self._last_failure = error
            self._note(f"Retired {lane.unit.unit}, and gave its work to the others: {error}")
            lane.thread.submit(lane.unit.retire)
            lane.thread.shutdown(wait=False)
