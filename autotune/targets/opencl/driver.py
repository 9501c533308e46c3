"""OpenCL as a driver: how a worker is started for it, and how that worker lists the devices."""

from pathlib import Path

from autotune.model import Device
from autotune.targets.base import Driver


def _list_devices() -> list[Device]:
    # The backend is imported now, while the parent process is still busy with its own imports.
    import autotune.targets.opencl.backend  # noqa: F401
    from autotune.targets.opencl.devices import list_devices

    return list_devices()


def _adapt_environment(environment: dict[str, str], work: Path) -> None:
    # pyopencl's own caches take locks that a killed worker would leave behind.
    environment["PYOPENCL_NO_CACHE"] = "1"
    # Without this, importing numpy starts a spinning thread for every core in each worker.
    environment.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if environment.pop("CUDA_CACHE_DISABLE", "0") != "0":
        # NVIDIA's binaries are PTX, so the machine code can pass between workers only in a cache.
        environment["CUDA_CACHE_PATH"] = str(work / "driver-cache")


OPENCL = Driver("OpenCL", _list_devices, _adapt_environment, load=_list_devices)
