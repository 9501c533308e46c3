"""Readies one launch: checks its arguments, and sets them."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from textwrap import shorten

import numpy as np

from autotune.errors import StudyError
from autotune.model import Device, Status
from autotune.targets.backend import Rejection
from autotune.targets.device.arguments.compounds import as_declared, fitted, real_pair_doubt
from autotune.targets.device.arguments.fitting import (
    Doubt,
    MisfitError,
    buffer_doubt,
    converted,
    require_kind,
    scalar_doubt,
)
from autotune.targets.device.arguments.forms import Argument
from autotune.targets.device.arguments.packing import Compound
from autotune.targets.device.arguments.signatures import Declaration
from autotune.targets.device.arguments.values import ArgumentValue, Offset, ScalarOrVector
from autotune.targets.device.buffers.guarded import GuardedBuffer
from autotune.targets.device.kernels import Bytes, Kernel, LocalMemory, NullPointer, Passed, Pointer
from autotune.targets.device.plans import Launch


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
        pointers: set[str] = set()
        for position, (argument, value) in enumerate(launch.args):
            place = f"argument {position + 1} of `{launch.kernel}`"
            declared = signature[position] if signature else None
            try:
                passed, doubt = self._checked(kernel, argument, value, declared)
                kernel.set_argument(position, passed)
            except MisfitError as error:
                what = f"is {declared}, which does not" if declared else "does not"
                reason = f"{place} {what} take `{shorten(argument.text, 200)}`; {error.message}"
                misfit = MisfitError(reason, key)
                misfit.depends_on = error.depends_on
                raise misfit from None
            except StudyError as error:
                raise StudyError(f"{place} does not take {argument.text}: {error}", key) from None
            if isinstance(passed, Pointer | Bytes):
                pointers.update(argument.buffers)
            if doubt:
                text = f"{place.replace('a', 'A', 1)}, {declared}, {doubt.text}."
                self.doubts.append(replace(doubt, text=text))
        self.doubts += kernel.images.doubts(launch.kernel, pointers)
        kernel.require_launchable()

    def _checked(
        self, kernel: Kernel, argument: Argument, value: ArgumentValue, declared: Declaration | None
    ) -> tuple[Passed, Doubt | None]:
        """What the driver is given for one argument."""
        if kernel.images.takes(declared, argument):
            with _depending_on(argument):
                return kernel.images.add(declared, argument, value, self.buffers)
        if declared:
            require_kind(declared, argument)
        if isinstance(value, ScalarOrVector):
            with _depending_on(argument):
                value = as_declared(value, declared)
        if isinstance(value, np.generic):
            if argument.kind == "number":
                return converted(declared, value), None
            doubt = scalar_doubt(declared, value) if declared else None
            return value, doubt or real_pair_doubt(argument)
        if isinstance(value, Compound):
            return self._compound(kernel, argument, value, declared)
        if isinstance(value, int):
            return LocalMemory(value), None
        if argument.buffer is None:
            return NullPointer(), None
        buffer = self.buffers[argument.buffer]
        is_scratch = buffer.name in self.scratch
        doubt = buffer_doubt(declared, buffer, is_scratch) if declared else None
        if not isinstance(value, Offset):
            return Pointer(buffer), doubt
        with _depending_on(argument):
            _require_offset(buffer, value.elements, declared, kernel.offset_alignment)
        return Pointer(buffer, value.elements * buffer.dtype.itemsize), doubt

    def _compound(
        self, kernel: Kernel, argument: Argument, value: Compound, declared: Declaration | None
    ) -> tuple[Bytes, Doubt | None]:
        fit = fitted(value, declared, kernel.vector_layout)
        doubt, pointers = fit.doubt or real_pair_doubt(argument), {}
        for member, name, elements in fit.pointers:
            buffer, target = self.buffers[name], member.pointer
            where = f"{target} in it" if target else f"the pointer at byte {member.offset}"
            try:
                if target and (found := buffer_doubt(target, buffer, name in self.scratch)):
                    doubt = doubt or replace(found, text=f"has {where}, which {found.text}")
                with _depending_on(argument):
                    _require_offset(buffer, elements, target, kernel.offset_alignment)
            except MisfitError as error:
                error.message = f"{where} does not take `{name}`; {error.message}"
                raise
            pointers[member.offset] = Pointer(buffer, elements * buffer.dtype.itemsize)
        return Bytes(fit.content, pointers), doubt


@contextmanager
def _depending_on(argument: Argument) -> Iterator[None]:
    """Marks a misfit as one of the argument's value, and not of its type."""
    try:
        yield
    except MisfitError as error:
        error.depends_on = argument.names
        raise


def _require_offset(
    buffer: GuardedBuffer, elements: int, declared: Declaration | None, alignment: int
) -> None:
    if not 0 <= elements <= buffer.size:
        raise MisfitError(
            f"the offset is {elements:,}, but `{buffer.name}` has {buffer.size:,} elements"
        )
    itemsize, element = buffer.dtype.itemsize, declared.element if declared else None
    if elements * itemsize % alignment:
        raise MisfitError(
            f"the offset is {elements:,} elements, but this device can start a buffer only at a "
            f"multiple of {alignment} bytes, which is {alignment // itemsize} elements of "
            f"`{buffer.name}`. Use such a multiple, or give the kernel the offset as a number"
        )
    if element and element.dtype and element.width != 3 and elements * itemsize % element.size:
        raise MisfitError(f"an offset of {elements:,} elements starts inside a {element.spelling}")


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
