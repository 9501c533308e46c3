"""This machine, as the device of a program that is not given an OpenCL one."""

import os
import platform
import re
import sys
from pathlib import Path

import psutil

from autotune.model import Device

MAX_BUILDERS = 32


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def forbids_execution(folder: Path) -> bool:
    """Whether the folder is on a file system that is mounted `noexec`."""
    if sys.platform != "linux":
        return False
    return bool(os.statvfs(folder).f_flag & os.ST_NOEXEC)


def host_device() -> Device:
    info = Path("/proc/cpuinfo")
    model = info.exists() and re.search(r"^model name\s*:\s*(.+)", info.read_text(), re.MULTILINE)
    return Device(
        name=model[1] if model else platform.processor() or platform.machine(),
        type="cpu",
        platform=platform.system(),
        limits={"max_compute_units": cores(), "global_mem_size": psutil.virtual_memory().total},
    )
