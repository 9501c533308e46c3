"""Tracks an installed package by the file that names its version, and not by all its others."""

import os
import site
import sys
from collections.abc import Set
from functools import cache
from pathlib import Path

_FOLDERS = tuple(
    folder + os.sep
    for place in (*site.getsitepackages(), site.getusersitepackages())
    for folder in {place, os.path.realpath(place)}
)
_LOADED_BY_THE_TUNER = ("numpy", "scipy")


def by_version(read: Set[str]) -> frozenset[str]:
    """The files that were read, with each package's `METADATA` in place of its own."""
    files: set[str] = set()
    loaded = [
        str(sys.modules[name].__file__) for name in _LOADED_BY_THE_TUNER if name in sys.modules
    ]
    for path in (*read, *loaded):
        folder = next((folder for folder in _FOLDERS if path.startswith(folder)), None)
        if folder and (own := _metadata(folder, path[len(folder) :].split(os.sep)[0])):  # noqa: PTH206
            files |= own
        elif path in read:
            files.add(path)
    return frozenset(files)


@cache
def _metadata(folder: str, top: str) -> frozenset[str]:
    """Several packages may share a folder, as NVIDIA's do."""
    starts = f"\n{top}/".encode(), f"\n{top},".encode()
    owners = (path for path, listed in _records(folder).items() if any(s in listed for s in starts))
    return frozenset(str(path.with_name("METADATA")) for path in owners)


@cache
def _records(folder: str) -> dict[Path, bytes]:
    """`importlib.metadata` takes seconds to parse these where torch is installed."""
    return {path: b"\n" + path.read_bytes() for path in Path(folder).glob("*.dist-info/RECORD")}
