"""The values that cross the layers."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, Protocol

Value = bool | int | float | str
REPEATED = "repeated"
"""Stands among a trial's passed checks once it has been launched many times."""


def spell(value: Value) -> str:
    """A value as it is written in a study file, without quotes."""
    return str(value).lower() if isinstance(value, bool) else str(value)


class Config(Mapping[str, Value]):
    """One value for each parameter. Unlike in a dict, 1, 1.0 and true are three values."""

    __slots__ = ("_values", "key")

    def __init__(self, values: Mapping[str, Value]) -> None:
        self._values = dict(values)
        self.key = json.dumps(self._values, sort_keys=True)

    def __getitem__(self, name: str) -> Value:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return self.key == other.key if isinstance(other, Config) else self._values == other

    def __str__(self) -> str:
        return ",".join(f"{name}={spell(value)}" for name, value in self._values.items())

    def __repr__(self) -> str:
        return f"Config({self._values!r})"


class Status(StrEnum):
    """How a trial ended."""

    OK = "ok"
    WRONG = "wrong"
    BUILD_FAILED = "build_failed"
    LAUNCH_FAILED = "launch_failed"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    CUT_OFF = "cut_off"


@dataclass(frozen=True)
class Device:
    """What a study is measured on: an OpenCL device, this host, or a recording."""

    name: str
    type: str
    vendor: str = ""
    platform: str = ""
    driver: str = ""
    index: int | None = None
    limits: Mapping[str, Value] = field(default_factory=dict)
    pci_address: str = ""
    timer_resolution_s: float = 0.0

    @property
    def scope(self) -> dict[str, Value]:
        """What expressions see as `device.*`, and the index that a program gets as `{device}`."""
        known = {"name": self.name, "type": self.type, "vendor": self.vendor, **self.limits}
        scope = {f"device.{name}": value for name, value in known.items()}
        return scope if self.index is None else scope | {"device": self.index}


@dataclass(frozen=True)
class Sample:
    """One checked run of a program, or one checked pass over a kernel's launches."""

    time_s: float
    measurements: Mapping[str, float] = field(default_factory=dict)
    warmup: bool = False


@dataclass(frozen=True)
class Request:
    """What to measure, and how much to spend on it."""

    config: Config
    input: int = 0
    """0 is the timed problem; 1 and up are the `[[checks]]`."""
    min_runs: int = 1
    max_runs: int = 1
    max_s: float = 0.0
    """No further run starts after this long, once `min_runs` are done."""
    leader_s: float | None = None
    """With this, repeats end as soon as the configuration is sure to be slower."""
    timeout_s: float = 60.0
    cut_off_s: float | None = None
    settle: bool = False
    """Warm up until the timings stop falling, rather than once."""
    alone: bool = False
    """Run the program exactly as a user would build it, not a copy from a shared build."""
    fresh: bool = False
    """Build it again, whatever is cached, to see whether building still works."""
    left_s: float = float("inf")
    """Until the run's deadline, which ends building and the reference too."""
    proven: bool = True
    """Whether any configuration has passed; until one has, a misfit is the study's mistake."""
    energy: bool = False
    expected: bytes | None = None
    """What an earlier outcome on this input returned as `expected`."""


@dataclass(frozen=True)
class Outcome:
    """What came of a request."""

    status: Status
    samples: tuple[Sample, ...] = ()
    reason: str | None = None
    log: str | None = None
    """The compiler's messages, or the end of the program's output."""
    elapsed_s: float = 0.0
    worker: str = ""
    """Names the process that measured, which is the unit of replication."""
    unit: str = ""
    """Names the device, among several of one model."""
    expected: bytes | None = None
    """Reference results that took a run to make, and so are worth storing."""

    @property
    def timed(self) -> list[Sample]:
        return [sample for sample in self.samples if not sample.warmup]


@dataclass(frozen=True)
class Trial:
    """What is known of one configuration. Without a status, it is still to be measured."""

    id: int
    config: Config
    status: Status | None = None
    reason: str | None = None
    summary: Mapping[str, float] = field(default_factory=dict)
    """The search's measurements; of a stopped run, `time_s` is a lower bound."""
    runs: int = 0
    """Checked runs on the timed problem that passed."""
    checks: frozenset[str] = frozenset()
    """The fingerprints of the `[[checks]]` inputs that it has passed."""
    pace: float = 1.0
    """How slow the machine was at the time, against the start of the study."""
    quiet: bool = False
    """Whether the summary was taken again as a contender, with nothing building."""
    cut_by: int | None = None
    unit: str = ""


@dataclass(frozen=True)
class Observation:
    """What a strategy learns from a trial.

    `cost` is positive and lower is better. It is a lower bound if the status is `cut_off`, and
    None if the configuration cannot win: it failed, was wrong or broke a limit.
    """

    config: Config
    status: Status
    cost: float | None


Plan = Callable[[Config], Request | None]


class Evaluator(Protocol):
    """Configuration in, outcome out: all that search and confirmation know of a target."""

    def room(self) -> int:
        """How many more configurations should be submitted to keep everything busy."""

    def submit(self, configs: Sequence[Config], remaining: int) -> None:
        """Queues configurations. `remaining` is how many more are likely to follow."""

    def collect(self, plan: Plan, wait_s: float) -> tuple[Config, Outcome | None] | None:
        """Takes one configuration off the queue, or returns None if none is ready in time.

        `plan` is called at the last moment before measuring. If it declines, the configuration
        comes back without an outcome.
        """

    def wind_down(self, contenders: Sequence[Config]) -> None:
        """Nothing more is likely to be submitted; idle builders may start on the contenders."""

    def settle(self, contenders: Sequence[Config]) -> None:
        """Drops the queue, builds each contender alone, and then stops all building."""

    def measure(self, request: Request) -> Outcome:
        """Measures now, ahead of the queue."""

    def rotate(self) -> None:
        """Has another process take the measurements that follow."""

    def deliver_to(self, recipient: Callable[[Config, Outcome], None]) -> None:
        """Names who takes what other units finish while the caller waits for something else."""

    def units(self) -> Sequence[str]:
        """The devices at work, all of one model. `measure` keeps to the first."""

    def measure_on(self, units: Sequence[str], request: Request) -> list[Outcome]:
        """Measures now on each of these units that is still there."""

    def retire(self, unit: str, why: str) -> bool:
        """Stops using a unit that has failed, unless it is the last."""


@dataclass(frozen=True)
class Finalist:
    """A configuration with its figures. The intervals are at 95%, and None until confirmed."""

    config: Config
    time_s: float
    interval_s: tuple[float, float] | None = None
    speedup: float | None = None
    """How many times better than the baseline, by the study's objective."""
    speedup_interval: tuple[float, float] | None = None
    measurements: Mapping[str, float] = field(default_factory=dict)
    rounds: int = 0


@dataclass(frozen=True)
class Verdict:
    kind: Literal["winner", "tie", "baseline", "unconfirmed", "none"] = "none"
    best: Finalist | None = None
    tied: tuple[Config, ...] = ()
    finalists: tuple[Finalist, ...] = ()
    no_effect: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    terms: str = ""
    """A digest of what it was judged by: objective, limits, margin, baseline and checks."""
    race: int | None = None
    compared: bool = False
    """Whether the user chose the finalists."""
