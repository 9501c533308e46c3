"""The files of the study that a call is written out as.

The same values give the same digests, which is what lets a later call resume.
"""

import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from autotune.api.kernel.arguments import INPUT, Call
from autotune.api.kernel.arrays import Array, as_rows, without_stray_bytes
from autotune.errors import StudyError, located
from autotune.study.tracked import PICKLED
from autotune.targets.functions import function_name
from autotune.targets.saving import save_whole

EXPECTED = f"expected.{{{INPUT}}}.npz"


def fill_of(name: str) -> str:
    return f"{name}.{{{INPUT}}}.npy"


class Files:
    """Holds the files back until the study is known to be valid, because names become paths."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}

    def function(self, given: object, key: str) -> str:
        """The name under which the study finds a function that workers call."""
        if isinstance(given, str) and function_name(given):
            return str(Path(given).absolute())
        if not callable(given):
            raise StudyError(f"give a function, not {given!r:.60}", key)
        from autotune.targets.pickled import pickled

        with located(key=key):
            self.contents[f"{key}{PICKLED}"] = pickled(given)
        return f"{key}{PICKLED}:function"

    def write(self, folder: Path) -> None:
        for name, content in self.contents.items():
            (folder / name).write_bytes(content)


def write_arrays(
    folder: Path, call: Call, filled: Collection[str], expected: Mapping[str, Array] | None
) -> None:
    scope = {INPUT: call.number}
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
