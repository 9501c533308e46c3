"""Lists and opens CUDA devices."""

from typing import Any

from cuda.bindings import driver

from autotune.errors import AutotuneError, DeviceError
from autotune.model import Device, Value
from autotune.targets.cuda.calls import CudaError, checked
from autotune.targets.cuda.toolkit import compiler_version

# These are OpenCL's names where it has one, so that a constraint means the same in both.
_LIMITS = {
    "max_compute_units": "MULTIPROCESSOR_COUNT",
    "max_work_group_size": "MAX_THREADS_PER_BLOCK",
    "local_mem_size": "MAX_SHARED_MEMORY_PER_BLOCK",
    "global_mem_cache_size": "L2_CACHE_SIZE",
    "max_constant_buffer_size": "TOTAL_CONSTANT_MEMORY",
    "max_work_item_size_x": "MAX_BLOCK_DIM_X",
    "max_work_item_size_y": "MAX_BLOCK_DIM_Y",
    "max_work_item_size_z": "MAX_BLOCK_DIM_Z",
    "max_shared_memory": "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN",
    "max_registers_per_block": "MAX_REGISTERS_PER_BLOCK",
    "max_threads_per_multiprocessor": "MAX_THREADS_PER_MULTIPROCESSOR",
    "l2_cache_size": "L2_CACHE_SIZE",
    "warp_size": "WARP_SIZE",
}
TIMER_RESOLUTION_S = 0.5e-6
ROOMY_BYTES = 15 * 2**30
"""A context takes up to half a gigabyte, so on such a card four of them are a small part."""
_NO_DRIVER = (
    "NVIDIA's driver was not found. Install it, and see that `nvidia-smi` lists your card; "
    "a container also needs the card passed in, as with `docker run --gpus all`"
)
_NO_DEVICE = "NVIDIA's driver finds no card; check `nvidia-smi` and CUDA_VISIBLE_DEVICES"


def list_devices() -> list[Device]:
    _start_driver()
    try:
        return [_describe(index) for index in range(checked(driver.cuDeviceGetCount()))]
    except CudaError as error:
        raise DeviceError(f"cannot list the CUDA devices: {error}") from None


def open_device(device: Device) -> None:
    """Makes the device's context current for the calling thread."""
    _start_driver()
    index = device.index or 0
    if index >= checked(driver.cuDeviceGetCount()) or _name(index) != device.name:
        raise DeviceError(f"{device.name} is no longer device {index}; run again to resume")
    context = checked(driver.cuDevicePrimaryCtxRetain(checked(driver.cuDeviceGet(index))))
    checked(driver.cuCtxSetCurrent(context))


def has_room_for_contexts(device: Device) -> bool:
    """Whether idle workers can hold contexts without taking what the measuring one needs.

    A cluster's cards are often set to serve only one process at a time.
    """
    _start_driver()
    name = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_MODE
    mode = driver.cuDeviceGetAttribute(name, checked(driver.cuDeviceGet(device.index or 0)))
    is_shared = checked(mode) == driver.CUcomputemode.CU_COMPUTEMODE_DEFAULT
    return is_shared and int(device.limits["global_mem_size"]) >= ROOMY_BYTES


def driver_version() -> int:
    """The newest CUDA that the driver supports, such as 13000 for 13.0."""
    try:
        return int(checked(driver.cuDriverGetVersion()))
    except RuntimeError:  # The bindings could not load the driver's library.
        raise DeviceError(_NO_DRIVER) from None


def _start_driver() -> None:
    try:
        checked(driver.cuInit(0))
    except RuntimeError:  # The bindings could not load the driver's library.
        raise AutotuneError(_NO_DRIVER) from None
    except CudaError as error:
        advice = {"CUDA_ERROR_NO_DEVICE": _NO_DEVICE, "CUDA_ERROR_STUB_LIBRARY": _NO_DRIVER}
        broken = f"NVIDIA's driver does not start: {error}. See whether `nvidia-smi` works"
        raise AutotuneError(advice.get(error.name, broken)) from None


def _name(index: int) -> str:
    name: bytes = checked(driver.cuDeviceGetName(256, checked(driver.cuDeviceGet(index))))
    return name.partition(b"\0")[0].decode().strip()


def _describe(index: int) -> Device:
    handle = checked(driver.cuDeviceGet(index))

    def told(name: str) -> int:
        attribute: Any = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(checked(driver.cuDeviceGetAttribute(attribute, handle)))

    memory, (major, minor) = (
        int(checked(driver.cuDeviceTotalMem(handle))),
        divmod(driver_version(), 1000),
    )
    limits: dict[str, Value] = {name: told(attribute) for name, attribute in _LIMITS.items()}
    limits |= {
        "max_clock_frequency": told("CLOCK_RATE") // 1000,
        "global_mem_size": memory,
        "max_mem_alloc_size": memory,
        "preferred_vector_width_float": 1,
        "compute_capability": 10 * told("COMPUTE_CAPABILITY_MAJOR")
        + told("COMPUTE_CAPABILITY_MINOR"),
        "host_unified_memory": bool(told("INTEGRATED")),
        "has_fp64": True,
        "has_fp16": True,
    }
    domain, bus, slot = (told(f"PCI_{part}_ID") for part in ("DOMAIN", "BUS", "DEVICE"))
    return Device(
        name=_name(index),
        type="gpu",
        vendor="NVIDIA Corporation",
        platform=f"CUDA ({compiler_version()})",
        driver=f"{major}.{minor // 10}",
        index=index,
        limits=limits,
        pci_address=f"{domain:04x}:{bus:02x}:{slot:02x}.0",
        timer_resolution_s=TIMER_RESOLUTION_S,
    )
