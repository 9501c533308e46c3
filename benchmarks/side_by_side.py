"""Times configurations of a GEMM in alternating launches, without either tuner."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROUNDS = 200

Config = Mapping[str, int]
Launch = Callable[[], float]
"""Launches a configuration once, and gives the seconds that it took on the device."""


def time_side_by_side(job: Mapping[str, Any], configs: Sequence[Config]) -> list[float]:
    """The median seconds of each configuration."""
    matrices = np.random.default_rng(0).standard_normal((3, job["n"], job["n"]), dtype=np.float32)
    prepare = _in_cuda if job["language"] == "cuda" else _in_opencl
    launches = prepare(job["source"], matrices, configs)
    rounds = [[launch() for launch in launches] for _ in range(ROUNDS)]
    return [statistics.median(own) for own in zip(*rounds, strict=True)]


def _in_opencl(source: str, matrices: NDArray[Any], configs: Sequence[Config]) -> list[Launch]:
    import pyopencl as cl

    n = matrices.shape[-1]
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    context = cl.Context([max(devices, key=lambda device: device.type == cl.device_type.GPU)])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=m) for m in matrices]

    def launch(kernel: cl.Kernel, config: Config) -> float:
        items = (n // config["TX"], n // config["TY"])
        event = kernel(queue, items, _block(config), *buffers, np.int32(n))
        event.wait()
        return (event.profile.end - event.profile.start) * 1e-9

    programs = [cl.Program(context, source).build(_options(config)) for config in configs]
    pairs = zip(programs, configs, strict=True)
    return [partial(launch, cl.Kernel(program, "gemm"), config) for program, config in pairs]


def _in_cuda(source: str, matrices: NDArray[Any], configs: Sequence[Config]) -> list[Launch]:
    import cupy

    n = matrices.shape[-1]
    arguments = (*map(cupy.asarray, matrices), np.int32(n))

    def launch(kernel: cupy.RawKernel, config: Config) -> float:
        block, start, end = _block(config), cupy.cuda.Event(), cupy.cuda.Event()
        grid = (n // config["TX"] // block[0], n // config["TY"] // block[1])
        kernel(grid, block, arguments)  # The device is busy with this while the next is launched.
        start.record()
        kernel(grid, block, arguments)
        end.record()
        end.synchronize()
        return cupy.cuda.get_elapsed_time(start, end) / 1000

    return [partial(launch, cupy.RawKernel(source, "gemm", (*_options(c),)), c) for c in configs]


def _options(config: Config) -> list[str]:
    return [f"-D{name}={value}" for name, value in config.items()]


def _block(config: Config) -> tuple[int, int]:
    return config["block_size_x"], config["block_size_y"]
