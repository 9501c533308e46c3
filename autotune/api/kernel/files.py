"""The files that hold a call's arrays and its expected results."""

import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from autotune.api.kernel.arguments import Call
from autotune.api.kernel.arrays import Array, as_rows, without_stray_bytes
from autotune.store.faults import CALL_INPUT
from autotune.targets.saving import save_whole

EXPECTED = f"expected.{{{CALL_INPUT}}}.npz"


def fill_of(name: str) -> str:
    return f"{name}.{{{CALL_INPUT}}}.npy"


def write_arrays(
    folder: Path, call: Call, filled: Collection[str], expected: Mapping[str, Array] | None
) -> None:
    scope = {CALL_INPUT: call.number}
    for name in filled:
        array = call.arrays[name]
        array = array.ravel() if call.is_flat else np.ascontiguousarray(as_rows(array))
        save_whole(folder / fill_of(name).format_map(scope), without_stray_bytes(array))
    if expected is not None:
        with zipfile.ZipFile(folder / EXPECTED.format_map(scope), "w") as archive:
            for name, values in expected.items():
                # A bare ZipInfo carries a fixed date instead of today's.
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as to:
                    np.save(to, without_stray_bytes(values))
