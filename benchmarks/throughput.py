"""Times a whole exhaustive study of a tiled GEMM in autotune and in Kernel Tuner.

    python -m benchmarks.throughput STUDY.toml [--runs 3] [--record kernel-tuner.json]

Each tuner is a process of its own with an empty driver cache, checks every configuration against
the same reference, and is timed from start to exit. The study's kernel must be
`gemm(c, a, b, n)` with the parameters block_size_x, block_size_y, TX and TY among its own.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

from autotune.api.loading import load_study

ROUNDS = 200


def cold_run(argv: Sequence[str]) -> tuple[float, Any]:
    """The wall time of a process, and the JSON on its last line."""
    with tempfile.TemporaryDirectory() as caches:
        places = dict.fromkeys(("CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME"), caches)
        started = time.perf_counter()
        done = subprocess.run(argv, env=os.environ | places, capture_output=True, text=True)
        wall_s = time.perf_counter() - started
    if done.returncode:
        sys.exit(f"{' '.join(argv)} failed:\n{done.stderr[-3000:]}")
    return wall_s, json.loads(done.stdout.splitlines()[-1])


def run_autotune(study: Path, *flags: str) -> tuple[float, Any]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["run", str(study), "--db", f"{folder}/study.sqlite", "--json", *flags]
        return cold_run([sys.executable, "-m", "autotune", *command])


def run_peer(study: Path, **options: Any) -> tuple[float, Any]:
    """`options` are passed on to Kernel Tuner's `tune_kernel`."""
    spec = load_study(study).spec
    job = {
        "source": (study.parent / spec.target_table.source[0]).read_text(),
        "parameters": spec.parameters,
        "n": spec.problem["n"],
        "options": options,
    }
    return cold_run([sys.executable, "-m", "benchmarks.peer_gemm", json.dumps(job)])


def time_side_by_side(study: Path, configs: Sequence[Mapping[str, int]]) -> list[float]:
    """Median seconds of each configuration, in alternating launches, without either tuner."""
    data = tomllib.loads(study.read_text())
    n, source = data["problem"]["n"], (study.parent / data["opencl"]["source"]).read_text()
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    context = cl.Context([max(devices, key=lambda device: device.type == cl.device_type.GPU)])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    matrices = np.random.default_rng(0).standard_normal((3, n, n), dtype=np.float32)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=m) for m in matrices]
    options = [[f"-D{name}={value}" for name, value in config.items()] for config in configs]
    kernels = [cl.Kernel(cl.Program(context, source).build(o), "gemm") for o in options]
    times: list[list[float]] = [[] for _ in configs]
    for _ in range(ROUNDS):
        for config, kernel, own in zip(configs, kernels, times, strict=True):
            sizes = (n // config["TX"], n // config["TY"])
            local = (config["block_size_x"], config["block_size_y"])
            event = kernel(queue, sizes, local, *buffers, np.int32(n))
            event.wait()
            own.append((event.profile.end - event.profile.start) * 1e-9)
    return [statistics.median(own) for own in times]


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
    first, *others = time_side_by_side(arguments.study, configs)
    print(
        f"winners against the first ({first * 1e6:.1f} µs):", *(f"{t / first:.4f}" for t in others)
    )


if __name__ == "__main__":
    main()
