"""NVIDIA cards, through the driver's own library.

A function brings its own CUDA packages, whose versions may conflict with those of the `cuda`
extra. The driver is common to them all, and so is each card's primary context.
"""

import ctypes
import json
import sys
from contextlib import suppress
from typing import Any

_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_MULTIPROCESSORS, _INTEGRATED, _L2_BYTES, _MAJOR, _MINOR = 16, 18, 38, 75, 76
_PCI_DOMAIN, _PCI_BUS, _PCI_SLOT = 50, 33, 34


class CardError(RuntimeError):
    """The driver has reported an error, after which the context is of no further use."""


def has_driver() -> bool:
    with suppress(OSError):
        return bool(ctypes.CDLL(_LIBRARY))
    return False


class Card:
    """The one card that a worker can see. Raises `OSError` without a driver."""

    def __init__(self) -> None:
        self._driver = ctypes.CDLL(_LIBRARY)
        self._context = ctypes.c_void_p()
        self._call("cuInit", 0)

    @property
    def is_used(self) -> bool:
        flags, active = ctypes.c_uint(), ctypes.c_int()
        self._call("cuDevicePrimaryCtxGetState", 0, ctypes.byref(flags), ctypes.byref(active))
        return bool(active.value)

    def wait(self) -> None:
        """Returns when every stream of every library has finished."""
        if not self._context:
            if not self.is_used:
                return
            self._call("cuDevicePrimaryCtxRetain", ctypes.byref(self._context), 0)
        self._call("cuCtxPushCurrent_v2", self._context)
        try:
            self._call("cuCtxSynchronize")
        finally:
            self._driver.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))

    def describe_all(self) -> list[dict[str, Any]]:
        return [self._describe(index) for index in range(self._number("cuDeviceGetCount"))]

    def _describe(self, index: int) -> dict[str, Any]:
        handle = self._number("cuDeviceGet", index)
        name, memory = ctypes.create_string_buffer(256), ctypes.c_size_t()
        self._call("cuDeviceGetName", name, len(name), handle)
        self._call("cuDeviceTotalMem_v2", ctypes.byref(memory), handle)

        def told(attribute: int) -> int:
            return self._number("cuDeviceGetAttribute", attribute, handle)

        major, minor = divmod(self._number("cuDriverGetVersion"), 1000)
        return {
            "name": name.value.decode().strip(),
            "driver": f"{major}.{minor // 10}",
            "index": index,
            "pci_address": f"{told(_PCI_DOMAIN):04x}:{told(_PCI_BUS):02x}:{told(_PCI_SLOT):02x}.0",
            "limits": {
                "max_compute_units": told(_MULTIPROCESSORS),
                "global_mem_size": memory.value,
                "l2_cache_size": told(_L2_BYTES),
                "compute_capability": 10 * told(_MAJOR) + told(_MINOR),
                "host_unified_memory": bool(told(_INTEGRATED)),
            },
        }

    def _number(self, function: str, *arguments: int) -> int:
        number = ctypes.c_int()
        self._call(function, ctypes.byref(number), *arguments)
        return number.value

    def _call(self, function: str, *arguments: object) -> None:
        if code := getattr(self._driver, function)(*arguments):
            name = ctypes.c_char_p()
            self._driver.cuGetErrorName(code, ctypes.byref(name))
            raise CardError(f"the card failed with {(name.value or b'').decode() or code}")


if __name__ == "__main__":
    with suppress(OSError, CardError):  # Then there is no card to list.
        print(json.dumps(Card().describe_all()))
