"""How close each strategy gets to the optimum of recorded spaces.

    python benchmarks/search.py FOLDER

FOLDER holds Kernel Tuner caches named KERNEL-DEVICE.json or KERNEL-DEVICE.json.gz. A score is the
optimum divided by the best recorded time among the first N configurations tried, failed ones
included, averaged over the seeds and then over the files.
"""

import argparse
import math
import random
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

from autotune.formats.recording import Recording, read_recording
from autotune.model import Config, Observation, Request, Status
from autotune.strategies import STRATEGIES, Brief
from autotune.study.space import Space
from autotune.targets.replay.target import Replay

BUDGETS = (50, 100, 200)
PRIOR_BUDGETS = (10, 25, 50)
FEW = 50
MAX_UNBOUNDED = 5000
# How many recorded timings a trial may draw; with none it sees their mean.
NOISE = {"off": 0, "on": 7, "one draw": 1}

Prior = Sequence[Observation]


@dataclass(frozen=True)
class Case:
    name: str
    recording: Recording
    space: Space

    @property
    def kernel(self) -> str:
        return self.name.rpartition("-")[0]

    def observations(self) -> list[Observation]:
        return [Observation(c, e.status, e.time_s) for c, e in self.recording.entries.items()]

    def score(self, tried: Iterable[Config]) -> float:
        entries = self.recording.entries
        optimum = min(entry.time_s or math.inf for entry in entries.values())
        return optimum / min(entries[config].time_s or math.inf for config in tried)


def load(folder: Path) -> list[Case]:
    cases = []
    for path in sorted(folder.iterdir()):
        name, _, suffixes = path.name.partition(".")
        if suffixes in ("json", "json.gz"):
            recording = read_recording(path)
            space = Space(recording.parameters, listed=recording.entries)
            cases.append(Case(name, recording, space))
    return cases


def search(
    case: Case,
    strategy_name: str,
    seed: int,
    trials: int | None,
    noise: str = "on",
    priors: Sequence[Prior] = (),
    room: int = 1,
) -> list[Config]:
    """The configurations tried, in order. `room` is how many may wait for their results."""
    strategy = STRATEGIES[strategy_name](Brief(case.space, seed, trials, priors))
    evaluator = Replay(case.recording, seed)
    tried: list[Config] = []
    queue: deque[Config] = deque()
    leader_s: float | None = None
    while len(tried) < (trials or MAX_UNBOUNDED):
        queue.extend(strategy.ask(room - len(queue)))
        if not queue:
            break
        config = queue.popleft()
        entry = case.recording.entries[config]
        cost = entry.time_s
        if NOISE[noise] and entry.status is Status.OK:
            request = Request(config, max_runs=NOISE[noise], max_s=1.0, leader_s=leader_s)
            cost = min(sample.time_s for sample in evaluator.measure(request).timed)
            leader_s = min(cost, leader_s or cost)
        strategy.tell(Observation(config, entry.status, cost))
        tried.append(config)
    return tried


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: object) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def summary(scores: Sequence[Sequence[float]]) -> str:
    """The mean of scores by file and seed, and its standard error over the seeds."""
    by_seed = [fmean(column) for column in zip(*scores, strict=True)]
    error = f" ± {stdev(by_seed) / math.sqrt(len(by_seed)):.3f}" if len(by_seed) > 1 else ""
    return f"{fmean(by_seed):.3f}{error}"


def strategies_table(cases: list[Case], seeds: range, options: argparse.Namespace) -> None:
    header("strategy", "noise", "seeds", *BUDGETS)
    for name in options.strategies:
        for noise in options.noise:
            runs = [
                (
                    case,
                    [search(case, name, s, BUDGETS[-1], noise, room=options.room) for s in seeds],
                )
                for case in cases
            ]
            scores = [[[c.score(t[:n]) for t in tried] for c, tried in runs] for n in BUDGETS]
            row(f"`{name}`", noise, len(seeds), *map(summary, scores))
            for place, case in enumerate(cases if options.files else ()):
                row(case.name, noise, len(seeds), *(summary([at[place]]) for at in scores))


def priors_table(cases: list[Case], seeds: range, options: argparse.Namespace) -> None:
    def siblings(case: Case) -> list[Case]:
        return [other for other in cases if other.kernel == case.kernel and other is not case]

    def other_device(case: Case, seed: int) -> list[Observation]:
        return siblings(case)[seed % len(siblings(case))].observations()

    def few(case: Case, seed: int) -> Prior:
        whole = other_device(case, seed)
        return random.Random(seed).sample(whole, min(FEW, len(whole)))

    def shuffled(case: Case, seed: int) -> Prior:
        whole = case.observations()
        others = random.Random(seed).sample(whole, len(whole))
        return [Observation(a.config, b.status, b.cost) for a, b in zip(whole, others, strict=True)]

    def reversed_(case: Case, seed: int) -> Prior:
        whole = other_device(case, seed)
        return [Observation(o.config, o.status, o.cost and 1 / o.cost) for o in whole]

    def best_hidden(case: Case, seed: int) -> Prior:
        """Right about most of the space, so that it is trusted, and wrong where it counts."""
        timed = sorted((o for o in case.observations() if o.cost), key=lambda o: o.cost or 0)
        hidden, middle = len(timed) // 20, timed[len(timed) // 2].cost
        return [Observation(o.config, o.status, middle) for o in timed[:hidden]] + timed[hidden:]

    sources: dict[str, Callable[[Case, int], Prior]] = {
        "none": lambda case, seed: (),
        "the same kernel on another device": other_device,
        f"{FEW} random entries of that": few,
        "misleading: times shuffled": shuffled,
        "misleading: another device's order reversed": reversed_,
        "misleading: the best 5% given the median time": best_hidden,
    }
    paired = [case for case in cases if siblings(case)]
    if not paired:
        print("\nPriors need two files of one kernel.")
        return
    header("prior", "seeds", *PRIOR_BUDGETS)
    for label, source in sources.items():
        runs = [
            (c, [search(c, "auto", s, PRIOR_BUDGETS[-1], priors=[source(c, s)]) for s in seeds])
            for c in paired
        ]
        scores = [[[c.score(t[:n]) for t in tried] for c, tried in runs] for n in PRIOR_BUDGETS]
        row(label, len(seeds), *map(summary, scores))


def stopping_table(cases: list[Case], seeds: range, options: argparse.Namespace) -> None:
    header("without a budget", "seeds", "mean trials", "most trials", "score")
    runs = [[search(case, "auto", s, None, room=options.room) for s in seeds] for case in cases]
    lengths = [len(tried) for by_seed in runs for tried in by_seed]
    scores = [list(map(case.score, by_seed)) for case, by_seed in zip(cases, runs, strict=True)]
    row("`auto`", len(seeds), round(fmean(lengths)), max(lengths), summary(scores))


TABLES = {"strategies": strategies_table, "priors": priors_table, "stopping": stopping_table}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument(
        "--strategies", nargs="+", choices=STRATEGIES, default=["auto", "tpe", "random"]
    )
    parser.add_argument("--noise", nargs="+", choices=NOISE, default=["on", "off"])
    parser.add_argument("--room", type=int, default=1, help="trials that may be pending at once")
    parser.add_argument("--files", action="store_true", help="add a row for each file")
    options = parser.parse_args()
    cases = load(options.folder) if options.folder.is_dir() else []
    if not cases:
        parser.error(f"{options.folder} holds no NAME.json or NAME.json.gz")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for table in options.tables:
        TABLES[table](cases, seeds, options)


if __name__ == "__main__":
    main()
