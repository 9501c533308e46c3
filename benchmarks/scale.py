"""Whether memory and the time per trial stay flat over a very long search.

python -m benchmarks.scale [--trials 100000]
"""

import argparse
import gc
import json
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import psutil

from autotune.api.loading import load_study
from autotune.api.options import Options
from autotune.api.running import tune
from autotune.api.setup import set_up
from autotune.tuning.progress import Progress, Silent


@dataclass(frozen=True)
class Mark:
    trials: int
    cpu_s: float
    resident_bytes: int
    objects: int


class Marker(Silent):
    def __init__(self, at: set[int]) -> None:
        self.marks: list[Mark] = []
        self._at = at

    def update(self, progress: Progress) -> None:
        if progress.phase == "searching" and progress.done in self._at:
            self._at.remove(progress.done)
            gc.collect()
            resident = psutil.Process().memory_info().rss
            self.marks.append(
                Mark(progress.done, time.process_time(), resident, len(gc.get_objects()))
            )


def replay(folder: Path, trials: int, marks: int) -> list[Mark]:
    rng, cache = random.Random(0), {}
    for number in range(trials):
        config = dict(zip("abcdef", map(int, f"{number:06d}"), strict=True))
        mean = rng.uniform(1, 10)
        cache[number] = {**config, "time": mean, "times": [mean * 0.998, mean, mean * 1.002]}
    (folder / "cache.json").write_text(
        json.dumps({"tune_params_keys": list("abcdef"), "cache": cache})
    )
    (folder / "study.toml").write_text('[replay]\nfile = "cache.json"')
    del cache
    marker = Marker({trials * step // marks - 1 for step in range(1, marks + 1)})
    with set_up(load_study(folder / "study.toml"), Options(), marker) as setup:
        tune(setup, Options(), marker, "exhaustive")
    return marker.marks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as folder:
        marks = replay(Path(folder), parser.parse_args().trials, marks=10)
        for before, mark in pairwise(marks):
            each_ms = (mark.cpu_s - before.cpu_s) / (mark.trials - before.trials) * 1e3
            megabytes = mark.resident_bytes / 1e6
            print(f"{mark.trials + 1:>8,} trials: {each_ms:.2f} ms each, {megabytes:.0f} MB")
        for _ in range(3):
            started = time.perf_counter()
            status = [sys.executable, "-m", "autotune", "status", f"{folder}/study.toml"]
            subprocess.run(status, check=True, capture_output=True)
            print(f"status answers in {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
