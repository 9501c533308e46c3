"""Keeps arrays in the work folder, so that every worker of a run sees the same ones."""

import os
import pickle
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from autotune.errors import RunError
from autotune.targets.device.tolerance import Array
from autotune.targets.functions import ACCESSES

Arrays = Mapping[str, Array]
_ACCESSES = "accesses.pickle"


def kept(folder: Path, make: Callable[[], Arrays]) -> Arrays:
    """The first worker to ask makes the arrays. The folder appears only once all are whole."""
    if not folder.exists():
        _store(folder, make())
    # The worker that made them may have crashed before it could report the files that this took.
    ACCESSES.add(pickle.loads((folder / _ACCESSES).read_bytes()))
    files = {path.stem.partition("-")[2]: path for path in folder.glob("*.npy")}
    return {name: _map(path) for name, path in files.items()}


def save_whole(path: Path, array: Array) -> None:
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


def _store(folder: Path, arrays: Arrays) -> None:
    partial = folder.with_suffix(f".{os.getpid()}")
    try:
        with saving_in(folder.parent):
            partial.mkdir(parents=True, exist_ok=True)
            for number, (name, array) in enumerate(arrays.items()):
                save_whole(partial / f"{number}-{name}.npy", array)
            (partial / _ACCESSES).write_bytes(pickle.dumps(ACCESSES.seen))
            try:
                partial.rename(folder)
            except OSError:
                if not folder.exists():  # Otherwise another device's worker stored them first.
                    raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _map(path: Path) -> Array:
    try:
        return np.asarray(np.load(path, mmap_mode="c"))
    except (ValueError, EOFError):
        raise RunError(
            f"{path} has been cut short since it was saved. If other programs clean that folder, "
            "set TMPDIR to another, and run again"
        ) from None
