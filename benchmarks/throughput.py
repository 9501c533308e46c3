"""Times a whole exhaustive study of a tiled GEMM in autotune and in Kernel Tuner.

    python -m benchmarks.throughput benchmarks/gemm/cuda.toml [--runs 3] [--record run.json]

Each tuner is a process of its own with an empty driver cache, checks every configuration against
the same reference, and is timed from start to exit. The study is in OpenCL or CUDA. Its kernel must
be `gemm(c, a, b, n)`, with the parameters block_size_x, block_size_y, TX and TY among its own.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autotune.api.loading import load_study
from benchmarks.cold_process import cold_run
from benchmarks.side_by_side import time_side_by_side


def run_autotune(study: Path, *flags: str) -> tuple[float, Any]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["run", str(study), "--db", f"{folder}/study.sqlite", "--json", *flags]
        return cold_run([sys.executable, "-m", "autotune", *command])


def read_job(study: Path) -> dict[str, Any]:
    spec = load_study(study).spec
    return {
        "language": spec.target_table.key,
        "source": (study.parent / spec.target_table.source[0]).read_text(),
        "parameters": spec.parameters,
        "n": spec.problem["n"],
    }


def run_peer(study: Path) -> tuple[float, Any]:
    return cold_run([sys.executable, "-m", "benchmarks.peer_gemm", json.dumps(read_job(study))])


def describe(name: str, wall_s: float, phases: Mapping[str, float]) -> str:
    phases = {**phases, "other": wall_s - sum(phases.values())}
    return f"{name:<13}{wall_s:7.2f} s  " + ", ".join(f"{k} {v:.2f}" for k, v in phases.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="independent autotune studies")
    parser.add_argument("--auto", type=int, default=0, help="further studies with strategy auto")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument(
        "--record", type=Path, help="save the peer's results, for benchmarks.sooner"
    )
    arguments = parser.parse_args()

    plans = [("exhaustive", seed) for seed in range(arguments.runs)]
    plans += [("auto", seed) for seed in range(arguments.auto)]
    ours = []
    for strategy, seed in plans:
        wall_s, result = run_autotune(arguments.study, "--strategy", strategy, "--seed", str(seed))
        print(describe(strategy, wall_s, result["phases_s"]))
        best, (low, high) = result["best"], result["best"]["interval_s"]
        print(
            f"    {result['verdict']} {list(best['config'].values())} {result['counts']}", end=" "
        )
        print(f"{best['time_s'] * 1e6:.1f} µs ({low * 1e6:.1f} to {high * 1e6:.1f})", end=" ")
        print("speed-up {:.3f} to {:.3f}".format(*best["speedup_interval"]))
        ours.append((strategy, wall_s, best["config"]))
    print("on", result["device"], "with", os.cpu_count(), "cores")

    configs = [config for _, _, config in ours]
    if not arguments.no_peer:
        peer_s, peer = run_peer(arguments.study)
        print(describe("Kernel Tuner", peer_s, peer["phases_s"]))
        print(
            f"    version {peer['version']}, {len(peer['results'])} configurations, {peer['best']}"
        )
        walls = [wall_s for strategy, wall_s, _ in ours if strategy == "exhaustive"]
        print(f"autotune is {peer_s / statistics.median(walls):.1f} times as fast", end=" ")
        print(f"({peer_s / max(walls):.1f} in its slowest run)")
        configs.insert(0, peer["best"])
        if arguments.record:
            arguments.record.write_text(json.dumps({**peer, "wall_s": peer_s, "autotune": ours}))
    first, *others = time_side_by_side(read_job(arguments.study), configs)
    print(
        f"winners against the first ({first * 1e6:.1f} µs):", *(f"{t / first:.4f}" for t in others)
    )


if __name__ == "__main__":
    main()
