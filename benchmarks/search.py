"""How close each strategy gets to the optimum of recorded spaces.

    python -m benchmarks.search FOLDER

FOLDER holds Kernel Tuner caches named KERNEL-DEVICE.json or KERNEL-DEVICE.json.gz. A score is the
optimum divided by the best recorded time among the first N configurations tried, failed ones
included, averaged over the seeds and then over the files. In place of FOLDER, a .csv.gz file with
the columns M, N, K, the parameters, status and time_s gives one space for each shape.
"""

import argparse
import math
import random
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, stdev

if not __package__:  # Run as a script, it would not find the other benchmark modules.
    sys.path.append(str(Path(__file__).parents[1]))

from autotune.model import Observation
from autotune.strategies import STRATEGIES
from benchmarks import held_out
from benchmarks.builders import Builders, InOrder
from benchmarks.recorded import NOISE, Case, Prior, Search, load_named, search

BUDGETS = (50, 100, 200)
PRIOR_BUDGETS = (10, 25, 50)
FEW = 50

Runs = list[tuple[Case, list[Search]]]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: object) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def summary(scores: Sequence[Sequence[float]], digits: int = 3) -> str:
    """The mean of scores by file and seed, and its standard error over the seeds."""
    by_seed = [fmean(column) for column in zip(*scores, strict=True)]
    mean = f"{fmean(by_seed):.{digits}f}"
    if len(by_seed) == 1:
        return mean
    return f"{mean} ± {stdev(by_seed) / math.sqrt(len(by_seed)):.{digits}f}"


def scores_after(runs: Runs, trials: int | None) -> list[list[float]]:
    return [[case.score(done.tried[:trials]) for done in by_seed] for case, by_seed in runs]


def strategies_table(cases: list[Case], seeds: range, options: argparse.Namespace) -> None:
    def run(case: Case, name: str, seed: int, noise: str) -> Search:
        return search(case, name, seed, BUDGETS[-1], noise, queue=InOrder(options.room))

    header("strategy", "noise", "seeds", *BUDGETS)
    for name in options.strategies:
        for noise in options.noise:
            runs = [(case, [run(case, name, seed, noise) for seed in seeds]) for case in cases]
            scores = [scores_after(runs, trials) for trials in BUDGETS]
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
        row(label, len(seeds), *(summary(scores_after(runs, n)) for n in PRIOR_BUDGETS))


def stopping_table(cases: list[Case], seeds: range, options: argparse.Namespace) -> None:
    header("without a budget", "seeds", "mean trials", "most trials", "score")
    runs = [
        (case, [search(case, "auto", seed, None, queue=InOrder(options.room)) for seed in seeds])
        for case in cases
    ]
    lengths = [len(done.tried) for _, by_seed in runs for done in by_seed]
    score = summary(scores_after(runs, None))
    row("`auto`", len(seeds), round(fmean(lengths)), max(lengths), score)


def builders_table(cases: list[Case], seeds: range, options: argparse.Namespace) -> None:
    header("with simulated builders", "seeds", "score", "mean trials", "seconds")
    for budget, marks in [(BUDGETS[-1], BUDGETS), (None, [None])]:
        runs = [
            (case, [search(case, "auto", seed, budget, queue=Builders(seed)) for seed in seeds])
            for case in cases
        ]
        for mark in marks:
            clocks = [[done.elapsed_s[:mark] for done in by_seed] for _, by_seed in runs]
            row(
                f"the first {mark} of {budget} trials" if mark else "without a budget",
                len(seeds),
                summary(scores_after(runs, mark)),
                round(fmean(len(clock) for by_seed in clocks for clock in by_seed)),
                summary([[clock[-1] for clock in by_seed] for by_seed in clocks], digits=2),
            )


def held_out_table(cases: list[Case], seeds: range, options: argparse.Namespace) -> None:
    """Settings are chosen with the seeds that follow those with which they are scored."""
    kernels = list(dict.fromkeys(case.kernel for case in cases))
    if len(kernels) < 2:
        print("\nHolding a kernel out needs files of two kernels.")
        return
    merits = held_out.merits(cases, range(seeds.stop, seeds.stop + len(seeds)))
    header("held out", "chosen on the others", "seeds", *BUDGETS)
    every: Runs = []
    for kernel in kernels:
        settings = held_out.best_without(kernel, merits)
        runs = [
            (case, [held_out.run(case, settings, seed, BUDGETS[-1]) for seed in seeds])
            for case in cases
            if case.kernel == kernel
        ]
        every += runs
        row(kernel, settings, len(seeds), *(summary(scores_after(runs, n)) for n in BUDGETS))
    row("each in turn", "", len(seeds), *(summary(scores_after(every, n)) for n in BUDGETS))
    print(f"\nChosen on all kernels: {held_out.best_without(None, merits)}.")


TABLES = {
    "strategies": strategies_table,
    "priors": priors_table,
    "stopping": stopping_table,
    "builders": builders_table,
    "held-out": held_out_table,
}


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
    if not (cases := load_named(options.folder)):
        parser.error(f"{options.folder} holds no NAME.json or NAME.json.gz")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for table in options.tables:
        TABLES[table](cases, seeds, options)


if __name__ == "__main__":
    main()
