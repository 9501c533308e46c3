"""Back-tests the advice on more search that the report of several problems gives.

    python -m benchmarks.problems_advice matmul-shapes-H200.csv.gz [--seeds 4]

It replays the recording and the made-up kernels, with `max_configs = 6`. After each run it reads
the report's advice, and goes on with twice the trials. More search paid if the exported dispatcher
then runs the tuned shapes at least 2% faster, by the recorded times.
"""

import argparse
import math
import re
import tempfile
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import autotune
from autotune.formats.recording import Recording
from autotune.formats.recording_csv import read_recordings
from autotune.model import Config
from benchmarks import made_up_shapes
from benchmarks.advice import KINDS, paid, sizes
from benchmarks.problems import score, write_tuned
from benchmarks.search import header, row

PROBLEM = ["M", "N", "K"]
STUDY = f"[replay]\nfile = 'tuned.csv'\nproblem = {PROBLEM}\n[search]\nmax_configs = 6"
FIRST_TRIALS = 3
DOUBLINGS = 3


def outlooks(
    folder: Path, shapes: Mapping[Config, Recording], seed: int
) -> Iterator[tuple[float, str, float]]:
    """For each run but the last, its trials a problem, its advice, and what the next run saved."""
    trials, runs = FIRST_TRIALS, []
    for _ in range(DOUBLINGS + 1):
        db = folder / f"{seed}.sqlite"
        result = autotune.run(folder / "study.toml", db=db, trials=trials, seed=seed)
        page = result.report(folder / "page.html").read_text(encoding="utf-8")
        (kind,) = re.findall(r'class="outlook-(\w+)"', page)
        module: dict[str, Any] = {}
        exec(result.export(format="dispatch-python"), module)
        spent = sum(result.to_dict()["counts"].values()) / len(shapes)
        runs.append((spent, kind, score(module["choose"], shapes)))
        trials = math.ceil(2 * spent)
    for (spent, kind, before), (_, _, after) in pairwise(runs):
        yield spent, kind, 1 - before / after


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("recording", type=Path)
    parser.add_argument("--tuned", nargs="+", default=["1", "16", "256", "4096"], metavar="M")
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    gains: dict[str, list[float]] = {kind: [] for kind in (*KINDS, "any")}
    for name in (None, *made_up_shapes.KERNELS):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            recording = made_up_shapes.write(name, folder) if name else arguments.recording
            write_tuned(recording, "M", set(arguments.tuned), folder / "tuned.csv")
            (folder / "study.toml").write_text(STUDY)
            shapes = read_recordings(folder / "tuned.csv", PROBLEM)
            for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
                for spent, kind, gain in outlooks(folder, shapes, seed):
                    where = f"{name or recording.name}, {len(shapes)} shapes, seed {seed}"
                    print(f"{where}, {spent:.0f} trials each: {kind}, {gain:.1%}", flush=True)
                    gains.setdefault(kind, []).append(gain)
                    gains["any"].append(gain)
    header("advice", "paid", "median gain", "mean gain")
    for kind, own in gains.items():
        row(kind, paid(own), *sizes(own))


if __name__ == "__main__":
    main()
