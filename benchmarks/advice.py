"""Back-tests the advice to search more, and the advice to widen a range, on recorded spaces.

    python -m benchmarks.advice FOLDER

FOLDER is as for `benchmarks.search`, and a .csv.gz file of shapes may stand in its place. The
advice sees noisy timings, as in a real run. Whether it paid is judged by the recorded means.
"""

import argparse
import random
import shelve
import sys
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

if not __package__:  # Run as a script, it would not find the other benchmark modules.
    sys.path.append(str(Path(__file__).parents[1]))

from autotune.formats.recording import Recording
from autotune.model import Config, Value
from autotune.report.analysis.outlook import PAYS, outlook_of
from autotune.tuning.confirm.edges import worth_widening
from benchmarks.builders import InOrder
from benchmarks.recorded import Case, Search, load_named, search
from benchmarks.search import header, row

CHECKPOINTS = (12, 25, 50, 100, 200)
NARROWED_TRIALS = 100
# The advice never speaks of a list with fewer values than this.
MIN_KEPT = 3
GPU_QUEUE = 100
GUIDED = ("auto", "tpe")
KINDS = ("likely", "possible", "unlikely")

Traces = MutableMapping[str, Search]


@dataclass(frozen=True)
class Searcher:
    label: str
    strategy: str
    room: int = 1

    def run(self, case: Case, seed: int, trials: int, traces: Traces) -> Search:
        key = f"{case.name} {self.strategy} {self.room} {seed} {trials}"
        if key not in traces:
            searched = reordered(case, seed) if self.strategy == "exhaustive" else case
            traces[key] = search(searched, self.strategy, seed, trials, queue=InOrder(self.room))
        return traces[key]


BATCHED = Searcher("`auto`, in batches", "auto", GPU_QUEUE)
SEARCHERS = (
    Searcher("`auto`", "auto"),
    BATCHED,
    Searcher("`tpe`", "tpe"),
    Searcher("`random`", "random"),
    Searcher("`exhaustive`", "exhaustive"),
)


def reordered(case: Case, seed: int) -> Case:
    """Lists the space as if the study named its parameters in another order.

    Without this, every seed would repeat one exhaustive search.
    """
    entries = case.recording.entries
    names = random.Random(seed).sample(case.space.names, len(case.space.names))
    order = sorted(entries, key=lambda config: [config[name] for name in names])
    return Case(case.name, Recording(case.recording.device, {c: entries[c] for c in order}))


def paid(gains: Sequence[float]) -> str:
    if not gains:
        return "never said"
    return f"{fmean(gain >= PAYS for gain in gains):.0%} of {len(gains):,}"


def sizes(gains: Sequence[float]) -> tuple[str, str]:
    return (f"{median(gains):.1%}", f"{fmean(gains):.1%}") if gains else ("", "")


def outlooks(case: Case, done: Search, guided: bool) -> Iterator[tuple[int, str, float]]:
    """For each checkpoint, the advice and the share of the time that as many trials again saved."""
    parameters = sum(len(values) > 1 for values in case.space.values)
    for trials in CHECKPOINTS:
        # Until a trial has passed, there is no time to gain on.
        if (score := case.score(done.tried[:trials])) and 2 * trials <= len(done.tried):
            outlook = outlook_of(done.costs[:trials], case.space.count.valid, parameters, guided)
            yield trials, outlook.kind, 1 - score / case.score(done.tried[: 2 * trials])


def outlook_table(cases: list[Case], seeds: range, strategies: list[str], traces: Traces) -> None:
    header("strategy", "advice", *CHECKPOINTS, "all", "median gain", "mean gain")
    for searcher in (searcher for searcher in SEARCHERS if searcher.strategy in strategies):
        guided = searcher.strategy in GUIDED
        found = [
            outlook
            for case in cases
            for seed in seeds
            for outlook in outlooks(
                case, searcher.run(case, seed, 2 * CHECKPOINTS[-1], traces), guided
            )
        ]
        for kind in (*KINDS, "any"):
            own = [(trials, gain) for trials, said, gain in found if kind in (said, "any")]
            if gains := [gain for _, gain in own]:
                cells = (paid([gain for at, gain in own if at == n]) for n in CHECKPOINTS)
                row(searcher.label, kind, *cells, paid(gains), *sizes(gains))


@dataclass(frozen=True)
class Cut:
    """A recorded space without some values at one end of one parameter's list."""

    whole: Case
    name: str
    kept: Sequence[Value]
    edge: Value
    """The kept value that lies next to those that were cut."""

    def narrowed(self) -> Case:
        recording = self.whole.recording
        entries = {c: entry for c, entry in recording.entries.items() if c[self.name] in self.kept}
        label = f"{self.whole.name} {self.name} {self.kept[0]} to {self.kept[-1]}"
        return Case(label, Recording(recording.device, entries))


def cuts_of(case: Case) -> Iterator[Cut]:
    """Cuts one value, a quarter and a half of each list of numbers, from each end in turn."""
    for name, values in zip(case.space.names, case.space.values, strict=True):
        if any(isinstance(value, bool | str) for value in values):
            continue
        for count in sorted({1, len(values) // 4, len(values) // 2} - {0}):
            if len(values) - count >= MIN_KEPT:
                yield Cut(case, name, values[:-count], values[-count - 1])
                yield Cut(case, name, values[count:], values[count])


def advice_on(cut: Cut, narrowed: Case, costs: Mapping[Config, float | None]) -> dict[str, bool]:
    """Whether the cut end is named, and whether it would be if only the winner were known."""
    passed = {config: cost for config, cost in costs.items() if cost}
    winner = min(passed, key=passed.__getitem__)
    ratios = {config: cost / passed[winner] for config, cost in passed.items()}
    lists = dict(zip(narrowed.space.names, narrowed.space.values, strict=True))
    at_cut = winner[cut.name] == cut.edge
    given = at_cut and cut.name in worth_widening(winner, lists, ratios)
    return {
        "given": given,
        "not given": not given,
        "any winner at the edge": at_cut and cut.name in worth_widening(winner, lists, {}),
        "any": True,
    }


def edges_table(cases: list[Case], seeds: range, traces: Traces) -> None:
    """A gain compares the two optima, so that what more search would gain is no part of it."""
    gains: dict[tuple[str, str], list[float]] = {}
    for cut in (cut for case in cases for cut in cuts_of(case)):
        narrowed = cut.narrowed()
        means = {config: entry.time_s for config, entry in narrowed.recording.entries.items()}
        views = [("every configuration", means)]
        for seed in seeds:
            done = BATCHED.run(narrowed, seed, NARROWED_TRIALS, traces)
            seen = dict(zip(done.tried, done.costs, strict=True))
            views.append((f"{NARROWED_TRIALS} trials of `auto`", seen))
        for label, costs in views:
            if any(costs.values()):
                gain = 1 - cut.whole.optimum_s / narrowed.optimum_s
                for advice, holds in advice_on(cut, narrowed, costs).items():
                    gains.setdefault((label, advice), []).extend([gain] if holds else [])
    header("searched", "advice", "widening paid", "times that it paid", "median gain", "mean gain")
    for labels, own in gains.items():
        row(*labels, paid(own), sum(gain >= PAYS for gain in own), *sizes(own))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tables, strategies = ["outlook", "edges"], sorted({one.strategy for one in SEARCHERS})
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--strategies", nargs="+", choices=strategies, default=strategies)
    parser.add_argument(
        "--traces", help="a file that keeps the searches; delete it when a strategy changes"
    )
    options = parser.parse_args()
    if not (cases := load_named(options.folder)):
        parser.error(f"{options.folder} holds no NAME.json or NAME.json.gz")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with shelve.open(options.traces) if options.traces else shelve.Shelf[Search]({}) as traces:
        if "outlook" in options.tables:
            outlook_table(cases, seeds, options.strategies, traces)
        if "edges" in options.tables:
            edges_table(cases, seeds, traces)


if __name__ == "__main__":
    main()
