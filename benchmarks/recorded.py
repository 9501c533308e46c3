"""Recorded spaces, and a loop that drives a strategy over one as the tuner's search loop does."""

import csv
import gzip
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean

from autotune.formats.recording import Entry, Recording, read_recording
from autotune.model import Config, Observation, Request, Status
from autotune.strategies import STRATEGIES, Brief
from autotune.study.space import Space
from autotune.targets.replay.target import Replay
from benchmarks.builders import InOrder, Queue

MAX_UNBOUNDED = 5000
# How many recorded timings a trial may draw; with none it sees their mean.
NOISE = {"off": 0, "on": 7, "one draw": 1}
SHAPE = ("M", "N", "K")

Prior = Sequence[Observation]


@dataclass(frozen=True)
class Case:
    name: str
    recording: Recording

    @property
    def kernel(self) -> str:
        return self.name.rpartition("-")[0]

    @cached_property
    def space(self) -> Space:
        return Space(self.recording.parameters, listed=self.recording.entries)

    @cached_property
    def optimum_s(self) -> float:
        return min(entry.time_s or math.inf for entry in self.recording.entries.values())

    def observations(self) -> list[Observation]:
        return [Observation(c, e.status, e.time_s) for c, e in self.recording.entries.items()]

    def score(self, tried: Iterable[Config]) -> float:
        entries = self.recording.entries
        return self.optimum_s / min(entries[config].time_s or math.inf for config in tried)


def load(folder: Path) -> list[Case]:
    cases = []
    for path in sorted(folder.iterdir()):
        name, _, suffixes = path.name.partition(".")
        if suffixes in ("json", "json.gz"):
            cases.append(Case(name, read_recording(path)))
    return cases


def load_named(path: Path) -> list[Case]:
    """The cases that a command line names: a file of shapes, or a folder of recordings."""
    if path.name.endswith(".csv.gz") and path.is_file():
        return load_shapes(path)
    return load(path) if path.is_dir() else []


def load_shapes(path: Path) -> list[Case]:
    """One case for each shape of a gzipped CSV file that has one row for each timing."""
    timings: dict[str, dict[Config, list[float]]] = defaultdict(dict)
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(file):
            shape = "x".join(row.pop(name) for name in SHAPE)
            status, time_s = row.pop("status"), row.pop("time_s")
            config = Config({name: int(value) for name, value in row.items()})
            timings[shape].setdefault(config, []).extend([float(time_s)] if status == "ok" else [])

    def entry(times: list[float]) -> Entry:
        return Entry(Status.OK, fmean(times), tuple(times)) if times else Entry(Status.WRONG)

    return [
        Case(f"matmul-{shape}", Recording(path.name, {c: entry(t) for c, t in found.items()}))
        for shape, found in timings.items()
    ]


@dataclass
class Search:
    tried: list[Config] = field(default_factory=list)
    elapsed_s: list[float] = field(default_factory=list)
    """The queue's clock after each trial."""
    costs: list[float | None] = field(default_factory=list)
    """What the strategy was told of each trial, which includes the noise."""


def search(
    case: Case,
    strategy_name: str,
    seed: int,
    trials: int | None,
    noise: str = "on",
    priors: Sequence[Prior] = (),
    queue: Queue | None = None,
    stop_after: int = MAX_UNBOUNDED,
) -> Search:
    """Before each trial, asks for as many proposals as the queue and the budget have room for."""
    strategy = STRATEGIES[strategy_name](Brief(case.space, seed, trials, priors))
    evaluator = Replay(case.recording, seed)
    queue = queue or InOrder(1)
    done = Search()
    leader_s: float | None = None
    while len(done.tried) < stop_after:
        left = (trials or MAX_UNBOUNDED) - len(done.tried) - queue.held
        if (count := min(queue.size - queue.held, left)) > 0:
            queue.submit(strategy.ask(count))
        if not queue.held:
            break
        config = queue.take()
        entry = case.recording.entries[config]
        cost = entry.time_s
        if NOISE[noise] and entry.status is Status.OK:
            request = Request(config, max_runs=NOISE[noise], max_s=1.0, leader_s=leader_s)
            cost = min(sample.time_s for sample in evaluator.measure(request).timed)
            leader_s = min(cost, leader_s or cost)
        strategy.tell(Observation(config, entry.status, cost))
        done.tried.append(config)
        done.costs.append(cost)
        done.elapsed_s.append(queue.now_s)
    return done
