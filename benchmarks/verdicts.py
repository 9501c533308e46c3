"""How often the real tuner's verdicts are right, over studies whose true times are known.

    python -m benchmarks.verdicts [--studies 1000] [--scenarios NAME...] [--noises NAME...]

Each study is a whole run with a database of its own. TMPDIR=/dev/shm makes that much faster.
"""

import argparse
import gc
import random
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from autotune.report.findings import Findings
from benchmarks.noises import NOISES
from benchmarks.scenarios import SCENARIOS, Scenario

MARGIN = 0.005
RACE_RUNS = "SELECT count(*) FROM samples WHERE stage = 'confirm'"
IN_ORDER = ("autocorrelated", "drift")
"""A replay draws its timings at random, so it cannot have these."""


@dataclass(frozen=True)
class Tally:
    """For one study, whether each thing happened; for many, the share in which it did."""

    false_winner: float
    """A `winner` that is not ahead of every other trial by the margin."""
    false_gain: float
    """A `winner` or `tie` whose best is no faster than the baseline."""
    named: float
    """A `winner` that is the true best."""
    found: float
    """A `winner` or `tie` whose best is within the margin of the true best."""
    speedup_covered: float
    time_covered: float
    race_runs: float


def judge(findings: Findings, times: Sequence[float]) -> Tally:
    verdict = findings.verdict
    assert verdict.best
    with findings.queries() as stored:
        tried = sorted(times[int(trial.config["k"])] for trial in stored.finished_trials())
    with closing(sqlite3.connect(findings.db)) as connection:
        ((race_runs,),) = connection.execute(RACE_RUNS)
    best_s, gained = times[int(verdict.best.config["k"])], verdict.kind in ("winner", "tie")
    is_clear = best_s * (1 + MARGIN) < tried[1]
    # The baseline's own speed-up is 1 by definition, which would flatter the coverage. So the
    # intervals that are tested are those of the challenger that looked best.
    challengers = [one for one in verdict.finalists if one.config["k"] != 0]
    shown = verdict.best if gained else max(challengers, key=lambda c: c.speedup or 0, default=None)
    shown_s = times[int(shown.config["k"])] if shown else 0.0
    return Tally(
        false_winner=verdict.kind == "winner" and not is_clear,
        false_gain=gained and best_s >= times[0],
        named=verdict.kind == "winner" and is_clear,
        found=gained and best_s < min(times[0], tried[0] * (1 + MARGIN)),
        speedup_covered=bool(shown) and _covers(shown.speedup_interval, times[0] / shown_s),
        time_covered=bool(shown) and _covers(shown.interval_s, shown_s),
        race_runs=race_runs,
    )


def _covers(interval: tuple[float, float] | None, truth: float) -> bool:
    return interval is not None and interval[0] <= truth <= interval[1]


def simulate(scenario: Scenario, noise: str, studies: int, first_seed: int = 0) -> Tally:
    tallies = []
    for seed in range(first_seed, first_seed + studies):
        rng = random.Random(seed)
        times = scenario.true_times(rng)
        with tempfile.TemporaryDirectory() as folder:
            findings = scenario.tune(times, NOISES[noise](rng), rng, Path(folder) / "study.sqlite")
            tallies.append(vars(judge(findings, times)).values())
    return Tally(*map(fmean, zip(*tallies, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--noises", nargs="+", choices=NOISES, default=list(NOISES))
    arguments = parser.parse_args()
    gc.set_threshold(100_000)  # This saves time, and changes no result.
    print("| scenario | noise |", " | ".join(Tally.__match_args__).replace("_", " "), "|")
    for name in arguments.scenarios:
        for noise in arguments.noises:
            if SCENARIOS[name].target != "replay" or noise not in IN_ORDER:
                tally = simulate(SCENARIOS[name], noise, arguments.studies, arguments.first_seed)
                *shares, runs = vars(tally).values()
                cells = [name, noise, *(f"{share:.1%}" for share in shares), f"{runs:.0f}"]
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
