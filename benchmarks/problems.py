"""Replays a recording of many shapes, and scores the dispatcher that is exported.

    python -m benchmarks.problems matmul-shapes-H200.csv.gz --problem M N K
    python -m benchmarks.problems --made-up tiles

It tunes for the shapes whose first value is among `--tuned`, by default the powers of two. The
tuner gets a copy of the recording without the other shapes, which are the ones between. A score is
the optimum's time over that of the dispatcher's choice, as a geometric mean over shapes and seeds.
"""

import argparse
import csv
import math
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import autotune
from autotune.formats.csv_table import read_csv
from autotune.formats.recording import Recording
from autotune.formats.recording_csv import read_recordings
from autotune.model import Config
from benchmarks import made_up_shapes

FAILED = 0.01
"""The score of a choice that does not run on its shape."""


def write_tuned(recording: Path, column: str, tuned: set[str], path: Path) -> None:
    table = read_csv(recording)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, table.columns)
        writer.writeheader()
        writer.writerows(row for _, row in table.rows if row[column] in tuned)


def score(choose: Callable[..., Any], shapes: Mapping[Config, Recording]) -> float:
    def share(shape: Config, recording: Recording) -> float:
        times = {config: entry.time_s for config, entry in recording.entries.items()}
        chosen = times.get(Config(choose(**shape)))
        return min(filter(None, times.values())) / chosen if chosen else FAILED

    return geometric_mean(share(*pair) for pair in shapes.items()) if shapes else math.nan


def tune(folder: Path, arguments: argparse.Namespace, seed: int) -> tuple[Any, float]:
    """Returns the exported function, and how many configurations ran on an average problem."""
    limit = f"max_configs = {arguments.max_configs}" * bool(arguments.max_configs)
    study = folder / "study.toml"
    baseline = "\n".join(["[baseline]", *arguments.baseline]) * bool(arguments.baseline)
    replay = f"[replay]\nfile = 'tuned.csv'\nproblem = {arguments.problem}"
    study.write_text(f"{replay}\n{baseline}\n[search]\n{limit}")
    result = autotune.run(study, db=folder / f"{seed}.sqlite", trials=arguments.trials, seed=seed)
    module: dict[str, Any] = {}
    exec(result.export(format="dispatch-python"), module)
    data = result.to_dict()
    return module["choose"], sum(data["counts"].values()) / len(data["problems"])


def row(name: str, values: Sequence[float], mean: Callable[[Iterable[float]], float]) -> str:
    return f"{name:<26}{mean(values):>8.3f}{min(values):>8.3f}{max(values):>8.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("recording", type=Path, nargs="?")
    source.add_argument("--made-up", choices=made_up_shapes.KERNELS)
    parser.add_argument("--problem", nargs="+", default=["M", "N", "K"])
    parser.add_argument("--tuned", nargs="+", default=["1", *(str(2**n) for n in range(3, 13))])
    parser.add_argument("--baseline", nargs="+", default=[], metavar="NAME=VALUE")
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--max-configs", type=int, default=6, help="0 means no limit")
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, column = Path(name), arguments.problem[0]
        recording = arguments.recording or made_up_shapes.write(arguments.made_up, folder)
        shapes = read_recordings(recording, arguments.problem)
        tuned = {shape: r for shape, r in shapes.items() if str(shape[column]) in arguments.tuned}
        between = {shape: r for shape, r in shapes.items() if shape not in tuned}
        write_tuned(recording, column, set(arguments.tuned), folder / "tuned.csv")
        runs = [tune(folder, arguments, seed) for seed in range(arguments.seeds)]
    print(f"{f'{len(runs)} seeds':<26}{'mean':>8}{'least':>8}{'most':>8}")
    for label, own in (("tuned", tuned), ("between", between)):
        scores = [score(choose, own) for choose, _ in runs]
        print(row(f"{len(own)} shapes {label}", scores, geometric_mean) if own else "")
    print(row("configurations a problem", [count for _, count in runs], fmean))


if __name__ == "__main__":
    main()
