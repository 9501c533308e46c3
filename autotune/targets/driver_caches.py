"""Where drivers keep compiled code between runs, and how a run does without those folders.

A user's cache is only ever read and written by its driver. A run that cannot rely on it gives its
workers a private cache in the work folder instead.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from autotune.model import Device
from autotune.targets.host import forbids_execution

LEAST_FREE_BYTES = 2 * 2**20
LEAST_LIBRARY_BYTES = 1024
_PRIVATE = "driver-caches"


@dataclass(frozen=True)
class DriverCache:
    owner: str
    platform: str
    """The name of the OpenCL platform that uses it."""
    variable: str
    """The environment variable that moves it."""
    default: str
    """Its folder within the user's cache folder, unless it starts with `~`."""
    holds_libraries: bool = False
    """Whether the driver runs the code from there, and so cannot work without the folder."""

    def folder(self) -> Path:
        if named := os.environ.get(self.variable):
            return Path(named)
        home = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        if sys.platform == "win32":
            home = os.environ.get("LOCALAPPDATA", home)
        path = self.default if self.default.startswith("~") else f"{home}/{self.default}"
        return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises if there is no home)

    def private_folder(self, work: Path) -> Path:
        return work / _PRIVATE / self.variable

    def is_private(self, work: Path) -> bool:
        return self.private_folder(work).exists()

    def fault(self, folder: Path) -> str | None:
        """Why the driver cannot keep its code in a folder, which need not exist yet."""
        folder = folder.absolute()
        try:
            nearest = next(path for path in (folder, *folder.parents) if path.exists())
            with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
                probe.write(bytes(4096))  # A quota shows only now.
            if shutil.disk_usage(nearest).free < LEAST_FREE_BYTES:
                return "is on a full disk"
        except OSError as error:
            return f"cannot be written ({error.strerror})"
        if self.holds_libraries and forbids_execution(nearest):
            return "is on a file system that is mounted noexec"
        return None

    def warning(self, fault: str | None) -> str:
        """Without a `fault` of the folder, its content is to blame."""
        advice = f"Set {self.variable} to another folder to keep compiled kernels between runs."
        if fault is None:
            fault = "holds code that is damaged or was compiled for another processor"
            advice = (
                "Clear that cache. If machines of different kinds share it, set "
                f"{self.variable} to a folder for each kind."
            )
        return (
            f"{self.owner}'s kernel cache, {self.folder()}, {fault}. This run uses a temporary "
            f"cache instead, and no configuration is blamed. {advice}"
        )


POCL = DriverCache("PoCL", "Portable Computing Language", "POCL_CACHE_DIR", "pocl/kcache", True)
NVIDIA = DriverCache(
    "NVIDIA",
    "NVIDIA CUDA",
    "CUDA_CACHE_PATH",
    "~/AppData/Roaming/NVIDIA/ComputeCache" if sys.platform == "win32" else "~/.nv/ComputeCache",
)
CACHES = (POCL, NVIDIA)
"""Mesa notices damage to its cache by itself, and Intel's runtime for processors keeps none."""


def cache_of(device: Device) -> DriverCache | None:
    return next((cache for cache in CACHES if device.platform.startswith(cache.platform)), None)


def make_private(cache: DriverCache, work: Path, warning: str = "") -> None:
    """Has the workers that start from now on use a cache in the work folder."""
    cache.private_folder(work).mkdir(parents=True, exist_ok=True)
    if warning:
        cache.private_folder(work).with_suffix(".txt").write_bytes(os.fsencode(warning))


def private_variables(work: Path) -> Mapping[str, str]:
    """What a new worker needs in its environment to use the run's private caches."""
    if not (work / _PRIVATE).exists():
        return {}
    folders = {cache.variable: cache.private_folder(work) for cache in CACHES}
    return {variable: str(folder) for variable, folder in folders.items() if folder.exists()}


def private_warnings(cache: DriverCache, work: Path) -> tuple[str, ...]:
    """What the user should know of why the cache is private."""
    saved = cache.private_folder(work).with_suffix(".txt")
    return (saved.read_text("utf-8", "replace"),) if saved.exists() else ()


def avoid_if_unloadable(device: Device, work: Path) -> None:
    """PoCL 3 aborts if it cannot load a kernel's library, but later versions say nothing.

    They run the kernel of the same name from another program, whose result and time would then be
    taken for this configuration's. So the libraries are looked at before any is used.
    """
    if cache_of(device) is not POCL or device.driver.startswith("3.") or POCL.is_private(work):
        return
    if not all(map(_may_load, POCL.folder().glob("*/*/*/*/*.so"))):
        make_private(POCL, work, POCL.warning(None))


def _may_load(library: Path) -> bool:
    """A full disk or a power cut leaves a file short, or full of zeros."""
    try:
        with library.open("rb", buffering=0) as file:
            start = file.read(LEAST_LIBRARY_BYTES)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return len(start) == LEAST_LIBRARY_BYTES and any(start[:4])


def avoid_if_unusable(cache: DriverCache, work: Path) -> None:
    if fault := cache.fault(cache.folder()):
        with suppress(OSError):  # A full work folder is reported where it is first needed.
            make_private(cache, work, cache.warning(fault))
