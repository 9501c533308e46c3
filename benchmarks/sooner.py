"""How much sooner `auto` has a confirmed winner than Kernel Tuner's strategies first meet one.

    python -m benchmarks.throughput STUDY.toml --auto 3 --record run.json
    python -m benchmarks.sooner run.json [--seeds 20]

Each strategy runs in Kernel Tuner's simulation mode, and is charged what each configuration cost
it in that recorded run. It is stopped at its first configuration within 1% of the best, which a
user could not know to do, and pays nothing for starting up or for thinking.
"""

import argparse
import json
import math
import random
import statistics
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from kernel_tuner import tune_kernel

STRATEGIES = (
    "random_sample",
    "simulated_annealing",
    "adaptive_tabu_greywolf",
    "hybrid_vndx",
    "genetic_algorithm",
    "greedy_ils",
    "pso",
    "diff_evo",
    "bayes_opt",
)
COSTS = ("compile_time", "verification_time", "benchmark_time")
MAX_TRIALS = 200


def seconds_to_best(record: dict[str, Any], cache: Path, strategy: str, seed: int) -> float:
    random.seed(seed)
    np.random.seed(seed)
    names = list(record["parameters"])
    results, _ = tune_kernel(
        "gemm",
        "__kernel void gemm() {}",
        (1, 1),
        [],
        record["parameters"],
        lang="OpenCL",
        cache=str(cache),
        simulation_mode=True,
        strategy=strategy,
        strategy_options={"max_fevals": MAX_TRIALS},
        quiet=True,
    )
    recorded = {tuple(result[name] for name in names): result for result in record["results"]}
    best, spent_s = min(result["time"] for result in recorded.values()), 0.0
    for key in dict.fromkeys(tuple(result[name] for name in names) for result in results):
        spent_s += sum(recorded[key][cost] for cost in COSTS) / 1000
        if recorded[key]["time"] <= 1.01 * best:
            return spent_s
    return math.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    record = json.loads(arguments.record.read_text())
    names = list(record["parameters"])
    header = {"device_name": "recorded", "kernel_name": "gemm", "problem_size": [1, 1]}
    header |= {"tune_params_keys": names, "tune_params": record["parameters"], "objective": "time"}
    lines = {",".join(str(result[name]) for name in names): result for result in record["results"]}
    medians = {}
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder) / "cache.json"
        for strategy in STRATEGIES:
            times = []
            for seed in range(arguments.seeds):
                cache.write_text(json.dumps(header | {"cache": lines}))
                times.append(seconds_to_best(record, cache, strategy, seed))
            medians[strategy] = statistics.median(times)
            found = f"{sum(map(math.isfinite, times))} of {len(times)} seeds find it"
            print(f"{strategy:<24}median {medians[strategy]:6.1f} s; {found}", flush=True)
    if ours := [wall_s for strategy, wall_s, _ in record["autotune"] if strategy == "auto"]:
        ours_s = statistics.median(ours)
        print(f"auto, confirmed: {ours_s:.1f} s, {min(medians.values()) / ours_s:.1f} times sooner")


if __name__ == "__main__":
    main()
