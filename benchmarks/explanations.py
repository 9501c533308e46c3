"""How often the report's claims about parameters are right, on spaces whose every time is known.

    python -m benchmarks.explanations FOLDER

A real search runs on each recording, with noise. The report's own functions then explain its first
trials, and each claim is compared with what the whole recording says.
"""

import argparse
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from autotune.formats.dataset import Dataset, Record
from autotune.model import Config
from autotune.report.analysis.contributions import Raced, contributions_of
from autotune.report.analysis.effects import NEGLIGIBLE, effects_of
from autotune.report.analysis.grid import Grid
from autotune.study.conditions import Conditions
from benchmarks.recorded import Case, load, search

TRIALS = (12, 25, 50, 100, 200)
CLAIMS = (
    "names the largest effect",
    "and it is the largest",
    "calls an effect clear",
    "and it is over 2%",
    "the effect's interval covers",
    "the contribution's interval covers",
    "calls a contribution clear",
    "and its sign is right",
)


def grid_of(case: Case, times: Mapping[Config, float | None]) -> Grid:
    entries = case.recording.entries
    records = {
        number: Record(number, config, entries[config].status, None, {}, time_s, None, "", 0.0)
        for number, (config, time_s) in enumerate(times.items(), 1)
    }
    return Grid.of(Dataset(case.name, "", case.recording.parameters, "time_s", False, records))


def true_effects(whole: Grid) -> dict[str, float]:
    """By least squares over the whole recording, which shares no code with the report's model."""
    rows = whole.timed
    blocks = [np.eye(len(axis.groups))[axis.levels[rows]] for axis in whole.axes]
    weights = np.linalg.lstsq(np.hstack(blocks), np.log(whole.objective[rows]))[0]
    parts = np.split(weights, np.cumsum([block.shape[1] for block in blocks]))
    own = zip(whole.axes, parts, blocks, strict=False)
    return {a.name: math.exp(np.ptp(part[block.any(axis=0)])) for a, part, block in own}


def effect_claims(grid: Grid, truth: Mapping[str, float]) -> Iterator[tuple[str, bool]]:
    effects = effects_of(grid)
    yield CLAIMS[0], bool(effects.largest)
    if effects.largest:
        yield CLAIMS[1], truth[effects.largest.axis.name] == max(truth.values())
    for effect in effects.ranked:
        size, true = effect.size, truth[effect.axis.name]
        yield CLAIMS[2], bool(size and size.is_clear)
        if size and size.is_clear:
            yield CLAIMS[3], true > NEGLIGIBLE
        if size:
            yield CLAIMS[4], size.interval[0] <= true <= size.interval[1]


def contribution_claims(case: Case, grid: Grid, whole: Grid) -> Iterator[tuple[str, bool]]:
    """The first trial that passed stands for the baseline, and the best one for the winner."""
    entries, passed = case.recording.entries, [r for r in grid.records if r.objective]
    ranked = [record.config for record in sorted(passed, key=lambda r: r.objective or 0)]
    baseline, conditions = passed[0].config, Conditions(case.recording.parameters, {})
    speedups = {c: entries[baseline].time_s / entries[c].time_s for c in [*ranked[:4], baseline]}
    found, true = (
        contributions_of(
            own, baseline, ranked[0], Raced(speedups), conditions, entries.__contains__
        )
        for own in (grid, whole)
    )
    if not (found and true and true.is_measured) or len(found.ranked) < 2:
        return
    gains = {one.name: one.gain for one in true.ranked}
    for one in found.ranked:
        low, high = one.interval
        yield CLAIMS[5], low <= gains[one.name] <= high
        yield CLAIMS[6], not low <= 1 <= high
        if not low <= 1 <= high:
            yield CLAIMS[7], (gains[one.name] > 1) == (one.gain > 1)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--strategy", default="auto")
    given = parser.parse_args(arguments)
    tally: dict[tuple[str, int], Counter[bool]] = defaultdict(Counter)
    for case in load(given.folder):
        entries = case.recording.entries
        whole = grid_of(case, {config: entry.time_s for config, entry in entries.items()})
        truth = true_effects(whole)
        for seed in range(given.first_seed, given.first_seed + given.seeds):
            rng, times = np.random.default_rng(seed), {}
            for config in search(case, given.strategy, seed, max(TRIALS)).tried:
                entry = entries[config]
                times[config] = entry.time_s and float(
                    rng.choice(entry.samples_s or [entry.time_s])
                )
            for count in TRIALS:
                grid = grid_of(case, dict(list(times.items())[:count]))
                claims = *effect_claims(grid, truth), *contribution_claims(case, grid, whole)
                for claim, holds in claims:
                    tally[claim, count][bool(holds)] += 1
    print("| after so many trials, the report |", " | ".join(map(str, TRIALS)), "|")
    print("| --- " * (len(TRIALS) + 1) + "|")
    for claim in CLAIMS:
        rows = (tally[claim, count] for count in TRIALS)
        cells = (f"{row[True] / row.total():.0%} of {row.total()}" if row else "" for row in rows)
        print(f"| {claim} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
