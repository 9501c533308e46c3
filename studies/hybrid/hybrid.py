"""Scrambles an array on a GPU and a CPU device at once, and prints the time and a checksum.

Without a GPU, the CPU device takes both parts.
"""

import argparse
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

MULTIPLIER, INCREMENT = 1664525, 1013904223
GROUP = 64
GPU_CHUNK = 1 << 16
CPU_CHUNK = 1 << 22

Values = NDArray[np.uint32]


class Feeder:
    """Sends chunks to one device and waits for each, as a program that streams its data does."""

    def __init__(self, device: cl.Device, source: str, chunk: int, rounds: int) -> None:
        context = cl.Context([device])
        self._queue = cl.CommandQueue(context)
        self._kernel = cl.Kernel(cl.Program(context, source).build(), "scramble")
        self._buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * chunk)
        self._chunk = chunk
        self._constants = np.array([rounds, MULTIPLIER, INCREMENT], np.uint32)
        # PoCL compiles at the first launch, and separately for small and large ones.
        for size in (GROUP, chunk):
            self.scramble(np.zeros(size, np.uint32))

    def scramble(self, values: Values) -> None:
        for start in range(0, len(values), self._chunk):
            part = values[start : start + self._chunk]
            items = -(-len(part) // GROUP) * GROUP
            cl.enqueue_copy(self._queue, self._buffer, part)
            arguments = (self._buffer, np.uint32(len(part)), *self._constants)
            self._kernel(self._queue, (items,), (GROUP,), *arguments)
            cl.enqueue_copy(self._queue, part, self._buffer)


def on_devices(values: Values, source: str, rounds: int, cpu_percent: int) -> None:
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    cpu = next((device for device in devices if device.type & cl.device_type.CPU), None)
    if cpu is None:
        sys.exit("error: there is no OpenCL CPU device; pip install 'pyopencl[pocl]'")
    gpu = next((device for device in devices if device.type & cl.device_type.GPU), cpu)
    feeders = Feeder(cpu, source, CPU_CHUNK, rounds), Feeder(gpu, source, GPU_CHUNK, rounds)
    parts = np.split(values, [len(values) * cpu_percent // 100])
    started = time.perf_counter()
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(Feeder.scramble, feeders, parts))
    print(f"took {time.perf_counter() - started:.6f} s on {gpu.name} and {cpu.name}")


def with_numpy(values: Values, rounds: int) -> None:
    """Many steps of the generator are one step with other constants."""
    multiplier, increment = 1, 0
    for _ in range(rounds):
        multiplier = multiplier * MULTIPLIER % 2**32
        increment = (increment * MULTIPLIER + INCREMENT) % 2**32
    values *= np.uint32(multiplier)
    values += np.uint32(increment)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", type=Path)
    parser.add_argument("items", type=int)
    parser.add_argument("rounds", type=int)
    parser.add_argument("--cpu-percent", type=int, default=0)
    parser.add_argument("--numpy", action="store_true", help="compute the reference instead")
    arguments = parser.parse_args()
    values = np.arange(arguments.items, dtype=np.uint32)
    if arguments.numpy:
        with_numpy(values, arguments.rounds)
    else:
        on_devices(values, arguments.kernel.read_text(), arguments.rounds, arguments.cpu_percent)
    print(f"checksum {zlib.crc32(values):08x}")


if __name__ == "__main__":
    main()
