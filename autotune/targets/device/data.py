"""The inputs and the expected outputs of one problem, on the host.

They are made once for a run and kept in the work folder, so every worker sees the same data.
"""

import math
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from autotune.errors import StudyError, located, suggestion
from autotune.model import Device, Value
from autotune.targets import functions
from autotune.targets.backend import Assignment
from autotune.targets.device.buffer_table import FILLS
from autotune.targets.device.kept import Arrays, kept
from autotune.targets.device.sizes import sizes
from autotune.targets.device.table import KernelTable
from autotune.targets.device.tolerance import Array
from autotune.targets.functions import function_name

# The device holds a pristine image beside each buffer, and the expected values beside an output.
_COPIES = {"input": 2, "scratch": 2, "output": 3, "inout": 3}


@dataclass(frozen=True)
class Data:
    shapes: Mapping[str, tuple[int, ...]]
    inputs: Arrays
    expected: Arrays | None
    """None while the baseline has yet to produce them."""
    folder: Path
    """The place in the work folder for whatever else the workers share about this input."""


def load_data(
    assignment: Assignment, table: KernelTable, input: int, run_baseline: Callable[[Data], Arrays]
) -> Data:
    constants = assignment.inputs[input]
    shapes = buffer_shapes(table, constants, assignment.device)

    def fill() -> Arrays:
        filled = [name for name, b in table.buffers.items() if b.role in ("input", "inout")]
        return {n: _fill(table, n, shapes[n], constants, assignment.folder) for n in filled}

    def reference() -> Arrays:
        name = table.reference(constants)
        if name == "baseline":
            return run_baseline(Data(shapes, inputs, None, folder))
        with located(key=f"{table.key}.reference"):
            if function_name(name):
                # The inputs are mapped again, so a reference that works in place spoils nothing.
                offered = {**constants, **kept(folder / "inputs", fill)}
                results = functions.call(name, assignment.folder, f"{table.key}.reference", offered)
            else:
                results = _load(assignment.folder / name)
            return _conform_results(results, table, shapes)

    folder = assignment.work / f"input-{input}"
    inputs = kept(folder / "inputs", fill)
    return Data(shapes, inputs, kept(folder / "expected", reference), folder)


def check_fits(dtype: str, shape: tuple[int, ...], device: Device) -> int:
    """The buffer's size in bytes."""
    size, limit = math.prod(shape) * np.dtype(dtype).itemsize, device.limits["max_mem_alloc_size"]
    if size + 2**17 > int(limit):
        raise StudyError(
            f"needs {size:,} bytes, but the largest buffer on {device.name} is {limit:,}; "
            "make the problem smaller"
        )
    return size


def buffer_shapes(
    table: KernelTable, constants: Mapping[str, Value], device: Device
) -> dict[str, tuple[int, ...]]:
    shapes, total = {}, 0
    for name, buffer in table.buffers.items():
        if buffer.dtype in ("float64", "complex128") and not device.limits["has_fp64"]:
            raise StudyError(
                f"{device.name} has no double precision; use another device or type",
                f"{table.key}.buffers.{name}.dtype",
            )
        if all(size.names <= constants.keys() for size in buffer.shape):
            with located(key=f"{table.key}.buffers.{name}.shape"):
                shapes[name] = sizes(buffer.shape, constants)
                total += check_fits(buffer.dtype, shapes[name], device) * _COPIES[buffer.role]
    if total > int(device.limits["global_mem_size"]):
        raise StudyError(
            f"with the copies that checking needs, these take {total:,} bytes, but {device.name} "
            f"has {device.limits['global_mem_size']:,}; make the problem smaller",
            f"{table.key}.buffers",
        )
    return shapes


def _fill(
    table: KernelTable,
    name: str,
    shape: tuple[int, ...],
    constants: Mapping[str, Value],
    folder: Path,
) -> Array:
    buffer = table.buffers[name]
    dtype, key = np.dtype(buffer.dtype), f"{table.key}.buffers.{name}.fill"
    default = "uniform" if dtype.kind in "iu" else "normal"
    fill = buffer.fill(constants) if buffer.fill else default
    if fill in FILLS:
        return _generate(fill, dtype, shape, np.random.default_rng(zlib.crc32(name.encode())))
    with located(key=key):
        if function_name(fill):
            return _conform(name, functions.call(fill, folder, key, constants), dtype, shape)
        return _conform(name, _load(folder / fill), dtype, shape)


def _generate(
    fill: str, dtype: np.dtype[Any], shape: tuple[int, ...], rng: np.random.Generator
) -> Array:
    if fill == "zeros":
        return np.zeros(shape, dtype)
    if dtype.kind in "iu":
        if fill == "uniform":
            return rng.integers(0, 100, shape).astype(dtype)
        spread = np.rint(rng.standard_normal(shape) * 16).clip(-127, 127)
        return (abs(spread) if dtype.kind == "u" else spread).astype(dtype)
    draw: Callable[..., Array] = rng.standard_normal if fill == "normal" else rng.random
    precision = np.float64 if dtype.name in ("float64", "complex128") else np.float32
    if dtype.kind == "c":
        return draw((*shape, 2), dtype=precision).view(dtype).reshape(shape)
    return draw(shape, dtype=precision).astype(dtype, copy=False)


def _load(path: Path) -> Any:
    """Gives an array, or for an archive a dict of them."""
    try:
        with functions.ACCESSES.watch():
            loaded = np.load(path)
        return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except (OSError, ValueError, EOFError, BadZipFile):
        raise StudyError(f"{path} is not a whole file of numbers that numpy saved") from None


def comparable(data: Data, table: KernelTable, name: str) -> Array | None:
    """The expected values of an output, unless the reference gives none of its shape and type.

    That can be so only beside a custom comparison, which takes them in any form.
    """
    if data.expected is None or name not in data.expected:
        return None
    try:
        dtype = np.dtype(table.buffers[name].dtype)
        return _conform(name, data.expected[name], dtype, data.shapes[name])
    except StudyError:
        return None


def _conform_results(
    results: object, table: KernelTable, shapes: Mapping[str, tuple[int, ...]]
) -> Arrays:
    if not isinstance(results, Mapping):
        example = ", ".join(f'"{name}": …' for name in table.outputs)
        raise StudyError(f"returned {type(results).__name__}; return a dict such as {{{example}}}")
    if table.compare:
        return {str(name): _any_array(name, values) for name, values in results.items()}
    for name in results.keys() - set(table.outputs):
        raise StudyError(f"`{name}` is not an output; {suggestion(str(name), table.outputs)}")
    for name in set(table.outputs) - results.keys():
        raise StudyError(f'gives nothing for `{name}`; return it, or give it role = "scratch"')
    return {
        name: _conform(name, values, np.dtype(table.buffers[name].dtype), shapes[name])
        for name, values in results.items()
    }


def _any_array(name: str, values: object) -> Array:
    with suppress(ValueError):
        if not (array := np.asarray(values)).dtype.hasobject:
            return array
    raise StudyError(f"gives {type(values).__name__} for `{name}`; give an array or a number")


def _conform(name: str, values: object, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf" + "c" * (dtype.kind == "c"):
        raise StudyError(f"gives {array.dtype} values for `{name}`, which holds {dtype}")
    axes = [[size for size in given if size != 1] for given in (array.shape, shape)]
    flat = array.size == math.prod(shape) and min(map(len, axes)) <= 1
    if axes[0] != axes[1] and not flat:
        raise StudyError(
            f"gives shape {array.shape} for `{name}`, whose shape is {shape}; make them agree"
        )
    with np.errstate(all="ignore"):
        cast = np.ascontiguousarray(array, dtype=dtype)
    if dtype.kind in "iu" and not np.array_equal(cast.reshape(array.shape), array):
        raise StudyError(
            f"gives values for `{name}` that {dtype} cannot hold; if the kernel rounds or wraps "
            f"them, do the same with .astype(np.{dtype})"
        )
    return cast.reshape(shape)
