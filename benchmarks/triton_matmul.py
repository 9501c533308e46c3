"""Times the tuning of six shapes of a matrix product, by Triton's autotuner and by autotune.

    python -m benchmarks.triton_matmul [FILE.py] [--peer FILE.json | --no-peer]

The file has a kernel `product` under `@triton.autotune`, and a function `matmul(a, b)`. For
autotune, only that decorator is changed. Each tuner is a process of its own with empty caches.
The two choices for each shape are then timed in turns, by Triton's `do_bench`, and so are the two
tuners' calls of a tuned kernel.
"""

import argparse
import json
import runpy
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
import triton

from benchmarks.triton_sides import PEER_HELP, machine, run_side

ROWS = (4096, 1, 16, 64, 256, 1024)
SIZE = 4096
TURNS = 5
CALLS, CALL_TURNS = 200, 41


def matrices(rows: int) -> list[torch.Tensor]:
    return [torch.randn(n, SIZE, device="cuda", dtype=torch.float16) for n in (rows, SIZE)]


def tune(file: Path) -> dict[str, Any]:
    case, seconds, chosen = runpy.run_path(str(file)), [], []
    for a, b in map(matrices, ROWS):
        torch.cuda.synchronize()
        started = time.perf_counter()
        c = case["matmul"](a, b)
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
        best = case["product"].best_config
        chosen.append(case["CONFIGS"].index(best))
        print(f"    {len(a):4} rows: {seconds[-1]:7.3f} s, {best}")
        torch.testing.assert_close(c, a @ b, rtol=1e-2, atol=0.5)
    print(f"    {sum(seconds):.2f} s in all")
    return {"seconds": seconds, "chosen": chosen, "machine": machine()}


def speeds(file: Path, theirs: list[int], ours: list[int]) -> list[float]:
    """For each shape, the speed of our choice as a share of the peer's."""
    case, shares = runpy.run_path(str(file)), []

    def milliseconds(index: int, a: torch.Tensor, b: torch.Tensor) -> float:
        case["product"].configs = [case["CONFIGS"][index]]
        return triton.testing.do_bench(lambda: case["matmul"](a, b), return_mode="median")

    for rows, *pair in zip(ROWS, theirs, ours, strict=True):
        a, b = matrices(rows)
        turns = [[milliseconds(index, a, b) for index in pair] for _ in range(TURNS)]
        shares.append(statistics.median(peer / own for peer, own in turns))
    return shares


def call_costs(files: list[Path], chosen: int) -> list[float]:
    """The microseconds that a call of each file's tuned kernel takes the host."""
    cases, (a, b) = [runpy.run_path(str(file)) for file in files], matrices(1)
    for case in cases:
        case["product"].cache[1, SIZE, SIZE, *[str(a.dtype)] * 3] = case["CONFIGS"][chosen]

    def microseconds(case: dict[str, Any]) -> float:
        torch.cuda.synchronize()
        started = time.perf_counter()
        for _ in range(CALLS):
            case["matmul"](a, b)
        return (time.perf_counter() - started) / CALLS * 1e6

    turns = [list(map(microseconds, cases)) for _ in range(CALL_TURNS)]
    return [statistics.median(side) for side in zip(*turns, strict=True)]


def tune_apart(name: str, file: Path, caches: Path, result: Path | None = None) -> Any:
    print(name)
    result = result or caches / "result.json"
    return run_side("benchmarks.triton_matmul", file, caches=caches, result=result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    own_case = Path(__file__).parent / "triton_cases/product.py"
    parser.add_argument("file", type=Path, nargs="?", default=own_case)
    parser.add_argument("--peer", type=Path, help=PEER_HELP)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--result", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.result:
        arguments.result.write_text(json.dumps(tune(arguments.file)))
        return

    text, stock = arguments.file.read_text(), "\n@triton.autotune("
    if stock not in text:
        parser.error(f"no line of {arguments.file} starts with {stock.strip()}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        changed, peer = folder / "changed.py", arguments.peer or folder / "peer.json"
        changed.write_text(text.replace(stock, "\nimport autotune\n@autotune.triton("))
        ours = tune_apart("autotune.triton", changed, folder / "ours")
        if arguments.no_peer:
            return
        tune_apart("autotune.triton in a second process", changed, folder / "ours")
        if peer.exists():
            theirs = json.loads(peer.read_text())
            print(f"triton.autotune took {sum(theirs['seconds']):.2f} s on {theirs['machine']}")
        else:
            theirs = tune_apart("triton.autotune", arguments.file, folder / "theirs", peer)
        peer_us, own_us = call_costs([arguments.file, changed], ours["chosen"][ROWS.index(1)])
    print(f"a later call takes the host {own_us:.1f} µs against {peer_us:.1f} µs")
    for label, shapes in (("all shapes", slice(None)), ("after the first", slice(1, None))):
        ratio = sum(theirs["seconds"][shapes]) / sum(ours["seconds"][shapes])
        print(f"{label}: {ratio:.1f} times sooner", flush=True)
    shares = speeds(arguments.file, theirs["chosen"], ours["chosen"])
    print("speed against the peer's choices:", *(f"{share:.3f}" for share in shares))
    print(f"on {machine()}")


if __name__ == "__main__":
    main()
