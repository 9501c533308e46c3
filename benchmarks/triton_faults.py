"""Shows what Triton's autotuner and autotune make of planted mistakes.

    python -m benchmarks.triton_faults

The kernel averages the rows of a matrix. One planted configuration skips most rows, and one writes
only a part of the output. Last, a kernel updates in place, without `restore_value`.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import triton
import triton.language as tl

import autotune

ROWS, COLUMNS = 16, 1 << 22
RIGHT = [triton.Config({"BLOCK": block, "STEP": 1, "SHARE": 1}) for block in (512, 1024, 2048)]
PLANTED = {
    "skips rows": triton.Config({"BLOCK": 1024, "STEP": 4, "SHARE": 1}),
    "writes a part": triton.Config({"BLOCK": 1024, "STEP": 1, "SHARE": 4}),
}


@triton.jit
def mean(x, y, rows, columns, BLOCK: tl.constexpr, STEP: tl.constexpr, SHARE: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    sums = tl.zeros((BLOCK,), tl.float32)
    for row in range(0, rows, STEP):
        sums += tl.load(x + row * columns + at)
    tl.store(y + at, sums * STEP / rows)


def grid(meta: dict[str, int]) -> tuple[int]:
    return (meta["columns"] // meta["BLOCK"] // meta["SHARE"],)


def try_out(name: str, tuner: Callable[..., Any]) -> None:
    x = torch.randn(ROWS, COLUMNS, device="cuda")
    wanted = x.mean(0)
    for mistake, planted in PLANTED.items():
        kernel = tuner([*RIGHT, planted], key=["columns"])(mean)
        # The output starts with the right answer, as memory that PyTorch reuses often does.
        kernel[grid](x, wanted.clone(), ROWS, COLUMNS)
        kernel[grid](x, y := torch.zeros_like(wanted), ROWS, COLUMNS)
        fate = "wins" if kernel.best_config is planted else "loses"
        is_right = torch.allclose(y, wanted, atol=1e-5)
        print(f"{name}: the one that {mistake} {fate}; right: {is_right}", flush=True)
    tuner(RIGHT, key=["columns"])(mean)[grid](x, x, ROWS, COLUMNS)
    print(f"{name}: in place; right: {torch.allclose(x[0], wanted, atol=1e-5)}", flush=True)


def main() -> None:
    try_out("triton.autotune", triton.autotune)
    with tempfile.TemporaryDirectory() as folder:
        try_out("autotune.triton", partial(autotune.triton, db=f"{folder}/triton.sqlite"))
    print(f"on {torch.cuda.get_device_name()} with Triton {triton.__version__}")


if __name__ == "__main__":
    main()
