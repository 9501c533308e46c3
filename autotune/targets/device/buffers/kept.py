"""Keeps arrays in the work folder, so that every worker of a run sees the same ones."""

import os
import pickle
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from autotune.errors import RunError
from autotune.targets.device.checking.tolerance import Array
from autotune.targets.functions import ACCESSES
from autotune.targets.saving import save_whole, saving_in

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
