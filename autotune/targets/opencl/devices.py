"""Lists and opens OpenCL devices."""

import pyopencl as cl

from autotune.errors import AutotuneError, DeviceError
from autotune.model import Device, Value
from autotune.targets.opencl.pci import pci_address

_LIMITS = (
    "max_compute_units",
    "max_clock_frequency",
    "max_work_group_size",
    "local_mem_size",
    "global_mem_size",
    "global_mem_cache_size",
    "max_mem_alloc_size",
    "max_constant_buffer_size",
    "preferred_vector_width_float",
)
_NO_DRIVER = (
    "no OpenCL device was found. Install your GPU's driver (NVIDIA's own, AMD's ROCm OpenCL, "
    "intel-opencl-icd or mesa-opencl-icd), or run on the CPU with: pip install 'pyopencl[pocl]'. "
    "In a container with NVIDIA's driver, try OCL_ICD_VENDORS=libnvidia-opencl.so.1"
)


def list_devices() -> list[Device]:
    return [_describe(handle, index) for index, handle in enumerate(_handles())]


def open_device(device: Device) -> tuple[cl.Context, cl.Device]:
    handles = dict(enumerate(_handles()))
    handle = handles.get(device.index or 0)
    if handle is None or handle.name.strip() != device.name:
        raise DeviceError(f"{device.name} is no longer device {device.index}; run again to resume")
    return cl.Context([handle]), handle


def _handles() -> list[cl.Device]:
    try:
        platforms = {(p.name, p.vendor, p.version): p for p in cl.get_platforms()}
    except cl.Error:
        platforms = {}
    handles: list[cl.Device] = []
    for platform in platforms.values():
        try:
            handles += platform.get_devices()
        except cl.Error:  # a driver that is installed without its hardware
            continue
    if not handles:
        raise AutotuneError(_NO_DRIVER)
    return handles


def _describe(handle: cl.Device, index: int) -> Device:
    kinds = {cl.device_type.GPU: "gpu", cl.device_type.CPU: "cpu"}
    extensions = handle.extensions.split()
    limits: dict[str, Value] = {name: int(getattr(handle, name)) for name in _LIMITS}
    for axis, size in zip("xyz", handle.max_work_item_sizes, strict=False):
        limits[f"max_work_item_size_{axis}"] = int(size)
    limits["host_unified_memory"] = bool(handle.host_unified_memory)
    limits["has_fp64"] = "cl_khr_fp64" in extensions
    limits["has_fp16"] = "cl_khr_fp16" in extensions
    return Device(
        name=handle.name.strip(),
        type=next((name for bit, name in kinds.items() if handle.type & bit), "accelerator"),
        vendor=handle.vendor.strip(),
        platform=f"{handle.platform.name} ({' '.join(handle.platform.version.split())})",
        driver=handle.driver_version,
        index=index,
        limits=limits,
        pci_address=pci_address(handle),
        timer_resolution_s=handle.profiling_timer_resolution * 1e-9,
    )
