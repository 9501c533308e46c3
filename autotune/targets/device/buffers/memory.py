"""Whether a device can hold a study's buffers."""

import math

from autotune.errors import StudyError, located
from autotune.model import Device
from autotune.targets.device.buffers.dtypes import DOUBLES
from autotune.targets.device.buffers.inputs import Inputs
from autotune.targets.device.buffers.precision import stored_dtype

# The device holds a pristine image beside each buffer, and the expected values beside an output.
COPIES = {"input": 2, "scratch": 2, "output": 3, "inout": 3}


def check_type(scalar: str, device: Device) -> None:
    if scalar in DOUBLES and not device.limits["has_fp64"]:
        raise StudyError(f"{device.name} has no double precision; use another device or type")


def check_fits(size: int, device: Device) -> None:
    limit = device.limits["max_mem_alloc_size"]
    if size + 2**17 > int(limit):
        raise StudyError(
            f"needs {size:,} bytes, but the largest buffer on {device.name} is {limit:,}; "
            "make the problem smaller"
        )


def check_total(total: int, device: Device) -> None:
    if total > int(device.limits["global_mem_size"]):
        raise StudyError(
            f"with the copies that checking needs, these take {total:,} bytes, but {device.name} "
            f"has {device.limits['global_mem_size']:,}; make the problem smaller"
        )


def problem_bytes(inputs: Inputs) -> int:
    """The least that the buffers take. Raises `StudyError` if no configuration could fit."""
    table, device = inputs.table, inputs.assignment.device
    size_of = {}
    # A size that is far too large is refused before any array is made.
    for name in sorted(table.buffers, key=lambda name: table.buffers[name].is_given_array):
        types, shape = inputs.types(name), inputs.declared_shape(name)
        if len(types) == 1:
            with located(key=inputs.key(name, "dtype")):
                check_type(types[0].scalar, device)
        if types and shape:
            least = min(stored_dtype(one.scalar).itemsize for one in types)
            size_of[name] = math.prod(inputs.on_device(types[0], shape)) * least
        elif name in inputs.logical_names:
            size_of[name] = inputs.array(name, {}).nbytes
        with located(key=inputs.key(name, "shape")):
            check_fits(size_of.get(name, 0), device)
    with located(key=f"{table.key}.buffers"):
        check_total(
            sum(size * COPIES[table.buffers[n].role] for n, size in size_of.items()), device
        )
    return sum(size_of.values())
