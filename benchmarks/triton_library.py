"""Times the first `chunk_gla` step of fla-core, with Triton's autotuner and with `patch_triton`.

    pip install fla-core
    python -m benchmarks.triton_library [--peer FILE.json | --no-peer]

A step is forward and backward, in bfloat16. Each side is a process of its own with empty caches.
The peer's file holds the time of its first step and its choices. When that file is used again, the
stock autotuner runs those choices, which gives its outputs and the time of its later steps afresh.
"""

import argparse
import gc
import json
import sqlite3
import tempfile
import time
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


def autotuners() -> dict[str, Autotuner]:
    found = [one for one in gc.get_objects() if issubclass(type(one), Autotuner)]
    return {f"{one.base_fn.__module__}.{one.base_fn.__name__}": one for one in found}


def choices() -> list[tuple[str, Any, int]]:
    """For each key that was tuned: the kernel, the key and the number of its configuration."""
    return [
        (name, key, tuner.configs.index(config))
        for name, tuner in sorted(autotuners().items())
        for key, config in tuner.cache.items()
    ]


def measure(result: Path, peer: Path | None) -> None:
    """With `peer`, this is the stock side."""
    if not peer:
        autotune.patch_triton()
        triton.knobs.autotuning.print = True
    from fla.ops.gla import chunk_gla

    tuners = autotuners()
    saved = json.loads(peer.read_text()) if peer and peer.exists() else None
    for name, key, number in saved["choices"] if saved else ():
        tuners[name].cache[tuple(key)] = tuners[name].configs[number]

    torch.manual_seed(0)
    q, k, v, g, upstream = torch.randn(5, *SHAPE, device="cuda", dtype=torch.bfloat16)
    gate = torch.nn.functional.logsigmoid(g) / 16
    inputs = [tensor.clone().requires_grad_() for tensor in (q, k, v, gate)]

    def step() -> list[torch.Tensor]:
        output, _ = chunk_gla(*inputs)
        return [output.detach(), *torch.autograd.grad(output, inputs, upstream)]

    torch.cuda.synchronize()
    started = time.perf_counter()
    found = step()
    torch.cuda.synchronize()
    first_s = time.perf_counter() - started
    first = saved or {"first_s": first_s, "choices": choices(), "machine": machine()}
    if peer and not saved:
        peer.write_text(json.dumps(first))
    for name, _, number in first["choices"] if peer else ():
        print(f"    {name.rpartition('.')[2]}: {tuners[name].configs[number]}")
    earlier = " in an earlier run" if saved else ""
    print(f"the first step took {first['first_s']:.1f} s{earlier} on {first['machine']}")
    torch.save(found, result.with_suffix(".pt"))
    later_ms = triton.testing.do_bench(step, warmup=200, rep=1000, return_mode="median")
    print(f"later steps take {later_ms:.3f} ms")
    result.write_text(json.dumps({"first_s": first["first_s"], "later_ms": later_ms}))


def measure_apart(name: str, caches: Path, *arguments: object) -> Any:
    print(name)
    result = caches / "result.json"
    figures = run_side("benchmarks.triton_library", *arguments, caches=caches, result=result)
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
    arguments = parser.parse_args()
    if arguments.result:
        measure(arguments.result, arguments.peer)
        return

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours = measure_apart("patch_triton", folder / "ours")
        describe_trials(folder / "ours/autotune/triton.sqlite")
        if arguments.no_peer:
            return
        peer = arguments.peer or folder / "peer.json"
        theirs = measure_apart("triton.autotune", folder / "theirs", "--peer", peer)
    print(f"the first step is {theirs['first_s'] / ours['first_s']:.1f} times sooner")
    print(f"later steps take {ours['later_ms'] / theirs['later_ms']:.3f} of the time")
    for name, own, peer in zip(NAMES, ours["tensors"], theirs["tensors"], strict=True):
        error = (own.float() - peer.float()).norm() / peer.float().norm()
        print(f"{name} differs by {error:.2e} of its norm")


if __name__ == "__main__":
    main()
