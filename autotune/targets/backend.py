"""The half of a target that lives in a worker, and the repeated runs that all targets share."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from autotune.model import Config, Device, Outcome, Request, Sample, Status, Value
from autotune.targets.base import Target

MAX_WARMUPS = 30
MAX_WARMUP_S = 2.0
SURE_LOSS = (1.5, 1.25, 1.1, 1.1, 1.05)
"""After 1, 2, 3... runs, noise cannot explain a best time that is this many times the leader's."""
SURE_LOSS_AT_FIRST = 2.0
"""The same for a run without a warm-up, beyond what such runs usually lose."""
FIRST_RUNS_SEEN = 8
CHEAP_S = 0.001
"""Until this much time has been measured, another run costs less than a mistaken verdict."""

Run = Callable[[], Sample]
"""Runs a configuration once and checks its result. Raises `Rejection`."""


class Rejection(Exception):
    """Ends a trial. If it `taints`, the worker's memory or device context cannot be trusted."""

    def __init__(
        self, status: Status, reason: str, log: str | None = None, *, taints: bool = False
    ) -> None:
        super().__init__(reason)
        self.outcome = Outcome(status, reason=reason, log=log)
        self.taints = taints


@dataclass(frozen=True)
class Assignment:
    """All that a worker needs to know of a study."""

    target: Target[Any]
    folder: Path
    device: Device
    inputs: Sequence[Mapping[str, Value]]
    """The constants of the timed problem, and then of each check."""
    parameters: Mapping[str, Sequence[Value]]
    baseline: Config | None
    judged_by: frozenset[str]
    """The measurements that the objective and the limits use."""
    sources: Mapping[str, str]
    work: Path
    """A folder that all workers of a run share."""
    build_timeout_s: float
    tied: frozenset[str] = frozenset()
    """The parameters that share a constraint with another one, and so may serve to derive it."""
    problems: int = 1
    """How many of the first inputs are timed problems. The others are only checked."""


class Watchdog(Protocol):
    """Lets a backend tell the parent process how long to wait before it kills the worker."""

    def expect(self, activity: str, seconds: float | None) -> None:
        """`activity` is `build`, `run`, `setup` or `reference`. None means no limit."""

    def uses_merged_build(self) -> None:
        """Tells the parent before the run starts, because a crash would report nothing."""


class Backend:
    """Builds, runs and checks configurations. Only `load` has to be implemented."""

    def load(self, request: Request) -> AbstractContextManager[Run]:
        """Readies one configuration, and builds it unless that was done ahead."""
        raise NotImplementedError

    def build(
        self, configs: Sequence[Config], alone: bool, inputs: Sequence[int] = ()
    ) -> list[Outcome | None]:
        """Builds ahead into the work folder. An outcome is a failure, and None a success.

        `inputs` says what each configuration is built for, unless that is the first input.
        """
        return [None] * len(configs)

    def connect(self) -> None:
        """Opens the device ahead of time, if building does not need it."""

    def prepare(self, request: Request) -> bool:
        """Sets up for such a request ahead of time, if several workers can hold that at once.

        Returns whether it did.
        """
        return False

    def annotate(self, outcome: Outcome) -> Outcome:
        """Adds the expected results, warnings and files that have turned up since the last call."""
        return outcome


class WarmUpCost:
    """How much slower a first run is than those after it, as one worker has found."""

    def __init__(self) -> None:
        self._factors: deque[float] = deque(maxlen=40)

    def learn(self, first: Sample, timed: Sequence[Sample]) -> None:
        self._factors.append(first.time_s / min(sample.time_s for sample in timed))

    def cannot_explain(self, first: Sample, leader_s: float | None) -> bool:
        """Whether a first run is so far behind the leader that a warm one would lose too."""
        if leader_s is None or len(self._factors) < FIRST_RUNS_SEEN or first.time_s < CHEAP_S:
            return False
        usual = sorted(self._factors)[int(0.8 * len(self._factors))]
        return first.time_s > SURE_LOSS_AT_FIRST * max(usual, 1.0) * leader_s


def repeat(request: Request, run: Run, warms_up: bool, cost: WarmUpCost | None = None) -> Outcome:
    """Warms up and runs as often as the request is worth. Raises `Rejection`.

    With `cost`, a sure loser is timed by its first run, and gets no other, unless its energy is
    wanted, which only a later run measures.
    """
    warmups = warm_up(request, run) if warms_up else []
    may_suffice = len(warmups) == 1 and not request.energy
    if cost and may_suffice and cost.cannot_explain(warmups[0], request.leader_s):
        return Outcome(Status.OK, tuple(warmups), elapsed_s=warmups[0].wall_s)
    timed = [run()]
    spent_s = timed[0].wall_s
    while len(timed) < request.max_runs:
        may_stop = len(timed) >= request.min_runs
        if may_stop and (spent_s >= request.max_s or _lost(request, warmups, timed)):
            break
        timed.append(run())
        spent_s += timed[-1].wall_s
    if cost and warmups and request.leader_s:
        cost.learn(warmups[0], timed)
    cold = [Sample(sample.time_s, sample.measurements, warmup=True) for sample in warmups]
    return Outcome(Status.OK, (*cold, *timed), elapsed_s=spent_s + sum(s.wall_s for s in warmups))


def _lost(request: Request, warmups: Sequence[Sample], timed: Sequence[Sample]) -> bool:
    """A fast warm-up shows that a slow run after it was a stall of the machine."""
    if request.leader_s is None or (len(timed) < 3 and sum(s.wall_s for s in timed) < CHEAP_S):
        return False
    factor = SURE_LOSS[min(len(timed), len(SURE_LOSS)) - 1]
    return min(sample.time_s for sample in (*warmups, *timed)) > request.leader_s * factor


def warm_up(request: Request, run: Run) -> list[Sample]:
    """Runs once or, if asked to settle, until two runs in a row set no record by over 1%."""
    samples = [run()]
    while request.settle and len(samples) < MAX_WARMUPS:
        times = [sample.time_s for sample in samples]
        if sum(times) > MAX_WARMUP_S or (len(times) > 2 and min(times) > 0.99 * min(times[:-2])):
            break
        samples.append(run())
    return samples
