"""Watches the files that Python code in this process uses, through its audit events."""

# Paths stay strings, since `pathlib` is several times slower and this runs for every file.
# ruff: noqa: PTH109, PTH115, PTH117, PTH118, PTH120

import os
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from .accesses import Accesses
from .installation import is_installation
from .libraries import found_by_name, loaded_libraries
from .paths import prefixes, source_of
from .recorder import Recorder

_O_PATH = getattr(os, "O_PATH", 0)
_active: list["FunctionWatch"] = []


class FunctionWatch:
    """Watches every thread while the block runs. Blocks may nest.

    A module is read only by its first import, so merge the accesses of all of a process's blocks.
    """

    def __init__(self) -> None:
        self.accesses = Accesses()
        """Set after the block, also when it raised. Entering again adds to it."""

    def __enter__(self) -> Self:
        _install_hook()
        self._recorder = Recorder()
        self._libraries_before: set[str] | None = None
        self._library_names: set[str] = set()
        _active.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _active.remove(self)
        if self._libraries_before is not None:
            loaded = loaded_libraries()
            named = found_by_name(self._library_names, loaded)
            for path in (loaded - self._libraries_before) | named:
                self._recorder.read("", path)
        seen = self._recorder.accesses()
        if seen.read or seen.written:
            moved = prefixes([sys.pycache_prefix] if sys.pycache_prefix else [])
            sources = (source_of(path, moved) for path in seen.read)
            self.accesses |= Accesses(_users_files(sources), _users_files(seen.written))

    def _open(self, path: Any, _mode: str | None, flags: int) -> None:
        # The recorder itself resolves paths with O_PATH, which reads nothing.
        if not isinstance(path, int) and not flags & _O_PATH:
            self._recorder.open(*_place(path), flags)

    def _import(self, _module: str, file: str | None, *_: object) -> None:
        if file and not is_installation(file):  # only an extension module comes with its file
            self._load(file)

    def _load(self, library: Any) -> None:
        if not library or is_installation(name := os.fsdecode(library)):
            return
        # The loader opens a library's dependencies without an event, so they are found afterwards.
        if self._libraries_before is None:
            self._libraries_before = loaded_libraries()
        if os.path.dirname(name):
            self._recorder.read(*_place(name))
        else:
            self._library_names.add(name)

    def _connect(self, database: Any) -> None:
        name = os.fsdecode(database)
        if name.startswith("file:"):
            name = unquote(urlsplit(name).path)
        if name not in ("", ":memory:"):
            self._recorder.open(*_place(name), os.O_RDWR | os.O_CREAT)
            self._recorder.replace(*_place(f"{name}-wal"))

    def _start(self, program: Any, _arguments: object, folder: Any, *_: object) -> None:
        name = os.fsdecode(program)
        if os.path.dirname(name):
            self._recorder.read(*_place(os.path.join(os.fsdecode(folder or ""), name)))
        elif found := shutil.which(name):
            self._recorder.read(*_place(found))

    def _enter_folder(self, path: Any) -> None:
        self._recorder.read(*_place(path))

    def _truncate(self, path: Any, _length: int) -> None:
        self._recorder.write(*_place(path))

    def _remove(self, path: Any, folder: int) -> None:
        self._recorder.replace(*_place(path, folder))

    def _rename(self, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
        self._recorder.replace(*_place(source, source_folder))
        self._recorder.replace(*_place(target, target_folder))

    def _link(self, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
        self._recorder.read(*_place(source, source_folder))
        self._recorder.replace(*_place(target, target_folder))

    def _symlink(self, _source: object, target: Any, folder: int) -> None:
        self._recorder.replace(*_place(target, folder))


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": FunctionWatch._open,
    "import": FunctionWatch._import,
    "ctypes.dlopen": FunctionWatch._load,
    "sqlite3.connect": FunctionWatch._connect,
    "subprocess.Popen": FunctionWatch._start,
    "os.chdir": FunctionWatch._enter_folder,
    "os.truncate": FunctionWatch._truncate,
    "os.remove": FunctionWatch._remove,
    "os.rename": FunctionWatch._rename,
    "os.link": FunctionWatch._link,
    "os.symlink": FunctionWatch._symlink,
}


@cache
def _install_hook() -> None:
    """A hook cannot be removed, so one serves all watches."""
    is_installation("")  # its first call may import modules, which must not happen in the hook
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if _active and (handler := _HANDLERS.get(event)):
        for watch in _active.copy():
            # An exception here would replace the result of the call that the user's code made.
            with suppress(OSError, TypeError, ValueError):
                handler(watch, *arguments)


def _users_files(paths: Iterable[str]) -> frozenset[str]:
    # The watches themselves read /proc, and so do the tuner's other threads.
    return frozenset(
        path for path in paths if not path.startswith("/proc/") and not is_installation(path)
    )


def _place(path: Any, folder: int = -1) -> tuple[str, str]:
    name = os.fsdecode(path)
    if os.path.isabs(name):
        return "", name
    return (os.getcwd() if folder < 0 else os.readlink(f"/proc/self/fd/{folder}")), name
