"""Runs a launch plan with pyopencl alone, as an application would."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray


def open_device(index: int | None) -> cl.CommandQueue:
    """Numbers the devices as `autotune devices` does; without an index, prefers a GPU."""
    devices = []
    for platform in {(p.name, p.vendor, p.version): p for p in cl.get_platforms()}.values():
        with suppress(cl.Error):  # a driver that is installed without its hardware
            devices += platform.get_devices()
    if index is None:
        index = next((i for i, d in enumerate(devices) if d.type & cl.device_type.GPU), 0)
    if index not in range(len(devices)):
        raise ValueError(f"there is no device {index}; see `autotune devices`")
    return cl.CommandQueue(cl.Context([devices[index]]))


class Pipeline:
    """The kernels of a plan, built and bound to their buffers."""

    def __init__(
        self,
        queue: cl.CommandQueue,
        sources: Sequence[Path],
        plan: Mapping[str, Any],
        arrays: Mapping[str, NDArray[Any]],
    ) -> None:
        self._queue = queue
        self._sources = [_with_includes(path) for path in sources]
        self._arrays = arrays
        sizes = {name: array.nbytes for name, array in arrays.items()}
        for name, scratch in plan.get("scratch", {}).items():
            sizes[name] = int(np.prod(scratch["shape"])) * np.dtype(scratch["dtype"]).itemsize
        self._buffers = {
            name: cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)
            for name, size in sizes.items()
        }
        for name in arrays:
            self.restore(name)
        self._launches = [self._bind(launch) for launch in plan["launches"]]

    def restore(self, name: str) -> None:
        cl.enqueue_copy(self._queue, self._buffers[name], self._arrays[name])

    def read(self, name: str) -> NDArray[Any]:
        array = np.empty_like(self._arrays[name])
        cl.enqueue_copy(self._queue, array, self._buffers[name])
        return array

    def run(self, repeats: int = 1) -> float:
        """Wall-clock seconds for each repeat, with the gaps between launches."""
        started = time.perf_counter()
        for launch in self._launches * repeats:
            cl.enqueue_nd_range_kernel(self._queue, *launch)
        self._queue.finish()
        return (time.perf_counter() - started) / repeats

    def _bind(self, launch: Mapping[str, Any]) -> tuple[cl.Kernel, list[int], list[int]]:
        source = next(text for text in self._sources if f"void {launch['kernel']}(" in text)
        defines = "".join(f"#define {n} {v}\n" for n, v in launch.get("defines", {}).items())
        kernel = cl.Kernel(_build(self._queue.context, defines + source), launch["kernel"])
        for position, text in enumerate(launch["args"]):
            scalar = re.fullmatch(r"(\w+)\((\d+)\)", text)
            value = np.dtype(scalar[1]).type(scalar[2]) if scalar else self._buffers[text]
            kernel.set_arg(position, value)
        items, local = np.atleast_1d(launch["global"], launch["local"])
        return kernel, (-(-items // local) * local).tolist(), local.tolist()


@cache
def _build(context: cl.Context, text: str) -> cl.Program:
    return cl.Program(context, text).build()


def _with_includes(path: Path) -> str:
    # Some drivers cache a build by its top file alone, and would miss an edited header.
    include = re.compile(r'^#include "(.+)"', re.MULTILINE)
    return include.sub(lambda found: _with_includes(path.parent / found[1]), path.read_text())
