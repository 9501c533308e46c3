"""The values that cross the layers."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

Value = bool | int | float | str
REPEATED = "repeated"
"""This is added to a trial's passed checks once it has been run many times."""
IN_DOUBT = "measured while the machine's speed changed"
"""This is among them until the trial has been screened again."""
FAILED_AS_BASELINE = "failed as the baseline"
"""This is added to them if the trial stopped a run by failing, and so may be tried again."""
PASSED_MERGED = "passed as part of a merged build"
"""This is among them until the trial has been validated as its user would build it."""
FAILED_MERGED = "failed as part of a merged build"
"""Merging may have been the cause, so such a trial is judged by a build of its own."""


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

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> Any:
        """Lets pydantic read and write a configuration as a plain dict."""
        from pydantic_core import core_schema

        as_dict = core_schema.plain_serializer_function_ser_schema(dict)
        return core_schema.no_info_plain_validator_function(cls, serialization=as_dict)


class Status(StrEnum):
    """How a trial ended."""

    OK = "ok"
    WRONG = "wrong"
    BUILD_FAILED = "build_failed"
    LAUNCH_FAILED = "launch_failed"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    CUT_OFF = "cut_off"


FAULTS = (Status.WRONG, Status.CRASHED)
"""These bar a configuration for every problem."""


@dataclass(frozen=True)
class Device:
    """What a study is measured on: an OpenCL or CUDA device, this host, or a recording."""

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

    @property
    def wall_s(self) -> float:
        return self.measurements.get("wall_s", self.time_s)

    @property
    def may_hide_compiling(self) -> bool:
        """Compiling takes wall time, so it cannot be much of a printed time that is far longer."""
        return self.wall_s > self.time_s / 10


@dataclass(frozen=True)
class WarmUp:
    """The plan for a configuration's first run in a worker, which may have to compile."""

    runs: int = 0
    """How many untimed runs come first in any case."""
    patience_s: float = 0.0
    """How long they, or else the first run, may go on past the cut-off."""
    repeat_between_s: tuple[float, float] = (0.0, 0.0)
    """The first run is made again if its wall time is in this range."""
    repeat_if_late: bool = False
    """Whether it is also made again if it went on past the cut-off."""
    repeat_if_filled_s: float = 0.0
    """It is also made again if it left new files, and took no longer than this."""
    is_expected: bool = False
    """Whether slow first runs have been seen. If not, the range is only for finding them."""


@dataclass(frozen=True)
class Request:
    """What to measure, and how much to spend on it."""

    config: Config
    input: int = 0
    """0 is the timed problem; 1 and up are the `[[checks]]`.

    A worker that serves several problems numbers those first; see `Assignment.problems`.
    """
    min_runs: int = 1
    max_runs: int = 1
    max_s: float = 0.0
    """No further run starts after this long, once `min_runs` are done."""
    leader_s: float | None = None
    """With this, repeats end as soon as the configuration is sure to be slower."""
    timeout_s: float = 60.0
    cut_off_s: float | None = None
    warm_up: WarmUp = WarmUp()
    settle: bool = False
    """Warm up until the timings stop falling, rather than once."""
    alone: bool = False
    """Run the program exactly as a user would build it, not a copy from a merged build."""
    fresh: bool = False
    """Build it again, whatever is cached, to see whether building still works."""
    left_s: float = float("inf")
    """The time until the run's deadline, which also ends a build or a reference."""
    proven: bool = True
    """Whether any configuration has passed. Until then, a wrong argument is the study's fault."""
    opens_problem: bool = False
    """Whether this is the first run on one of several problems, which may not fit the device."""
    audit: bool = False
    """Also find out whether the check can fail, and whether each parameter takes effect.

    This is set until some configuration has passed on this input in this run.
    """
    cold: bool = False
    """Start as a user's first run would, without anything that earlier runs have kept."""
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
    warnings: tuple[str, ...] = ()
    """What the worker has found out about the study itself."""
    read: frozenset[str] = frozenset()
    """The full paths of files that the build, the run or the reference were seen to read."""
    written: frozenset[str] = frozenset()
    """The files outside the work folder that they were seen to write."""
    first_run: Sample | None = None
    """A first run that passed and was made again. The engine decides if it was slow.

    It is marked as a warm-up already if it could not serve as a timing in any case.
    """
    filled: bool = False
    """Whether the first run left new files where a cache could be."""
    merged: bool = False
    """Whether it ran a copy from a merged build, which can neither reject nor crown."""
    notes: tuple[str, ...] = ()
    """Like `warnings`, but only worth showing while the run goes on."""

    @property
    def needs_own_build(self) -> bool:
        return self.merged and self.status is not Status.OK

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
    """The search's measurements. If the run was stopped, `time_s` is a lower bound."""
    runs: int = 0
    """Checked runs on the timed problem that passed."""
    checks: frozenset[str] = frozenset()
    """The fingerprints of the `[[checks]]` inputs that it has passed."""
    slowdown: float = 1.0
    """How many times slower the machine was during the trial than at the start of the study."""
    remeasured: bool = False
    """Whether it was measured again as a contender, while nothing was building."""
    cut_by: int | None = None
    """The id of the leader against which it was cut off."""
    unit: str = ""

    @property
    def checked_inputs(self) -> frozenset[str]:
        """Its `checks` without the marks that are stored among them."""
        return self.checks - {REPEATED, IN_DOUBT, FAILED_AS_BASELINE, PASSED_MERGED, FAILED_MERGED}


@dataclass(frozen=True)
class Observation:
    """What a strategy learns from a trial.

    `cost` is positive and lower is better. It is a lower bound if the status is `cut_off`, and
    None if the configuration cannot win: it failed, was wrong or broke a limit.
    """

    config: Config
    status: Status
    cost: float | None
    duplicate: bool = False
    """Whether this is the outcome of another configuration, which gives the same command."""
    costs: tuple[float, ...] = ()
    """With several objectives, the cost by each. It is empty if `cost` is None."""


@dataclass(frozen=True)
class Finalist:
    """A configuration with its figures. The intervals are at 95%, and None until confirmed."""

    config: Config
    time_s: float
    interval_s: tuple[float, float] | None = None
    speedup: float | None = None
    """How many times better than the baseline, by the study's objective."""
    speedup_interval: tuple[float, float] | None = None
    measurements: Mapping[str, int | float] = field(default_factory=dict)
    rounds: int = 0


@dataclass(frozen=True)
class FrontPoint:
    """A configuration on the front of several objectives, validated as a winner is."""

    finalist: Finalist
    checked_runs: int = 0
    last_run_warnings: tuple[str, ...] = ()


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
    undecided: bool = False
    """Whether more time for the race could still change it."""
    checked_runs: int = 0
    """How many checked runs the best had passed when it was validated as the winner."""
    last_run_warnings: tuple[str, ...] = ()
    """What the last run could not check of the best, or found changed. The next run drops these."""
    front: tuple[FrontPoint, ...] = ()
    """With several objectives, the confirmed front in order of the first. It starts with `best`."""
