"""The device's last cache, in which repeated launches find their data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from autotune.model import Device
from autotune.targets.device.checking.checks import Checker

MEMORY_PER_CACHE_BYTE = 2000
LEAST_FLUSH_ON_A_CARD = 256 * 2**20


def cache_bytes(device: Device) -> int:
    """A graphics card's OpenCL driver reports a smaller cache, so its size is then estimated."""
    limits = device.limits
    reported = int(limits.get("l2_cache_size", limits["global_mem_cache_size"]))
    if "l2_cache_size" in limits or not _is_card(device):
        return reported
    return max(reported, int(limits["global_mem_size"]) // MEMORY_PER_CACHE_BYTE)


def cache_flusher(checker: Checker[Any, Any], device: Device) -> Callable[[], object]:
    """Gives a function that reads more memory than the cache holds, and waits for that.

    Writing would leave dirty lines, and the timed launch would pay for storing them.
    """
    wanted = max(4 * cache_bytes(device), LEAST_FLUSH_ON_A_CARD * _is_card(device), 64)
    size = min(wanted, int(device.limits["global_mem_size"]) // 8)
    # The check of a buffer reads it and its image.
    buffer = checker.allocate("cache", (size // 8,), np.ones(1, np.uint32))
    probe = checker.unchanged(buffer, writable=False)
    return lambda: checker.failures([probe])


def warm_cache_remark(data_bytes: int, device: Device) -> str | None:
    if data_bytes > cache_bytes(device):
        return None
    return (
        f"The data ({data_bytes / 1e6:.3g} MB) fits in the device's cache, so repeated launches "
        'find it there. If your program runs other work between them, set cache = "cold": '
        'another configuration may then win. Set cache = "warm" if this is what you want.'
    )


def _is_card(device: Device) -> bool:
    """A simulator calls itself a GPU too, but has no cache."""
    return device.type == "gpu" and bool(device.limits["global_mem_cache_size"])
