"""OpenCL as a driver: how a worker is started for it, and how that worker lists the devices."""

from pathlib import Path

from autotune.errors import AutotuneError
from autotune.model import Device
from autotune.targets.base import Driver
from autotune.targets.device.environment import set_quick_start
from autotune.targets.driver_caches import NVIDIA, POCL, avoid_if_unusable, make_private


def _list_devices() -> list[Device]:
    # The backend is imported now, while the parent process is still busy with its own imports.
    import autotune.targets.opencl.backend  # noqa: F401
    from autotune.targets.opencl.devices import list_devices
    from autotune.targets.opencl.icd import missing_driver_causes

    try:
        return list_devices()
    except AutotuneError as error:
        if not (causes := missing_driver_causes()):
            raise
        advice = str(error).partition(". ")[2]
        raise AutotuneError("\n".join(["no OpenCL device was found.", *causes, advice])) from None


def _adapt_environment(environment: dict[str, str], work: Path) -> None:
    # pyopencl's own caches take locks that a killed worker would leave behind.
    environment["PYOPENCL_NO_CACHE"] = "1"
    set_quick_start(environment)
    # NVIDIA's binaries are PTX, so the machine code can pass between workers only in a cache.
    if environment.pop("CUDA_CACHE_DISABLE", "0") != "0":
        make_private(NVIDIA, work)
    else:
        avoid_if_unusable(NVIDIA, work)
    avoid_if_unusable(POCL, work)  # Without a cache, PoCL lists no device.


OPENCL = Driver("OpenCL", _list_devices, _adapt_environment, load=_list_devices)
