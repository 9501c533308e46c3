"""Writes a file so that it is whole or absent, and so that nothing a user had is lost."""

import os
import shutil
import sys
from itertools import count
from pathlib import Path

from autotune.errors import AutotuneError


def check_writable(path: Path) -> None:
    """So that a night's run does not end on a mistyped path."""
    # On Windows, not even the drive need exist.
    existing = next((folder for folder in path.absolute().parents if folder.exists()), path)
    if path.is_dir() or not existing.is_dir() or not os.access(existing, os.W_OK):
        raise AutotuneError(f"cannot write {path}; name a file in a folder that can be written")
    if path.suffix in (".sqlite", ".toml"):
        raise AutotuneError(f"{path} looks like a study's own file; choose another name")


def write_file(path: Path, text: str | bytes, *, backup: bool = True) -> Path | None:
    """Returns where a different file that stood there was copied to."""
    content, saved = text.encode() if isinstance(text, str) else text, None
    try:
        if path.exists() and not path.is_file():  # a pipe or a terminal
            path.write_bytes(content)
            return None
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        if backup and path.exists() and path.read_bytes() != content:
            names = (Path(f"{path}.bak{number or ''}") for number in count())
            saved = Path(shutil.copy2(path, next(name for name in names if not name.exists())))
        _replace(path, content)
    except OSError as error:
        may_be_open = sys.platform == "win32" and isinstance(error, PermissionError)
        hint = "; if another program has it open, close that and export again" * may_be_open
        raise AutotuneError(f"cannot write {path}: {error.strerror}{hint}") from None
    return saved


def _replace(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
