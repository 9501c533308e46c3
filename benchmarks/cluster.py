"""How many more trials eight Dask workers get through than one, and what each costs the driver.

    python -m benchmarks.cluster [--seconds 60]

The program sleeps for a second. Each search gets the same `--time`, start-up included.
"""

import argparse
import tempfile
import time
from pathlib import Path

import autotune
from benchmarks.local_cluster import local_cluster

STUDY = """
[parameters]
k = { min = 1, max = 10000 }
[baseline]
k = 1
[command]
program = ["sleep", "1"]
env = { K = "{k}" }
"""


def search(workers: int, seconds: float) -> tuple[int, float]:
    """The trials finished, and the driver's processor time."""
    with local_cluster(workers) as (address, _), tempfile.TemporaryDirectory() as folder:
        study = Path(folder) / "study.toml"
        study.write_text(STUDY)
        started = time.process_time()
        options = {"strategy": "exhaustive", "confirm": False}
        result = autotune.run(study, scheduler=address, time=seconds, **options)
        return sum(result.to_dict()["counts"].values()), time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    (one, one_cpu_s), (eight, eight_cpu_s) = search(1, seconds), search(8, seconds)
    print(f"1 worker: {one} trials; 8 workers: {eight} trials; {eight / one:.2f} times as many")
    print(f"the driver's processor time: {one_cpu_s:.2f} s and {eight_cpu_s:.2f} s,", end=" ")
    print(f"or {eight_cpu_s / eight * 1e3:.1f} ms a trial with 8")


if __name__ == "__main__":
    main()
