"""Finds an OpenCL device's PCI address, by which its sensors are found and its card is known."""

import ctypes
import sys
from contextlib import suppress
from typing import Any

import pyopencl as cl

_PCI_BUS_INFO_KHR = 0x410F
_INTEL_INTEGRATED = "0000:00:02.0"


def pci_address(handle: cl.Device) -> str:
    """As Linux spells it, or empty if the driver does not tell."""

    def info(name: str) -> Any:
        return handle.get_info(getattr(cl.device_info, name))

    extensions = handle.extensions.split()
    if "cl_khr_pci_bus_info" in extensions and (parts := numbers(handle, _PCI_BUS_INFO_KHR, 4)):
        return spelled(*parts)
    with suppress(cl.Error, AttributeError):
        if "cl_nv_device_attribute_query" in extensions:
            domain, bus, slot = (info(f"PCI_{n}_ID_NV") for n in ("DOMAIN", "BUS", "SLOT"))
            return spelled(domain, bus, *divmod(slot, 8))  # The slot holds the function too.
        if "cl_amd_device_attribute_query" in extensions:
            return from_topology(info("TOPOLOGY_AMD"))
    integrated = "Intel" in handle.vendor and handle.host_unified_memory
    return _INTEL_INTEGRATED if integrated and handle.type & cl.device_type.GPU else ""


def from_topology(topology: cl.DeviceTopologyAmd) -> str:
    """AMD gives the bus as a signed char, so those from 0x80 on arrive as negative numbers."""
    return spelled(0, topology.bus % 256, topology.device, topology.function)


def spelled(domain: int, bus: int, device: int, function: int) -> str:
    return f"{domain:04x}:{bus:02x}:{device:02x}.{function}"


def numbers(handle: cl.Device, query: int, count: int) -> tuple[int, ...]:
    """Asks the driver for `cl_uint` values that pyopencl has no name for. Empty if it refuses."""
    if sys.platform != "linux":
        return ()
    # Linux also searches the libraries that this one links to, and so finds pyopencl's own loader.
    ask = ctypes.CDLL(cl._cl.__file__).clGetDeviceInfo
    values = (ctypes.c_uint32 * count)()
    size = ctypes.c_size_t(ctypes.sizeof(values))
    return () if ask(ctypes.c_void_p(handle.int_ptr), query, size, values, None) else tuple(values)
