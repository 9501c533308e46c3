"""Saves arrays in a work folder, where a full disk must stop the run and never cut a file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autotune.errors import RunError


def save_whole(path: Path, array: NDArray[Any]) -> None:
    """Raises `OSError` if the disk is full, which numpy can miss for the end of a file."""
    with path.open("wb") as file:
        np.lib.format.write_array(_Checked(file.write), array, allow_pickle=False)


@contextmanager
def saving_in(folder: Path) -> Iterator[None]:
    """Blames the machine for a file that cannot be written."""
    try:
        yield
    except OSError as error:
        raise RunError(
            f"cannot save the kernel's data in the work folder {folder}: "
            f"{error.strerror or error}. Make room there, or set TMPDIR to a folder with more, "
            "and run again"
        ) from None


class _Checked:
    """numpy writes to a real file through C's buffers, and to anything else through `write`."""

    def __init__(self, write: Callable[[bytes], int]) -> None:
        self.write = write
