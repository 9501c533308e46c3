"""The table of buffers, from a call's arrays and what `roles` and `buffers` add to them."""

import inspect
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from autotune.api.calls.files import Files
from autotune.api.calls.values import plain, table_of
from autotune.api.kernel.arguments import Call
from autotune.api.kernel.arrays import as_rows, is_vector_of_three
from autotune.api.kernel.files import fill_of
from autotune.errors import StudyError, suggestion
from autotune.formats.c_types import C_TYPES
from autotune.targets.device.buffers.arrays import member_type
from autotune.targets.device.buffers.dtypes import element_type
from autotune.targets.functions import function_name


def roles_of(
    call: Call,
    reference: object,
    results: Collection[str],
    roles: Mapping[str, str],
    buffers: Mapping[str, Any],
) -> dict[str, str]:
    """What the reference returns is an output, and one that it also reads is worked on in place."""
    names = [*call.arrays, *buffers]
    for name in roles.keys() - names:
        raise StudyError(f"`{name}` is not an array in args; {suggestion(name, names)}", "roles")
    read = inspect.signature(reference).parameters if callable(reference) else ()
    chosen = {name: "input" if name in call.arrays else "scratch" for name in names}
    for name in names:
        keys = table_of(buffers.get(name), f"buffers.{name}")
        if name not in call.arrays and not keys.keys() & {"dtype", "fill"}:
            raise StudyError(
                f"`{name}` is not an array in args; {suggestion(name, call.arrays)}. A buffer "
                "that is no array needs a `dtype` and a `shape`",
                f"buffers.{name}",
            )
        if name in results:
            chosen[name] = "inout" if name in read else "output"
        elif keys.get("fill", "zeros") != "zeros":
            chosen[name] = "input"
        chosen[name] = roles.get(name, keys.get("role", chosen[name]))
    if all(role in ("input", "scratch") for role in chosen.values()):
        writer = "baseline" if isinstance(reference, str) else "kernel"
        raise StudyError(f'name what the {writer} writes, as in roles={{"y": "output"}}', "roles")
    return chosen


def buffer_tables(
    call: Call, roles: Mapping[str, str], buffers: Mapping[str, Any], files: Files
) -> dict[str, dict[str, Any]]:
    tables = {}
    for name, role in roles.items():
        keys = {
            key: _value(given, f"buffers.{name}.{key}", files)
            for key, given in (buffers.get(name) or {}).items()
        }
        own = _of_array(call, name, role, keys) if name in call.arrays else {}
        tables[name] = own | keys | {"role": role}
    return tables


def _of_array(call: Call, name: str, role: str, keys: Mapping[str, Any]) -> dict[str, Any]:
    array = call.arrays[name]
    shape: list[str | int] = [f"{name}_shape_{axis}" for axis in range(array.ndim)]
    dtype = "bfloat16" if name in call.bfloat16 else array.dtype.name.replace("bool", "uint8")
    table: dict[str, Any] = {"dtype": dtype}
    if is_vector_of_three(array):
        table["dtype"] = f"{C_TYPES[array.dtype[0].name]}3"
    elif member := member_type(array.dtype):
        table["dtype"], shape = member, [*shape, as_rows(array).shape[-1]]
    elif array.dtype.names and role == "input":
        del table["dtype"]  # The fill has it.
    elif array.dtype.names:
        raise StudyError(
            "structs with members of several types can be only an input; to compare them "
            "exactly, pass `array.view(np.uint8)`",
            f"args.{name}",
        )
    elif (width := _width(keys.get("dtype"))) > 1:
        shape = shape[:-1] if array.shape[1:][-1:] == (width,) else [f"{name}_size // {width}"]
    # A `shape` in `buffers` is the device's. The array still has that of the data.
    key = "logical_shape" if "shape" in keys and role != "scratch" else "shape"
    table[key] = f"{name}_size" if call.is_flat else shape
    if role in ("input", "inout"):
        table["fill"] = fill_of(name)
    return table


def _width(dtype: object) -> int:
    try:
        return element_type(str(dtype)).width
    except StudyError:  # A parameter chooses it, or the study's own check will refuse it.
        return 1


def _value(given: object, key: str, files: Files) -> object:
    if isinstance(given, type | np.dtype):
        return plain(given)
    if callable(given) or (isinstance(given, str) and function_name(given)):
        return files.function(given, key)
    if key.endswith(".fill") and isinstance(given, np.ndarray):
        raise StudyError("an array goes in `args`, under the buffer's name", key)
    if isinstance(given, str) and given.endswith((".npy", ".npz")):
        return str(Path(given).absolute())
    return plain(given)
