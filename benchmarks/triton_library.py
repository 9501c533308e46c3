"""Times the first `chunk_gla` step of fla-core, with Triton's autotuner and with `patch_triton`.

    pip install fla-core
    python -m benchmarks.triton_library [--no-peer]

A step is forward and backward, in bfloat16. Each side is a process of its own with empty caches.
"""

import argparse
import json
import sqlite3
import sys
import tempfile
import time
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

import torch
import triton

import autotune
from benchmarks.cold_process import cold_run

SHAPE = (4, 2048, 8, 128)
NAMES = ("o", "dq", "dk", "dv", "dg")


def first_step(patched: bool, results: Path) -> dict[str, Any]:
    if patched:
        autotune.patch_triton()
    from fla.ops.gla import chunk_gla

    torch.manual_seed(0)
    q, k, v, g, upstream = torch.randn(5, *SHAPE, device="cuda", dtype=torch.bfloat16)
    gate = torch.nn.functional.logsigmoid(g) / 16
    inputs = [tensor.clone().requires_grad_() for tensor in (q, k, v, gate)]

    def step() -> list[torch.Tensor]:
        output, _ = chunk_gla(*inputs)
        return [output.detach(), *torch.autograd.grad(output, inputs, upstream)]

    with warnings.catch_warnings(record=True) as caught:
        torch.cuda.synchronize()
        started = time.perf_counter()
        found = step()
        torch.cuda.synchronize()
        first_s = time.perf_counter() - started
    torch.save(found, results)
    later_ms = triton.testing.do_bench(step, warmup=200, rep=1000, return_mode="median")
    return {"first_s": first_s, "later_ms": later_ms, "warnings": [str(w.message) for w in caught]}


def run_side(side: str, folder: Path) -> dict[str, Any]:
    (caches := folder / side).mkdir()
    command = [sys.executable, "-m", "benchmarks.triton_library", "--one-side", side, str(caches)]
    _, result = cold_run(command, caches=str(caches))
    line = f"{side:<9}first step {result['first_s']:.1f} s, later {result['later_ms']:.3f} ms"
    print(line, *result["warnings"], sep="\n    ")
    return result | {"tensors": torch.load(caches / "results.pt")}


def describe_trials(database: Path) -> None:
    query = """SELECT label, phases, group_concat(status, ' ') FROM searches
               JOIN runs ON runs.search_id = searches.id
               JOIN trials ON trials.search_id = searches.id GROUP BY searches.id"""
    with closing(sqlite3.connect(database)) as connection:
        for label, phases, statuses in connection.execute(query):
            counts = {status: statuses.split().count(status) for status in statuses.split()}
            print(f"    {label}: {counts}", *(f"{s:.2f}" for s in json.loads(phases).values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--one-side", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one_side:
        side, folder = arguments.one_side
        return print(json.dumps(first_step(side == "autotune", Path(folder) / "results.pt")))

    with tempfile.TemporaryDirectory() as folder:
        ours = run_side("autotune", Path(folder))
        describe_trials(Path(folder) / "autotune/autotune/triton.sqlite")
        if arguments.no_peer:
            return None
        theirs = run_side("stock", Path(folder))
    print(f"the first step is {theirs['first_s'] / ours['first_s']:.1f} times sooner")
    print(f"later steps take {ours['later_ms'] / theirs['later_ms']:.3f} of the time")
    for name, own, peer in zip(NAMES, ours["tensors"], theirs["tensors"], strict=True):
        error = (own.float() - peer.float()).norm() / peer.float().norm()
        print(f"{name} differs by {error:.2e} of its norm")
    return print(f"on {torch.cuda.get_device_name()} with Triton {triton.__version__}")


if __name__ == "__main__":
    main()
