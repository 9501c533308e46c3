"""Readies one launch: checks its arguments, and sets them."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from autotune.errors import StudyError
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
from autotune.targets.device.buffers import GuardedBuffer
from autotune.targets.device.kernels import Kernel, LocalMemory, Passed, Pointer
from autotune.targets.device.plans import Launch
from autotune.targets.device.signatures import Declaration


@dataclass
class Binder:
    buffers: Mapping[str, GuardedBuffer]
    scratch: Collection[str]
    doubts: list[Doubt]
    """Differences in type that may be meant are added to this."""

    def bind(self, kernel: Kernel, launch: Launch) -> None:
        """Raises `StudyError` if the kernel and the launch disagree."""
        signature = kernel.signature
        key = f"{launch.key}.args"
        if kernel.argument_count != len(launch.args):
            listing = ", ".join(f"{one.type_name} {one.name}" for one in signature)
            raise StudyError(
                f"`{launch.kernel}` takes {kernel.argument_count} arguments"
                f"{f' ({listing})' if listing else ''}, but {len(launch.args)} are given",
                key,
            )
        for position, (argument, _) in enumerate(launch.args):
            place = f"argument {position + 1} of `{launch.kernel}`"
            declared = signature[position] if signature else None
            try:
                passed, doubt = self._checked(launch, position, declared)
                kernel.set_argument(position, passed)
            except MisfitError as error:
                what = f"is {declared}, which does not" if declared else "does not"
                reason = f"{place} {what} take `{argument.text}`; {error.message}"
                raise MisfitError(reason, key) from None
            except StudyError as error:
                raise StudyError(f"{place} does not take {argument.text}: {error}", key) from None
            if doubt:
                text = f"{place.replace('a', 'A', 1)}, {declared}, {doubt.text}."
                self.doubts.append(replace(doubt, text=text))
        kernel.require_launchable()

    def _checked(
        self, launch: Launch, position: int, declared: Declaration | None
    ) -> tuple[Passed, Doubt | None]:
        """What the driver is given for one argument."""
        argument, value = launch.args[position]
        if declared:
            require_kind(declared, argument)
        if isinstance(value, np.generic):
            if argument.kind == "number":
                return converted(declared, value), None
            return value, scalar_doubt(declared, value) if declared else None
        if value is not None:
            return LocalMemory(value), None
        buffer = self.buffers[argument.text]
        is_scratch = buffer.name in self.scratch
        return Pointer(buffer), buffer_doubt(declared, buffer, is_scratch) if declared else None


def check_group(launch: Launch, device: Device) -> None:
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
