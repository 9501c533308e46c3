"""Finds and starts a program on Windows as its prompt would, which `Popen` alone does not do."""

import errno
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from autotune.formats.quoting import READERS, is_changed_by_cmd

_BATCH = (".bat", ".cmd")
_STARTABLE = (".com", ".exe", *_BATCH)


def spellings(program: str) -> list[str]:
    """The files that a program's name may stand for, in the order in which they are tried."""
    if sys.platform != "win32" or program.lower().endswith(_STARTABLE):
        return [program]
    listed = os.environ.get("PATHEXT", "").lower().split(";")
    suffixes = [suffix for suffix in listed if suffix in _STARTABLE] or _STARTABLE
    return [*(program + suffix for suffix in suffixes), program]


def locate(program: str, folder: Path) -> Path:
    """The program's file in a folder. If there is none, the path is the one that was written."""
    paths = [folder / name for name in spellings(program)]
    return next(filter(os.path.isfile, paths), paths[-1])


def command(
    argv: Sequence[str], folder: Path, environment: Mapping[str, str]
) -> tuple[Sequence[str], dict[str, str]]:
    """The arguments and the variables for `Popen`. Raises `OSError` if it could not start them.

    Windows would look for `./app` in the worker's folder, and not in the program's.
    """
    variables = {name.upper(): value for name, value in environment.items()}  # as in `os.environ`
    path = locate(argv[0], folder)
    if not path.is_file():
        path = Path(shutil.which(argv[0], path=variables.get("PATH")) or path).absolute()
    if path.suffix.lower() in _BATCH:
        return _batch_line([str(path), *argv[1:]]), variables
    if path.suffix.lower() not in _STARTABLE and not _is_executable(path):
        reason = "it is not a Windows program; if it is a script, name its interpreter first"
        raise PermissionError(errno.EACCES, reason)
    return [str(path), *argv[1:]], variables


def _batch_line(words: Sequence[str]) -> str:
    """cmd.exe reads this line, and would take a bare `a&b` for two commands."""
    line = " ".join(map(READERS["windows"].quote, words))
    if is_changed_by_cmd(line) or "\n" in line:
        reason = "cmd.exe would change a %, a quote or a line break in this batch file's arguments"
        raise PermissionError(errno.EACCES, f"{reason}; start the program without the batch file")
    return line


def _is_executable(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"MZ"
