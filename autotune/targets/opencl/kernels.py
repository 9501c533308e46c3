"""Readies one launch: finds its kernel, checks its arguments, and sets them."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyopencl as cl

from autotune.errors import StudyError, suggestion
from autotune.model import Device, Status
from autotune.targets.backend import Rejection
from autotune.targets.device.arguments import (
    Doubt,
    MisfitError,
    buffer_doubt,
    converted,
    require_kind,
    scalar_doubt,
)
from autotune.targets.device.plans import Launch
from autotune.targets.device.signatures import Declaration
from autotune.targets.opencl.buffers import OpenCLBuffer
from autotune.targets.opencl.programs import Built
from autotune.targets.opencl.signatures import Signatures


@dataclass
class Binder:
    signatures: Signatures
    device: Device
    buffers: Mapping[str, OpenCLBuffer]
    scratch: Collection[str]
    doubts: list[Doubt]
    """Differences in type that may be meant are added to this."""

    def bind(self, built: Built, launch: Launch) -> cl.Kernel:
        """Raises `StudyError` if the kernel and the launch disagree."""
        _check_group(launch, self.device)
        if not built.holds(launch.kernel):
            raise StudyError(
                f"there is no kernel `{launch.kernel}`; {suggestion(launch.kernel, built.kernels)}",
                f"{launch.key}.kernel",
            )
        kernel = cl.Kernel(built.program, launch.kernel + built.suffix)
        signature = self.signatures.get(launch, kernel, built.suffix)
        key = f"{launch.key}.args"
        if kernel.num_args != len(launch.args):
            listing = ", ".join(f"{one.type_name} {one.name}" for one in signature)
            raise StudyError(
                f"`{launch.kernel}` takes {kernel.num_args} arguments"
                f"{f' ({listing})' if listing else ''}, but {len(launch.args)} are given",
                key,
            )
        for position, (argument, _) in enumerate(launch.args):
            place = f"argument {position + 1} of `{launch.kernel}`"
            declared = signature[position] if signature else None
            try:
                passed, doubt = self._checked(launch, position, declared)
                kernel.set_arg(position, passed)
            except MisfitError as error:
                what = f"is {declared}, which does not" if declared else "does not"
                reason = f"{place} {what} take `{argument.text}`; {error.message}"
                raise MisfitError(reason, key) from None
            except cl.Error as error:
                raise StudyError(f"{place} does not take {argument.text}: {error}", key) from None
            if doubt:
                text = f"{place.replace('a', 'A', 1)}, {declared}, {doubt.text}."
                self.doubts.append(replace(doubt, text=text))
        _check_local_memory(kernel, launch, self.device)
        return kernel

    def _checked(
        self, launch: Launch, position: int, declared: Declaration | None
    ) -> tuple[Any, Doubt | None]:
        """What the driver is given for one argument."""
        argument, value = launch.args[position]
        if declared:
            require_kind(declared, argument)
        if isinstance(value, np.generic):
            if argument.kind == "number":
                return converted(declared, value), None
            return value, scalar_doubt(declared, value) if declared else None
        if value is not None:
            return cl.LocalMemory(value), None
        buffer = self.buffers[argument.text]
        is_scratch = buffer.name in self.scratch
        return buffer.view, buffer_doubt(declared, buffer, is_scratch) if declared else None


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
