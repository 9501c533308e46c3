"""Readies one launch: finds its kernel, checks its arguments, and sets them."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyopencl as cl

from autotune.errors import StudyError, suggestion
from autotune.formats.c_types import DTYPES
from autotune.model import Device, Status
from autotune.targets.backend import Rejection
from autotune.targets.device.launches import Argument
from autotune.targets.device.plans import Launch
from autotune.targets.opencl.buffers import OpenCLBuffer
from autotune.targets.opencl.programs import Built


def bind(
    built: Built, launch: Launch, buffers: Mapping[str, OpenCLBuffer], device: Device
) -> cl.Kernel:
    """Raises `StudyError` if the kernel and the launch disagree."""
    _check_group(launch, device)
    if not built.holds(launch.kernel):
        raise StudyError(
            f"there is no kernel `{launch.kernel}`; {suggestion(launch.kernel, built.kernels)}",
            f"{launch.key}.kernel",
        )
    kernel = cl.Kernel(built.program, launch.kernel + built.suffix)
    key = f"{launch.key}.args"
    if kernel.num_args != len(launch.args):
        declared = [_declaration(kernel, i) for i in range(kernel.num_args)]
        listing = f" ({', '.join(' '.join(d[1:]) for d in declared if d)})" if all(declared) else ""
        raise StudyError(
            f"`{launch.kernel}` takes {kernel.num_args} arguments{listing}, "
            f"but {len(launch.args)} are given",
            key,
        )
    for position, (argument, value) in enumerate(launch.args):
        place = f"argument {position + 1} of `{launch.kernel}`"
        declaration = _declaration(kernel, position)
        if declaration and (fix := _misfit(declaration, argument, buffers)):
            given = argument.text
            raise StudyError(
                f"{place} is `{' '.join(declaration[1:])}`, which does not take `{given}`; {fix}",
                key,
            )
        passed: Any = cl.LocalMemory(value) if isinstance(value, int) else value
        try:
            kernel.set_arg(position, buffers[argument.text].view if value is None else passed)
        except cl.Error as error:
            raise StudyError(f"{place} does not take {argument.text}: {error}", key) from None
    _check_local_memory(kernel, launch, device)
    return kernel


def _declaration(kernel: cl.Kernel, position: int) -> tuple[str, str, str] | None:
    """The kind, type and name of an argument. Some drivers know them only after a source build."""
    info, spaces = cl.kernel_arg_info, cl.kernel_arg_address_qualifier
    try:
        space = kernel.get_arg_info(position, info.ADDRESS_QUALIFIER)
        type_name = str(kernel.get_arg_info(position, info.TYPE_NAME)).replace("unsigned ", "u")
        name = str(kernel.get_arg_info(position, info.NAME))
    except cl.Error:
        return None
    kind = "local" if space == spaces.LOCAL else "scalar" if space == spaces.PRIVATE else "buffer"
    return kind, type_name, name


def _misfit(
    declaration: tuple[str, str, str], argument: Argument, buffers: Mapping[str, OpenCLBuffer]
) -> str | None:
    """Says how to mend a wrong argument. A driver would silently take an int for a float."""
    kind, type_name, _ = declaration
    if kind == "local":
        return None if argument.kind == "local" else "pass local(bytes)"
    if kind == "scalar":
        dtype = DTYPES.get(type_name)
        fix = f"pass {dtype or 'a typed scalar such as int32'}(…)"
        if argument.kind in ("buffer", "local"):
            return fix
        return fix if dtype and dtype.lstrip("u") != argument.kind.lstrip("u") else None
    if argument.kind != "buffer":
        return "pass a buffer's name"
    lane = DTYPES.get(re.sub(r"\d*\s*\*$", "", type_name))
    if lane is None:
        return None
    wanted, given = np.dtype(lane), np.empty(0, buffers[argument.text].dtype).real.dtype
    # Kernels do read bytes and bit patterns through integer pointers, but never through floats.
    fits = wanted == given if wanted.kind == "f" else not 1 < wanted.itemsize < given.itemsize
    return None if fits else f'it holds {buffers[argument.text].dtype}; give it dtype = "{lane}"'


def _check_group(launch: Launch, device: Device) -> None:
    # The kernel's own limit is not tested, because NVIDIA reports 256 and then runs 1,024.
    local = launch.local_size or ()
    limits = [("max_work_group_size", math.prod(local))]
    limits += [(f"max_work_item_size_{axis}", n) for axis, n in zip("xyz", local, strict=False)]
    for name, size in limits:
        if size > int(device.limits[name]):
            raise Rejection(
                Status.LAUNCH_FAILED,
                f"{launch.kernel} has work-groups of {' x '.join(map(str, local))}, "
                f"but device.{name} is {device.limits[name]:,}",
            )


def _check_local_memory(kernel: cl.Kernel, launch: Launch, device: Device) -> None:
    # PoCL would build such a kernel and then abort the process.
    handle = kernel.context.devices[0]
    reported = kernel.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, handle)
    needed = max(reported, sum(value for _, value in launch.args if isinstance(value, int)))
    if needed > int(device.limits["local_mem_size"]):
        raise Rejection(
            Status.LAUNCH_FAILED,
            f"{launch.kernel} needs {needed:,} bytes of local memory, "
            f"but device.local_mem_size is {device.limits['local_mem_size']:,}",
        )
