"""Tunes the bundled gemm study for 20 shapes: in one run, and as 20 separate studies.

    python benchmarks/gemm_shapes.py --work FOLDER --minutes 8
    python benchmarks/gemm_shapes.py --work FOLDER --shrink 16 --trials 2 --separate-trials 3

Each side starts with an empty driver cache. The winners are then timed in alternating launches, and
a C program that is compiled with the exported dispatcher runs on sizes that were not tuned.

Each figure is saved as soon as it is measured, so the same command goes on where it was stopped.
With another --trials, only the one run is repeated. The tuner's messages go to a log beside the
saved figures.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import fmean, geometric_mean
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
ROUNDS, KEPT_ROUNDS = 200, 180

Values = dict[str, int]


@dataclass(frozen=True)
class Bench:
    work: Path
    results: Path

    @property
    def source(self) -> Path:
        return next((self.work / "gemm").rglob("gemm.cl"))

    def saved(self) -> dict[str, Any]:
        return dict(json.loads(self.results.read_text())) if self.results.exists() else {}

    def once(self, key: str, measure: Callable[[], Any]) -> Any:
        if not (saved := self.saved()).get(key):
            saved[key] = measure()
            (unfinished := self.results.with_suffix(".part")).write_text(json.dumps(saved))
            unfinished.replace(self.results)
        return saved[key]

    def autotune(self, cache: str, *words: object) -> str:
        caches = dict.fromkeys(["CUDA_CACHE_PATH", "POCL_CACHE_DIR"], str(self.work / cache))
        command = [sys.executable, "-m", "autotune", *map(str, words)]
        with (path := self.results.with_suffix(".log")).open("a") as log:
            try:
                return subprocess.check_output(
                    command, cwd=self.work, env=os.environ | caches, stderr=log, text=True
                )
            except subprocess.CalledProcessError as error:
                sys.exit(f"{error}\n{path.read_text()[-3000:]}{error.output}")

    def timed_run(self, name: str, cache: str, *words: object) -> dict[str, Any]:
        """A run that was stopped starts again from nothing, so that its time is whole."""
        for path in self.work.glob(f"{name}.sqlite*"):
            path.unlink()
            shutil.rmtree(self.work / cache, ignore_errors=True)
        started = time.monotonic()
        printed = self.autotune(cache, "run", *words, "--db", f"{name}.sqlite", "--json")
        return dict(json.loads(printed), seconds=time.monotonic() - started)

    def dispatches_rightly(self, name: str, device: str, shrink: int) -> bool:
        self.autotune(
            "cache", "export", f"{name}.sqlite", "--format", "dispatch-c", "-o", "dispatch.h"
        )
        # The library that pyopencl has loaded is there even on a machine without OpenCL's headers.
        library = next(m.path for m in psutil.Process().memory_maps() if "libOpenCL" in m.path)
        link = [library, f"-Wl,-rpath,{Path(library).parent}", "-lm"]
        build = ["cc", "-O3", "-I.", HERE / "gemm/dispatched.c", "-o", "dispatched", *link]
        if subprocess.run(build, cwd=self.work).returncode:
            return False
        program = [self.work / "dispatched", device, self.source]
        runs = [
            subprocess.Popen([*program, *(str(size // shrink) for size in sizes)])
            for sizes in UNTUNED
        ]
        return {run.wait() for run in runs} == {0}

    def side_by_side(self, device: str, shape: Values, configs: list[Values]) -> float:
        """The second configuration's time over the first's."""
        if configs[0] == configs[1]:
            return 1.0
        queue, source = queue_on(device), self.source.read_text()
        m, n, k = (shape[name] for name in "mnk")
        arrays = (np.random.default_rng(0).random(s, np.float32) for s in (m * n, m * k, k * n))
        buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=a) for a in arrays]
        options = [[f"-D{name.upper()}={v}" for name, v in (shape | c).items()] for c in configs]
        kernels = [cl.Kernel(cl.Program(queue.context, source).build(o), "gemm") for o in options]

        def launch(kernel: cl.Kernel, c: Values) -> float:
            group = c["TILE_M"] // c["ITEM_M"] * (c["TILE_N"] // c["ITEM_N"])
            items = -(-n // c["TILE_N"]) * group, -(-m // c["TILE_M"])
            (event := kernel(queue, items, (group, 1), *buffers)).wait()
            return float(event.profile.end - event.profile.start)

        rounds = [list(map(launch, kernels, configs)) for _ in range(ROUNDS)]
        # A median would move in whole ticks of the timer, which are large beside a small product.
        first, second = (fmean(sorted(own)[:KEPT_ROUNDS]) for own in zip(*rounds, strict=True))
        return second / first


@cache
def queue_on(device: str) -> cl.CommandQueue:
    devices = (one for platform in cl.get_platforms() for one in platform.get_devices())
    context = cl.Context([next(one for one in devices if one.name.strip() == device)])
    return cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)


def in_fair_order(sizes: dict[str, list[int]]) -> list[Values]:
    """The sizes take turns, so that the first few shapes can stand for all of them."""
    ms, others = sizes["m"], list(product(sizes["n"], sizes["k"]))
    assert math.gcd(len(ms), len(others)) == 1
    steps = range(len(ms) * len(others))
    shapes = ((ms[2 * step % len(ms)], *others[step % len(others)]) for step in steps)
    return [dict(zip("mnk", shape, strict=True)) for shape in shapes]


def parsed_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--results", type=Path, help="by default, results.json in that folder")
    parser.add_argument("--trials", type=int, default=50, help="for each shape, in the one run")
    parser.add_argument("--separate-trials", type=int, help="by default, the study's own")
    parser.add_argument("--separate-shapes", type=int, help="tune only this many by themselves")
    parser.add_argument(
        "--minutes", type=float, default=math.inf, help="start no study that would end later"
    )
    parser.add_argument("--shrink", type=int, default=1, help="divides every size")
    return parser.parse_args()


def main() -> None:
    arguments = parsed_arguments()
    deadline = time.monotonic() + 60 * arguments.minutes
    work, shrink, say = arguments.work.absolute(), arguments.shrink, partial(print, flush=True)
    bench = Bench(work, (arguments.results or work / "results.json").absolute())
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "gemm").exists():
        bench.autotune("cache", "init", "gemm")
    sizes = {name: [size // shrink for size in own] for name, own in SIZES.items()}
    problems = "".join(f"{name} = {own}\n" for name, own in sizes.items())
    study = work / "gemm/gemm.toml"
    (work / "gemm/shapes.toml").write_text(f"{study.read_text()}\n[[problems]]\n{problems}")

    joint = f"together-{arguments.trials}-shrink-{shrink}"
    words = "gemm/shapes.toml", "--trials", arguments.trials
    together = bench.once(joint, partial(bench.timed_run, joint, f"cache-{joint}", *words))
    device = together["device"]
    phases = ", ".join(f"{name} {seconds:.1f}" for name, seconds in together["phases_s"].items())
    say(f"one run: {together['seconds']:.1f} s on {device} ({phases})")
    say(f"  {together['verdict']}: {len(together['configs'])} kept, trials {together['counts']}")
    dispatch = partial(bench.dispatches_rightly, joint, device, shrink)
    is_right = bench.once(f"{joint} dispatched", dispatch)
    say(f"the C program {'is right' if is_right else 'FAILS'} on {len(UNTUNED)} untuned sizes")

    shapes, seconds, ratios = in_fair_order(sizes), [], []
    budget = ["--trials", arguments.separate_trials] * bool(arguments.separate_trials)
    for shape in shapes[: arguments.separate_shapes]:
        label = "{m}x{n}x{k}".format(**shape)
        name = f"{label}-{arguments.separate_trials or 'own'}"
        if name not in bench.saved() and time.monotonic() + max(seconds, default=0) > deadline:
            say("the time is up; run again to go on")
            break
        settings = [word for pair in shape.items() for word in ("--set", "{}={}".format(*pair))]
        run = partial(bench.timed_run, name, "cache-separate", study, *settings, *budget)
        alone = bench.once(name, run)
        if alone["device"] != device:
            sys.exit(f"{label} was tuned on {alone['device']}; start again with other --results")
        served = next(one["config"] for one in together["problems"] if one["problem"] == shape)
        compare = partial(bench.side_by_side, device, shape, [alone["best"]["config"], served])
        ratios.append(bench.once(f"{joint} against {name}", compare))
        seconds.append(alone["seconds"])
        say(f"{label:>16} by itself: {seconds[-1]:6.1f} s; ratio of times {ratios[-1]:.3f}")
    if seconds:
        total_s = fmean(seconds) * len(shapes)
        how = "" if len(seconds) == len(shapes) else f", estimated from {len(seconds)}"
        say(f"{len(shapes)} separate studies: {total_s:.1f} s{how}")
        say(f"the one run takes {together['seconds'] / total_s:.3f} of that (target 0.25)")
        mean, worst = geometric_mean(ratios), max(ratios)
        say(f"its kernels take {mean:.3f} of the time (target 1.02), and at worst {worst:.3f}")
    sys.exit(not is_right)


if __name__ == "__main__":
    main()
