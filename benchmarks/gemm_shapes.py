"""Tunes the bundled gemm study for 20 shapes: in one run, and as 20 separate studies.

    python benchmarks/gemm_shapes.py --work FOLDER
    python benchmarks/gemm_shapes.py --work FOLDER --shrink 16 --trials 3 --separate-trials 6

Each side starts with an empty driver cache. The winners are then timed in alternating launches, and
a C program that is compiled with the exported dispatcher runs on sizes that were not tuned. The
folder keeps what is finished, so the same command goes on where it was stopped.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import psutil
import pyopencl as cl

HERE = Path(__file__).absolute().parent
SIZES = {"m": [128, 256, 512, 1024, 2048], "n": [1024, 2048], "k": [512, 2048]}
UNTUNED = [
    (100, 1000, 1000),
    (384, 1536, 768),
    (777, 1111, 513),
    (1500, 2048, 2047),
    (3000, 640, 256),
]
ROUNDS = 100


def autotune(work: Path, cache: str, *words: object) -> str:
    caches = dict.fromkeys(["CUDA_CACHE_PATH", "POCL_CACHE_DIR"], str(work / cache))
    command = [sys.executable, "-m", "autotune", *map(str, words)]
    return subprocess.check_output(command, cwd=work, env=os.environ | caches, text=True)


def timed_run(work: Path, name: str, cache: str, *words: object) -> dict[str, Any]:
    """A run that was stopped starts again from nothing, so that its time is whole."""
    if not (kept := work / f"{name}.json").exists():
        for path in work.glob(f"{name}.sqlite*"):
            path.unlink()
        started = time.monotonic()
        result = json.loads(
            autotune(work, cache, "run", *words, "--db", f"{name}.sqlite", "--json")
        )
        kept.write_text(json.dumps(result | {"seconds": time.monotonic() - started}))
    return dict(json.loads(kept.read_text()))


def side_by_side(
    device: str, source: str, shape: dict[str, int], configs: list[dict[str, int]]
) -> float:
    """The second configuration's median time over the first's."""
    devices = (one for platform in cl.get_platforms() for one in platform.get_devices())
    context = cl.Context([next(one for one in devices if one.name.strip() == device)])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    m, n, k = (shape[name] for name in "mnk")
    arrays = (np.random.default_rng(0).random(size, np.float32) for size in (m * n, m * k, k * n))
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in arrays]
    options = [[f"-D{n.upper()}={v}" for n, v in (shape | config).items()] for config in configs]
    kernels = [cl.Kernel(cl.Program(context, source).build(own), "gemm") for own in options]

    def launch(kernel: cl.Kernel, c: dict[str, int]) -> float:
        group = c["TILE_M"] // c["ITEM_M"] * (c["TILE_N"] // c["ITEM_N"])
        items = -(-n // c["TILE_N"]) * group, -(-m // c["TILE_M"])
        (event := kernel(queue, items, (group, 1), *buffers)).wait()
        return float(event.profile.end - event.profile.start)

    rounds = [list(map(launch, kernels, configs)) for _ in range(ROUNDS)]
    first, second = map(median, zip(*rounds, strict=True))
    return float(second / first)


def run_c_program(work: Path, device: str, source: Path, shrink: int) -> None:
    autotune(
        work, "cache", "export", "together.sqlite", "--format", "dispatch-c", "-o", "dispatch.h"
    )
    # The library that pyopencl has loaded is there even on a machine without OpenCL's headers.
    library = next(m.path for m in psutil.Process().memory_maps() if "libOpenCL" in m.path)
    link = [library, f"-Wl,-rpath,{Path(library).parent}", "-lm"]
    subprocess.run(
        ["cc", "-O2", "-I.", HERE / "gemm/dispatched.c", "-o", "dispatched", *link],
        cwd=work,
        check=True,
    )
    for sizes in UNTUNED:
        own = [str(size // shrink) for size in sizes]
        subprocess.run([work / "dispatched", device, source, *own], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--trials", type=int, default=25, help="for each shape, in the one run")
    parser.add_argument("--separate-trials", type=int, help="by default, the study's own")
    parser.add_argument(
        "--separate-every", type=int, default=1, help="tune only some by themselves"
    )
    parser.add_argument("--shrink", type=int, default=1, help="divides every size")
    arguments = parser.parse_args()
    work, shrink = arguments.work.absolute(), arguments.shrink
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "gemm").exists():
        autotune(work, "cache", "init", "gemm")
    sizes = {name: [size // shrink for size in own] for name, own in SIZES.items()}
    problems = "".join(f"{name} = {own}\n" for name, own in sizes.items())
    study, source = work / "gemm/gemm.toml", next((work / "gemm").rglob("gemm.cl"))
    (work / "gemm/shapes.toml").write_text(f"{study.read_text()}\n[[problems]]\n{problems}")

    shutil.rmtree(work / "cache-together", ignore_errors=True)
    together = timed_run(
        work, "together", "cache-together", "gemm/shapes.toml", "--trials", arguments.trials
    )
    phases = ", ".join(f"{name} {seconds:.1f}" for name, seconds in together["phases_s"].items())
    print(f"one run: {together['seconds']:.1f} s on {together['device']} ({phases})", flush=True)
    run_c_program(work, together["device"], source, shrink)

    shapes = [dict(zip(sizes, own, strict=True)) for own in product(*sizes.values())]
    served = {
        json.dumps(one["problem"], sort_keys=True): one["config"] for one in together["problems"]
    }
    budget = ["--trials", arguments.separate_trials] * bool(arguments.separate_trials)
    seconds, ratios = [], []
    for shape in shapes[:: arguments.separate_every]:
        settings = [word for pair in shape.items() for word in ("--set", "{}={}".format(*pair))]
        name = "{m}x{n}x{k}".format(**shape)
        alone = timed_run(work, name, "cache-separate", study, *settings, *budget)
        configs = [alone["best"]["config"], served[json.dumps(shape, sort_keys=True)]]
        ratios.append(side_by_side(together["device"], source.read_text(), shape, configs))
        seconds.append(alone["seconds"])
        print(
            f"{name:>16} by itself: {seconds[-1]:6.1f} s; ratio of times {ratios[-1]:.3f}",
            flush=True,
        )
    total_s = sum(seconds) * len(shapes) / len(seconds)
    how = "" if len(seconds) == len(shapes) else f", estimated from {len(seconds)}"
    print(f"{len(shapes)} separate studies: {total_s:.1f} s{how}")
    print(f"the one run takes {together['seconds'] / total_s:.3f} of that")
    print(
        f"its kernels take {geometric_mean(ratios):.3f} of the time, and at worst {max(ratios):.3f}"
    )


if __name__ == "__main__":
    main()
