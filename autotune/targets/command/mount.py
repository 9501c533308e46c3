"""Explains a failure that comes from a temporary folder on which nothing may be executed.

A study whose programs lie elsewhere works there, so the mount alone is no reason to refuse it.
"""

import os
import re
import stat
from collections.abc import Callable
from pathlib import Path

from autotune.errors import RunError
from autotune.targets.host import forbids_execution

# The loader only warns if a library in LD_PRELOAD cannot be mapped, and the program runs without.
_LOADER = re.compile(r"failed to map segment|error loading shared library.*not permitted", re.I)
_DENIED = re.compile(r"permission denied|EACCES|cannot run \S+ compiled programs", re.I)


class Mount:
    """The mount that holds the work folder."""

    def __init__(self, work: Path, warn: Callable[[str], None]) -> None:
        self._work = work
        self._warn = warn
        self.is_noexec = forbids_execution(work)

    def check(self, folder: Path, output: str, *, has_failed: bool) -> None:
        """Raises `RunError` if this output of a program in `folder` shows the mount at fault."""
        if not self.is_noexec:
            return
        programs = [path.name for path in folder.rglob("*") if _is_code(path)] if has_failed else []
        named = [f"{self._work.parent}{os.sep}", "compiled programs", *programs]
        for line in output.splitlines():
            is_denied = has_failed and _DENIED.search(line) and any(n in line for n in named)
            if is_denied or _LOADER.search(line):
                raise RunError(
                    f"{self._cause} ({line.strip()[-200:]}). No configuration is blamed. {_ADVICE}"
                )
        if programs:
            self._warn(f"{self._cause}. That may be why a command has failed. {_ADVICE}")

    @property
    def _cause(self) -> str:
        return (
            f"The temporary folder {self._work.parent} is mounted noexec, so the programs and "
            "libraries that are built or copied there cannot run"
        )


_ADVICE = "Set TMPDIR to a folder that allows programs, such as one in your home, and run again."


def _is_code(path: Path) -> bool:
    mode = path.lstat().st_mode
    return stat.S_ISREG(mode) and (bool(mode & stat.S_IXUSR) or ".so" in path.suffixes)
