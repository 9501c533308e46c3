"""Turns file calls into `Accesses`.

Both watches see a call before it is made and never see its result. So where a call may fail or
change nothing, the file's state before the call is compared with its state at the end.
"""

# Paths stay strings, since `pathlib` is several times slower and this runs for every file.
# ruff: noqa: PTH112, PTH113, PTH116, PTH118

import errno
import os
import stat
from contextlib import suppress

from .accesses import Accesses
from .paths import absolute, directory_entry, resolved

_State = tuple[int, ...] | None


class Recorder:
    """Each method takes a name as the caller gave it, and the folder that it is relative to."""

    def __init__(self) -> None:
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._before: dict[str, _State] = {}
        self._folder_names: dict[str, str] = {}

    def open(self, base: str, name: str, flags: int) -> None:
        exclusive = flags & os.O_CREAT and flags & os.O_EXCL
        if exclusive:
            self.replace(base, name)
        elif flags & (os.O_WRONLY | os.O_APPEND | os.O_TRUNC):
            self.write(base, name)
        else:
            if flags & (os.O_RDWR | os.O_CREAT):
                path = resolved(os.path.join(base, name))
                if flags & os.O_CREAT or os.path.isfile(path):
                    self._may_change(path)
            self.read(base, name)

    def read(self, base: str, name: str) -> None:
        try:
            mode = os.stat(os.path.join(base, name)).st_mode
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG and base and max(map(len, name.split("/"))) < 256:
                raise  # the file may well exist, but its absolute path is too long to use
            return
        named = absolute(base, name)
        real = resolved(named)
        names = [named]
        if base in self._folder_names:
            names.append(absolute(self._folder_names[base], name))
        if stat.S_ISREG(mode):
            self._read.update(names, [real])
        elif stat.S_ISDIR(mode) and names[-1] != real:
            # The kernel gives a working directory resolved, which would hide a link that led there.
            self._folder_names[real] = names[-1]

    def write(self, base: str, name: str) -> None:
        path = resolved(os.path.join(base, name))
        if not os.path.isdir(path):  # O_TMPFILE names a folder
            self._written.add(path)

    def replace(self, base: str, name: str) -> None:
        """Notes a call that creates, renames or removes the name itself."""
        self._may_change(directory_entry(absolute(base, name)))

    def accesses(self) -> Accesses:
        # Copies are taken because a daemon, or another thread, may still be adding to these.
        changed = {path for path, state in self._before.copy().items() if _state(path) != state}
        return Accesses(frozenset(self._read), frozenset(self._written.copy() | changed))

    def _may_change(self, path: str) -> None:
        state = _state(path)
        if self._before.setdefault(path, state) != state:
            self._written.add(path)


def _state(path: str) -> _State:
    with suppress(OSError):
        found = os.lstat(path)
        if stat.S_ISDIR(found.st_mode):
            return (found.st_ino,)  # a new entry in a folder does not make it another folder
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None
