"""Cubins that have been loaded onto the device."""

import weakref
from typing import Any

from cuda.bindings import driver

from autotune.targets.cuda.calls import checked

KEPT_LOADED = 64


class Module:
    """It is unloaded with this object, so whoever holds a function of it holds this too."""

    def __init__(self, image: bytes) -> None:
        self._handle = checked(driver.cuModuleLoadData(image))
        weakref.finalize(self, driver.cuModuleUnload, self._handle)

    def function(self, symbol: str) -> Any:
        return checked(driver.cuModuleGetFunction(self._handle, symbol.encode()))

    def variable(self, symbol: str) -> tuple[int, int]:
        """Its address and its size."""
        address, size = checked(driver.cuModuleGetGlobal(self._handle, symbol.encode()))
        return int(address), int(size)


class Modules:
    def __init__(self) -> None:
        self._loaded: dict[bytes, Module] = {}

    def get(self, image: bytes) -> Module:
        module = self._loaded.pop(image) if image in self._loaded else Module(image)
        self._loaded[image] = module
        if len(self._loaded) > KEPT_LOADED:
            del self._loaded[next(iter(self._loaded))]
        return module
