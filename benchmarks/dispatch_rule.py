"""How well a dispatcher chooses for shapes that were never tuned.

    python -m benchmarks.dispatch_rule FILE.csv.gz

FILE has the columns M, N, K, the parameters, status and time_s. The rule is learnt from one timing
of every configuration on the tuned shapes, so the search plays no part. A score is the geometric
mean, over the other shapes and the seeds, of the lowest mean time over the chosen one's.
"""

import argparse
import random
import sys
from pathlib import Path
from statistics import geometric_mean

if not __package__:  # Run as a script, it would not find the other benchmark modules.
    sys.path.append(str(Path(__file__).parents[1]))

from autotune.dispatch import FAILED, Row, fit, select
from benchmarks.recorded import SHAPE, Case, load_shapes

TUNED = {
    "M = 1, 8, 16, 32, ...": lambda m, rng: m.bit_count() == 1 and m not in (2, 4),
    "M = 1, 4, 16, 64, ...": lambda m, rng: m.bit_count() == 1 and m.bit_length() % 2 == 1,
    "M = 1, 24, 48, 96, ...": lambda m, rng: m == 1 or m % 3 == 0,
    "a random 40% of the shapes": lambda m, rng: rng.random() < 0.4,
}


def shape_of(case: Case) -> dict[str, int]:
    return dict(zip(SHAPE, map(int, case.name.rpartition("-")[2].split("x")), strict=True))


def score(cases: list[Case], plan: str, max_configs: int, rng: random.Random) -> float:
    rows, untuned = [], []
    for case in cases:
        if TUNED[plan](shape_of(case)["M"], rng):
            entries = case.recording.entries.items()
            costs = {c: rng.choice(e.samples_s) if e.time_s else FAILED for c, e in entries}
            rows.append(Row(shape_of(case), costs))
        else:
            untuned.append(case)
    dispatcher = fit(rows, select(rows, max_configs).configs)
    return geometric_mean(case.score(dispatcher.ranked(shape_of(case))[:1]) for case in untuned)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--max-configs", type=int, default=6)
    parser.add_argument("--seeds", type=int, default=20)
    given = parser.parse_args()
    cases = load_shapes(given.file)
    for plan in TUNED:
        seeds = map(random.Random, range(given.seeds))
        scores = [score(cases, plan, given.max_configs, rng) for rng in seeds]
        print(f"{plan:28} {geometric_mean(scores):.3f}  worst seed {min(scores):.3f}")


if __name__ == "__main__":
    main()
