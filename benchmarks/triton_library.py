"""Times the first `chunk_gla` step of fla-core, with Triton's autotuner and with `patch_triton`.

    pip install fla-core
    python -m benchmarks.triton_library [--peer FILE.json | --no-peer]

A step is forward and backward, in bfloat16. Each side is a process of its own with empty caches.
Later steps are timed in one process, in which the two autotuners and their choices take turns.

The peer's file holds the time of its first step and its choices. When that file is used again, the
stock autotuner runs those choices, which gives its outputs afresh.
"""

import argparse
import gc
import json
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import torch
import triton
from triton.runtime import Autotuner

import autotune
from benchmarks.triton_sides import PEER_HELP, machine, run_side

SHAPE = (4, 2048, 8, 128)
NAMES = ("o", "dq", "dk", "dv", "dg")
TURNS = 15
STOCK_RUN = Autotuner.run

Step = Callable[[], list[torch.Tensor]]
Choices = list[tuple[str, Any, int]]
"""For each key that was tuned: the kernel, the key and the number of its configuration."""


def autotuners() -> dict[str, Autotuner]:
    found = [one for one in gc.get_objects() if issubclass(type(one), Autotuner)]
    return {f"{one.base_fn.__module__}.{one.base_fn.__name__}": one for one in found}


def choices(tuners: dict[str, Autotuner]) -> Choices:
    return [
        (name, key, tuner.configs.index(config))
        for name, tuner in sorted(tuners.items())
        for key, config in tuner.cache.items()
    ]


def use(tuners: dict[str, Autotuner], chosen: Choices) -> None:
    for name, key, number in chosen:
        tuners[name].cache[tuple(key)] = tuners[name].configs[number]


def training_step() -> Step:
    from fla.ops.gla import chunk_gla

    torch.manual_seed(0)
    q, k, v, g, upstream = torch.randn(5, *SHAPE, device="cuda", dtype=torch.bfloat16)
    gate = torch.nn.functional.logsigmoid(g) / 16
    inputs = [tensor.clone().requires_grad_() for tensor in (q, k, v, gate)]

    def step() -> list[torch.Tensor]:
        output, _ = chunk_gla(*inputs)
        return [output.detach(), *torch.autograd.grad(output, inputs, upstream)]

    return step


def first_step(step: Step, result: Path) -> dict[str, Any]:
    torch.cuda.synchronize()
    started = time.perf_counter()
    found = step()
    torch.cuda.synchronize()
    first_s = time.perf_counter() - started
    torch.save(found, result.with_suffix(".pt"))
    return {"first_s": first_s, "choices": choices(autotuners()), "machine": machine()}


def later_steps(step: Step, peers_choices: Choices) -> list[float]:
    """The median milliseconds with the stock autotuner and its choices, and then with ours."""
    tuners = autotuners()
    sides = (STOCK_RUN, peers_choices), (Autotuner.run, choices(tuners))

    def milliseconds(run: object, chosen: Choices) -> float:
        Autotuner.run = run
        use(tuners, chosen)
        return float(triton.testing.do_bench(step, rep=200, return_mode="median"))

    turns = [[milliseconds(*side) for side in sides] for _ in range(TURNS)]
    return [statistics.median(side) for side in zip(*turns, strict=True)]


def measure_stock(result: Path, peer: Path) -> dict[str, Any]:
    step = training_step()
    if peer.exists():
        figures: dict[str, Any] = json.loads(peer.read_text())
        use(autotuners(), figures["choices"])
        first_step(step, result)
        print("the time below is from an earlier run")
    else:
        peer.write_text(json.dumps(figures := first_step(step, result)))
    tuners = autotuners()
    for name, _, number in figures["choices"]:
        print(f"    {name.rpartition('.')[2]}: {tuners[name].configs[number]}")
    return figures


def measure_patched(result: Path, peer: Path) -> dict[str, Any]:
    autotune.patch_triton()
    triton.knobs.autotuning.print = True
    figures = first_step(step := training_step(), result)
    if peer.exists():
        figures["later_ms"] = later_steps(step, json.loads(peer.read_text())["choices"])
    return figures


SIDES = {"triton.autotune": measure_stock, "patch_triton": measure_patched}


def measure_apart(side: str, folder: Path, peer: Path) -> Any:
    print(side)
    result, words = folder / side / "result.json", ("--side", side, "--peer", peer)
    figures = run_side("benchmarks.triton_library", *words, caches=result.parent, result=result)
    print(f"the first step took {figures['first_s']:.1f} s on {figures['machine']}")
    return figures | {"tensors": torch.load(result.with_suffix(".pt"), map_location="cpu")}


def describe_trials(database: Path) -> None:
    query = """SELECT label, phases, group_concat(status, ' ') FROM searches
               JOIN runs ON runs.search_id = searches.id
               JOIN trials ON trials.search_id = searches.id GROUP BY searches.id"""
    with closing(sqlite3.connect(database)) as connection:
        for label, phases, statuses in connection.execute(query):
            counts = {status: statuses.split().count(status) for status in statuses.split()}
            times = ", ".join(f"{name} {s:.2f} s" for name, s in json.loads(phases).items())
            print(f"    {label}: {counts}; {times}")
        (wrong,) = connection.execute("SELECT count(*) FROM trials WHERE status = 'wrong'")
    print(f"{wrong[0]} configurations were rejected as wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help=PEER_HELP)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--result", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        figures = SIDES[arguments.side](arguments.result, arguments.peer)
        arguments.result.write_text(json.dumps(figures))
        return

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peer = arguments.peer or folder / "peer.json"
        theirs = None if arguments.no_peer else measure_apart("triton.autotune", folder, peer)
        ours = measure_apart("patch_triton", folder, peer)
        describe_trials(folder / "patch_triton/autotune/triton.sqlite")
    if not theirs:
        return
    print(f"the first step is {theirs['first_s'] / ours['first_s']:.1f} times sooner")
    peer_ms, own_ms = ours["later_ms"]
    print(f"later steps take {own_ms:.3f} ms against {peer_ms:.3f} ms: {own_ms / peer_ms:.3f}")
    for name, own, peer in zip(NAMES, ours["tensors"], theirs["tensors"], strict=True):
        error = (own.float() - peer.float()).norm() / peer.float().norm()
        print(f"{name} differs by {error:.2e} of its norm")


if __name__ == "__main__":
    main()
