"""CUDA as a driver: how a worker is started for it, and how that worker lists the devices."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path

from autotune.errors import AutotuneError
from autotune.model import Device
from autotune.targets.base import Driver
from autotune.targets.device.environment import set_quick_start

MISSING_EXTRA = (
    "a CUDA study needs NVIDIA's Python packages, which bring the compiler too. "
    "Install them with `pip install '.[cuda]'` in autotune's source folder"
)


def _load() -> None:
    """This does not start the driver, which a builder never needs."""
    with suppress(ImportError, AutotuneError):  # Listing the devices reports what is missing.
        import_module("autotune.targets.cuda.backend")
        import_module("autotune.targets.cuda.target")
        import_module("autotune.targets.cuda.toolkit").header_folders()


def _list_devices() -> list[Device]:
    try:
        from autotune.targets.cuda.devices import list_devices
    except ImportError:
        raise AutotuneError(MISSING_EXTRA) from None
    return list_devices()


def _adapt_environment(environment: dict[str, str], work: Path) -> None:
    set_quick_start(environment)


CUDA = Driver("CUDA", _list_devices, _adapt_environment, _load)
