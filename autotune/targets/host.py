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


def noexec_advice(log: str) -> str:
    """Explains a worker's log if a driver could not load the code that it keeps in its cache."""
    for name in re.findall(r"['\" ](/[^'\":\n]+): failed to map segment", log):
        if (library := Path(name)).exists() and forbids_execution(library):
            mount = next(folder for folder in library.parents if folder.is_mount())
            return (
                f"{mount} is mounted noexec, so the code that is compiled there cannot be loaded. "
                "Set TMPDIR, and for PoCL's kernels POCL_CACHE_DIR, to a folder that allows "
                "programs, and run again."
            )
    return ""


def host_device() -> Device:
    info = Path("/proc/cpuinfo")
    model = info.exists() and re.search(r"^model name\s*:\s*(.+)", info.read_text(), re.MULTILINE)
    return Device(
        name=model[1] if model else platform.processor() or platform.machine(),
        type="cpu",
        platform=platform.system(),
        limits={"max_compute_units": cores(), "global_mem_size": psutil.virtual_memory().total},
    )
