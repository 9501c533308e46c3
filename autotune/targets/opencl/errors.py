"""What the errors of an OpenCL driver mean to a user."""

import pyopencl as cl

from autotune.model import Device

_CODES = cl.status_code
_NO_DEVICE_MEMORY = (_CODES.MEM_OBJECT_ALLOCATION_FAILURE, _CODES.OUT_OF_RESOURCES)
_NVIDIA_FAULT = -9999
_KERNEL_FAULTS = (_NVIDIA_FAULT, _CODES.INVALID_COMMAND_QUEUE, _CODES.OUT_OF_RESOURCES)


def explain_setup(error: cl.Error, device: Device) -> str:
    """For a failure to open the device, to build the checks or to upload the buffers."""
    code, routine, name = _code(error), str(error).partition(" ")[0], device.name
    if "unknown target CPU" in str(error):
        return (
            "this PoCL cannot build for your processor, which is newer than it. Install "
            "your distribution's, as with `apt install pocl-opencl-icd`, and run again"
        )
    if routine in ("Context", "clCreateContext", "CommandQueue", "clCreateCommandQueue"):
        return (
            f"cannot open {name}: {error}. Another program may hold all of its memory or have "
            "it to itself. If it allows only one process, pass --jobs 0; run again to resume"
        )
    if code == _CODES.OUT_OF_HOST_MEMORY:
        return (
            f"the driver of {name} ran out of the host's memory: {error}. Stop other programs, "
            "pass a lower --jobs or make the problem smaller; run again to resume"
        )
    if code == _CODES.INVALID_BUFFER_SIZE:
        return (
            f"a buffer with its guard zones is larger than {name} allows: {error}. "
            "Make the problem smaller"
        )
    if code in _NO_DEVICE_MEMORY:
        return (
            f"cannot set up the buffers on {name}: {error}. If other programs hold its memory, "
            "stop them or pass a lower --jobs; run again to resume"
        )
    if code == _CODES.COMPILER_NOT_AVAILABLE:
        return f"the driver of {name} has no compiler: {error}. Install it, or use another --device"
    if routine in ("clBuildProgram", "clCreateKernel"):
        return (
            f"the driver of {name} cannot build the tuner's own kernels, which check the results. "
            f"The study is not at fault; update the driver or use another --device.\n{error}"
        )
    return (
        f"the driver of {name} failed while the problem was set up: {error}. No configuration "
        "is at fault; run again to resume, or use another --device"
    )


def explain_launch(error: cl.Error) -> str:
    """For a failure while a configuration is loaded or runs. Drivers report faults late."""
    code, is_launch = _code(error), str(error).startswith("clEnqueueNDRangeKernel")
    if code == _CODES.MEM_OBJECT_ALLOCATION_FAILURE:
        return f"{error} (the device's memory is full)"
    if code == _CODES.OUT_OF_HOST_MEMORY:
        return f"{error} (the host's memory is full)"
    if code == _CODES.OUT_OF_RESOURCES and is_launch:
        return f"{error} (the work-group probably needs too many registers or too much memory)"
    if code in _KERNEL_FAULTS:
        return f"{error} (the kernel probably used an address outside its buffers)"
    return str(error)


def _code(error: cl.Error) -> int | None:
    # The errors that pyopencl's Python half raises have only a text.
    return getattr(error, "code", None)
