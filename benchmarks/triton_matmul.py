"""Times the tuning of six shapes of a matrix product, by Triton's autotuner and by autotune.

    python -m benchmarks.triton_matmul [FILE.py] [--no-peer]

The file has a kernel `product` under `@triton.autotune`, and a function `matmul(a, b)`. For
autotune, only that decorator is changed. Each tuner is a process of its own with empty caches.
The two choices for each shape are then timed in turns, by Triton's `do_bench`.
"""

import argparse
import json
import runpy
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import torch
import triton

from benchmarks.cold_process import cold_run

ROWS = (4096, 1, 16, 64, 256, 1024)
SIZE = 4096
TURNS = 5
CALLS = 2000


def matrices(rows: int) -> list[torch.Tensor]:
    return [torch.randn(n, SIZE, device="cuda", dtype=torch.float16) for n in (rows, SIZE)]


def tune(file: Path) -> dict[str, Any]:
    case, seconds, chosen = runpy.run_path(str(file)), [], []
    with warnings.catch_warnings(record=True) as caught:
        for a, b in map(matrices, ROWS):
            torch.cuda.synchronize()
            started = time.perf_counter()
            c = case["matmul"](a, b)
            torch.cuda.synchronize()
            seconds.append(time.perf_counter() - started)
            torch.testing.assert_close(c, a @ b, rtol=1e-2, atol=0.5)
            chosen.append(case["CONFIGS"].index(case["product"].best_config))
    # With one row, the device is faster than the host, so this is what a call costs the host.
    a, b = matrices(1)
    started = time.perf_counter()
    for _ in range(CALLS):
        case["matmul"](a, b)
    call_us = (time.perf_counter() - started) / CALLS * 1e6
    said = [str(warning.message) for warning in caught]
    return {"seconds": seconds, "chosen": chosen, "call_us": call_us, "warnings": said}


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


def run_side(name: str, file: Path, caches: str | None = None) -> dict[str, Any]:
    command = [sys.executable, "-m", "benchmarks.triton_matmul", str(file), "--one-side"]
    _, result = cold_run(command, caches=caches)
    each = " ".join(f"{seconds:.3f}" for seconds in result["seconds"])
    print(f"{name:<16}{sum(result['seconds']):7.2f} s ({each}); chose {result['chosen']}", end="")
    print(f"; {result['call_us']:.1f} µs a call", *result["warnings"], sep="\n    ")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    own_case = Path(__file__).parent / "triton_cases/product.py"
    parser.add_argument("file", type=Path, nargs="?", default=own_case)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--one-side", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one_side:
        return print(json.dumps(tune(arguments.file)))

    with tempfile.TemporaryDirectory() as folder:
        changed, text = Path(folder) / "changed.py", arguments.file.read_text()
        decorator = "\nimport autotune\n@autotune.triton("
        changed.write_text(text.replace("\n@triton.autotune(", decorator))
        ours = run_side("autotune", changed, caches=folder)
        if arguments.no_peer:
            return None
        run_side("a second process", changed, caches=folder)
    theirs = run_side("triton.autotune", arguments.file)
    for label, shapes in (("all shapes", slice(None)), ("after the first", slice(1, None))):
        ratio = sum(theirs["seconds"][shapes]) / sum(ours["seconds"][shapes])
        print(f"{label}: {ratio:.1f} times sooner")
    shares = speeds(arguments.file, theirs["chosen"], ours["chosen"])
    print("speed against the peer's choices:", *(f"{share:.3f}" for share in shares))
    return print(f"on {torch.cuda.get_device_name()} with Triton {triton.__version__}")


if __name__ == "__main__":
    main()
