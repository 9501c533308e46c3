"""Spells and compares paths. They are strings, since a program waits while these functions run."""

# ruff: noqa: PTH114, PTH115, PTH118, PTH119, PTH120

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress

_BYTECODE = re.compile(r"(.+?)\.[a-z]+-?\d+[^/]*\.pyc")


def absolute(base: str, name: str) -> str:
    """Keeps symbolic links, and removes a `..` only where that leaves the meaning the same."""
    path = os.path.join(base, name)
    if sys.platform == "win32":
        return os.path.normpath(path)
    kept: list[str] = []
    for part in path.split("/"):
        if part == ".." and ".." not in kept[-1:] and not os.path.islink("/".join(["", *kept])):
            del kept[-1:]
        elif part not in ("", "."):
            kept.append(part)
    return "/" + "/".join(kept)


def resolved(path: str) -> str:
    """Follows every symbolic link, in a path that need not exist."""
    if sys.platform == "linux":
        # The kernel does in three calls what `realpath` does in one call for each component.
        with suppress(OSError):
            descriptor = os.open(path, os.O_PATH)
            try:
                if (target := os.readlink(f"/proc/self/fd/{descriptor}")).startswith("/"):
                    return target
            finally:
                os.close(descriptor)
    return os.path.realpath(path)


def directory_entry(path: str) -> str:
    """Follows every symbolic link but the last component, as `unlink` and `rename` do."""
    folder, name = os.path.split(path)
    return os.path.join(resolved(folder), name)


def prefixes(folders: Iterable[str | os.PathLike[str]]) -> tuple[str, ...]:
    """What a path inside one of the folders starts with, be it resolved or not."""
    spellings = (os.path.abspath, os.path.realpath)
    return tuple({os.path.join(spell(folder), "") for folder in folders for spell in spellings})


def source_of(path: str, pycache_prefixes: tuple[str, ...] = ()) -> str:
    """The source of cached bytecode, which Python only stats. Any other path stays as it is."""
    if not path.endswith(".pyc"):
        return path
    folder, name = os.path.split(path)
    if match := _BYTECODE.fullmatch(name):
        if os.path.basename(folder) == "__pycache__":
            return os.path.join(os.path.dirname(folder), f"{match[1]}.py")
        for prefix in pycache_prefixes:
            if path.startswith(prefix):
                return os.path.join(os.sep, folder[len(prefix) :], f"{match[1]}.py")
    return path
