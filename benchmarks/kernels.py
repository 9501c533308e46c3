"""Tunes the bundled studies on an NVIDIA GPU, and times each winner beside its CuPy peer.

    python benchmarks/kernels.py [fft] [pulse-search] [gemm] [--trials N] [--time 60s]

Baseline, winner and peer are all timed alike, outside the tuner and on the same input: by the wall
clock over queued repeats, so that the gaps between launches count, in alternating rounds.
"""

import argparse
import runpy
import statistics
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np
import pyopencl as cl
from cupy.cuda import cufft

import autotune

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "studies/pulse-search"))

import pulse_search  # noqa: E402
import pulses  # noqa: E402
import work_unit  # noqa: E402
from cupy_array_search import CupyArraySearch  # noqa: E402
from cupy_search import CupySearch  # noqa: E402
from launcher import Pipeline, open_device  # noqa: E402
from plan import Plan  # noqa: E402
from survey import Survey  # noqa: E402

ROUNDS = 9
ROUND_S = 0.02

Values = Mapping[str, Any]
Timer = Callable[[int], float]
"""Seconds for each of so many repeats."""


@dataclass(frozen=True)
class Contest:
    peers: Mapping[str, Timer]
    prepare: Callable[[Values], Pipeline]
    """Readies a configuration, and raises unless it computes what the peer does."""


def fft(queue: cl.CommandQueue, problem: Values) -> Contest:
    length, batch = problem["length"], problem["batch"]
    x = np.random.default_rng(0).standard_normal((batch, 2 * length), np.float32).view(np.complex64)
    roots = runpy.run_path(str(ROOT / "studies/fft/reference.py"))["roots_of_unity"](length)
    launches = runpy.run_path(str(ROOT / "studies/fft/plan.py"))["launches"]
    signal, spectrum = cp.asarray(x), cp.empty(x.shape, x.dtype)
    peer = cufft.Plan1d(length, cufft.CUFFT_C2C, batch)
    time_peer = _cupy_timer(lambda: peer.fft(signal, spectrum, cufft.CUFFT_FORWARD))

    def prepare(config: Values) -> Pipeline:
        plan = _with_defines(launches(config, length, batch, inverse=False), config)
        arrays = {"x": x, "y": np.zeros_like(x), "roots": roots.astype(np.complex64)}
        return _agreeing(Pipeline(queue, [ROOT / "kernels/fft.cl"], plan, arrays), "y", spectrum)

    return Contest({"cuFFT": time_peer}, prepare)


def gemm(queue: cl.CommandQueue, problem: Values) -> Contest:
    m, n, k = (problem[size] for size in "mnk")
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((m, k), np.float32), rng.standard_normal((k, n), np.float32)
    left, right, product = cp.asarray(a), cp.asarray(b), cp.empty((m, n), np.float32)
    # CuPy leaves TF32 off unless CUPY_TF32 is set, and with it on the products would not agree.
    time_peer = _cupy_timer(lambda: cp.matmul(left, right, out=product))

    def prepare(config: Values) -> Pipeline:
        items = config["TILE_M"] // config["ITEM_M"] * config["TILE_N"] // config["ITEM_N"]
        grid = [-(-n // config["TILE_N"]) * items, -(-m // config["TILE_M"])]
        launch = {"kernel": "gemm", "global": grid, "local": [items, 1], "args": ["c", "a", "b"]}
        plan = _with_defines({"launches": [launch]}, {**config, "M": m, "N": n, "K": k})
        arrays = {"a": a, "b": b, "c": np.zeros((m, n), np.float32)}
        return _agreeing(Pipeline(queue, [ROOT / "kernels/gemm.cl"], plan, arrays), "c", product)

    return Contest({"cuBLAS": time_peer}, prepare)


def search(queue: cl.CommandQueue, problem: Values) -> Contest:
    survey = Survey.of(dict(problem))
    samples = work_unit.record(survey)
    peers = {}
    for name, kind in (("CuPy, fused kernels", CupySearch), ("CuPy, arrays", CupyArraySearch)):
        # The peers are tuned too, over their one knob.
        candidates = (kind(survey, samples, unroll) for unroll in (4, 32, survey.chunks))
        peers[name] = min(candidates, key=lambda candidate: _cupy_timer(candidate.run)(5))

    def prepare(config: Values) -> Pipeline:
        pipeline = pulse_search.prepare(queue, Plan(survey, **config))
        pulse_search.search(pipeline)
        for name, peer in peers.items():
            if difference := pulses.difference(pulse_search.results(pipeline), peer.results()):
                raise SystemExit(f"the search disagrees with {name}: {difference}")
        return pipeline

    return Contest({name: _cupy_timer(peer.run) for name, peer in peers.items()}, prepare)


CONTESTS = {"fft": fft, "pulse-search": search, "gemm": gemm}


def _cupy_timer(work: Callable[[], object]) -> Timer:
    def timer(repeats: int) -> float:
        started = time.perf_counter()
        for _ in range(repeats):
            work()
        cp.cuda.Device().synchronize()
        return (time.perf_counter() - started) / repeats

    timer(1)
    return timer


def _with_defines(plan: Values, defines: Values) -> Values:
    spelled = {name: int(v) if isinstance(v, bool) else v for name, v in defines.items()}
    launches = [{**one, "defines": spelled | one.get("defines", {})} for one in plan["launches"]]
    return {**plan, "launches": launches}


def _agreeing(pipeline: Pipeline, output: str, expected: cp.ndarray) -> Pipeline:
    pipeline.run()
    error = cp.linalg.norm(cp.asarray(pipeline.read(output)) - expected) / cp.linalg.norm(expected)
    if not error < 1e-5:
        raise SystemExit(f"`{output}` differs from the peer's by {error:.1e}")
    return pipeline


def _on_gpu(table: Values) -> Values:
    return {
        name: value["gpu"] if isinstance(value, dict) else value for name, value in table.items()
    }


def _race(timers: list[Timer]) -> list[float]:
    repeats = [max(round(ROUND_S / timer(2)), 1) for timer in timers]
    rounds = [[timer(n) for timer, n in zip(timers, repeats, strict=True)] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(CONTESTS), help=", ".join(CONTESTS))
    parser.add_argument("--trials", type=int, help="for each study, in place of its own number")
    parser.add_argument("--time", help="the most to spend tuning each study")
    parser.add_argument("--keep", type=Path, help="a folder for the databases")
    options = parser.parse_args()
    queue = open_device(None)
    print(f"{queue.device.name}, driver {queue.device.driver_version}, CuPy {cp.__version__}")
    for name in options.studies:
        study = tomllib.loads((ROOT / "studies" / name / f"{name}.toml").read_text())
        started = time.perf_counter()
        with tempfile.TemporaryDirectory() as temporary:
            db = (options.keep or Path(temporary)) / f"{name}.sqlite"
            result = autotune.run(name, db=db, trials=options.trials, time=options.time)
            counts = result.to_dict()["counts"]
        print(f"\n{name}: {result.verdict} after {time.perf_counter() - started:.0f} s, {counts}")
        print(f"  {result.config}")
        print(f"  by the tuner's events: {result.time_s * 1e3:.3f} ms")
        contest = CONTESTS[name](queue, _on_gpu(study["problem"]))
        ours = [contest.prepare(config) for config in (_on_gpu(study["baseline"]), result.config)]
        tuned, *others = _race([ours[1].run, ours[0].run, *contest.peers.values()])
        print(f"  {'tuned':20} {tuned * 1e3:7.3f} ms")
        for rival, seconds in zip(["baseline", *contest.peers], others, strict=True):
            print(f"  {rival:20} {seconds * 1e3:7.3f} ms; tuned is {seconds / tuned:.2f}× as fast")


if __name__ == "__main__":
    main()
