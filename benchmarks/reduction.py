"""Tunes the bundled reduction on an NVIDIA GPU and times its winner beside CuPy's `sum`.

    python -m benchmarks.reduction

Both sides are timed alike: by the host's clock over a train of sums that are queued back to
back, so launch gaps count. The trains alternate, and the median is taken.
"""

import statistics
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import cupy
import numpy as np
import pyopencl as cl

import autotune

N = 100_000_000
TRAIN = 500
ROUNDS = 15
KERNEL = Path(__file__).parent.parent / "kernels" / "reduction.cl"


def ours(x: np.ndarray, config: Mapping[str, int]) -> Callable[[], float]:
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    context = cl.Context([next(device for device in devices if device.type & cl.device_type.GPU)])
    queue = cl.CommandQueue(context)
    config = {**config, "GROUPS": config["PER_UNIT"] * queue.device.max_compute_units}
    options = [f"-D{name}={value}" for name, value in config.items()]
    program = cl.Program(context, KERNEL.read_text()).build(options)
    values = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x)
    partial, total = (cl.Buffer(context, 0, 4 * size) for size in (config["GROUPS"], 1))
    first, second = cl.Kernel(program, "sum_groups"), cl.Kernel(program, "sum_partials")
    first.set_args(partial, values, np.uint32(N))
    second.set_args(total, partial)
    launches = [(first, config["GROUPS"] * config["WG"]), (second, config["WG"])]

    # The default keeps the buffers alive: a kernel does not hold on to its arguments.
    def train(held: object = (values, partial)) -> float:
        for kernel, items in launches * TRAIN:
            cl.enqueue_nd_range_kernel(queue, kernel, (items,), (config["WG"],))
        result = np.empty(1, np.float32)
        cl.enqueue_copy(queue, result, total)
        return float(result[0])

    return train


def peer(x: np.ndarray) -> Callable[[], float]:
    values = cupy.asarray(x)

    def train() -> float:
        for _ in range(TRAIN):
            total = values.sum()
        return float(total)

    return train


def seconds_per_sum(train: Callable[[], float], expected: float) -> float:
    started = time.perf_counter()
    total = train()
    seconds = (time.perf_counter() - started) / TRAIN
    assert np.isclose(total, expected, rtol=1e-5), (total, expected)
    return seconds


def main() -> None:
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        result = autotune.run("reduction", db=Path(folder) / "reduction.sqlite", device="gpu")
    tuned = result.to_dict()
    print(f"tuned on {tuned['device']} in {time.perf_counter() - started:.1f} s: {tuned['counts']}")
    print(f"{result.verdict}: {result.config}, {result.time_s * 1e3:.4f} ms by its own events")
    print(f"{result.speedup:.2f} times the baseline;", *result.warnings)

    x = np.random.default_rng(0).random(N, dtype=np.float32)
    expected = float(x.sum(dtype=np.float64))
    trains = [ours(x, result.config), peer(x)]
    rounds = [[seconds_per_sum(train, expected) for train in trains] for _ in range(ROUNDS + 1)][1:]
    ours_s, peer_s = (statistics.median(side) for side in zip(*rounds, strict=True))
    print(f"winner {ours_s * 1e3:.4f} ms, {4 * N / ours_s / 1e9:,.0f} GB/s")
    print(f"CuPy {cupy.__version__} {peer_s * 1e3:.4f} ms")
    print(f"the winner has {peer_s / ours_s:.3f} of CuPy's speed")


if __name__ == "__main__":
    main()
