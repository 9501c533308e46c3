"""Finds the shared libraries that this process has loaded. Only Linux tells."""

import os
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from .paths import resolved


def loaded_libraries() -> set[str]:
    try:
        lines = Path("/proc/self/maps").read_bytes().splitlines()
    except OSError:
        return set()
    mappings = (line.split(maxsplit=5) for line in lines if b" r-xp " in line)
    return {os.fsdecode(row[5]) for row in mappings if row[5:] and row[5].startswith(b"/")}


def found_by_name(names: Set[str], loaded: Set[str]) -> set[str]:
    """Where the loader found libraries that were named without a folder, often through a link."""
    if not names:
        return set()
    folders = {Path(library).parent for library in loaded}
    folders.update(map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))))
    found = set()
    for path in (folder / name for folder in folders for name in names):
        with suppress(OSError):
            if path.exists() and resolved(str(path)) in loaded:
                found.add(str(path.absolute()))
    return found
