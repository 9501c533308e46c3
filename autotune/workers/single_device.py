"""The evaluator of one unit. It measures in the caller's thread."""

from collections.abc import Iterator, Sequence

from autotune.model import Config, Outcome, Request
from autotune.workers.build_queue import BuildQueue
from autotune.workers.evaluator import Finished, Ready
from autotune.workers.units import Unit


class SingleDevice:
    def __init__(self, unit: Unit, builds: BuildQueue) -> None:
        self._unit = unit
        self._builds = builds
        self._started: Request | None = None

    def room(self) -> int:
        return self._builds.room()

    def submit(self, configs: Sequence[Config], remaining: int, inputs: Sequence[int] = ()) -> None:
        self._unit.prepare()  # This comes first, or it would wait behind all the builders.
        self._builds.submit(configs, remaining, inputs)

    def submit_alone(self, config: Config, input: int = 0) -> None:
        self._builds.submit_alone(config, input)

    def poll(self, wait_s: float) -> Ready | Finished | None:
        request, self._started = self._started, None
        if request:
            return Finished(request.config, self._unit.measure(request), request.input)
        return self._builds.take(wait_s)

    def start(self, request: Request) -> None:
        self._started = request

    def wind_down(self, contenders: Sequence[Config]) -> None:
        self._builds.wind_down(contenders)

    def settle(self, contenders: Sequence[Config]) -> Iterator[Finished]:
        self._builds.settle(contenders)
        return iter(())

    def measure(self, request: Request, units: Sequence[str] = ()) -> Iterator[Outcome]:
        yield self._unit.measure(request)

    def rotate(self) -> None:
        self._unit.rotate()

    def units(self) -> Sequence[str]:
        return [self._unit.name]

    def retire(self, unit: str, why: str) -> bool:
        return False
