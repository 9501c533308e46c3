"""Knows the system calls that name a file, and reads their arguments from the waiting caller."""

# Paths stay strings, since `pathlib` is several times slower and this runs for every file.
# ruff: noqa: PTH115, PTH118, PTH119

import errno
import os
import re
import sys
from typing import Literal, NamedTuple

from .interpreters import interpreter_of
from .recorder import Recorder
from .seccomp import Notification

_PATH_MAX = 4096
_AT_FDCWD = -100
_O_PATH = 0o10000000
_MAX_INTERPRETERS = 5
_OWN_PROCESS = re.compile(r"/proc/(?:thread-)?self(?=/)|/dev(?=/fd/)")
_STREAMS = {"/dev/stdin": "/dev/fd/0", "/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}


class Operand(NamedTuple):
    """One path of a call: what is done to it, and which arguments hold it."""

    action: Literal["open", "open_how", "execute", "read", "write", "replace", "stat"]
    folder: int | None
    name: int


# Each row has the number on x86_64, the number on aarch64, and the operands.
_Calls = dict[str, tuple[int, int | None, list[Operand]]]
_CALLS: _Calls = {
    "open": (2, None, [Operand("open", None, 0)]),
    "openat": (257, 56, [Operand("open", 0, 1)]),
    "openat2": (437, 437, [Operand("open_how", 0, 1)]),
    "creat": (85, None, [Operand("write", None, 0)]),
    "truncate": (76, 45, [Operand("write", None, 0)]),
    "execve": (59, 221, [Operand("execute", None, 0)]),
    "execveat": (322, 281, [Operand("execute", 0, 1)]),
    "chdir": (80, 49, [Operand("read", None, 0)]),
    "rename": (82, None, [Operand("replace", None, 0), Operand("replace", None, 1)]),
    "renameat": (264, 38, [Operand("replace", 0, 1), Operand("replace", 2, 3)]),
    "renameat2": (316, 276, [Operand("replace", 0, 1), Operand("replace", 2, 3)]),
    "link": (86, None, [Operand("read", None, 0), Operand("replace", None, 1)]),
    "linkat": (265, 37, [Operand("read", 0, 1), Operand("replace", 2, 3)]),
    "symlink": (88, None, [Operand("replace", None, 1)]),
    "symlinkat": (266, 36, [Operand("replace", 1, 2)]),
    "unlink": (87, None, [Operand("replace", None, 0)]),
    "unlinkat": (263, 35, [Operand("replace", 0, 1)]),
}
_STATS: _Calls = {
    "stat": (4, None, [Operand("stat", None, 0)]),
    "lstat": (6, None, [Operand("stat", None, 0)]),
    "newfstatat": (262, 79, [Operand("stat", 0, 1)]),
    "statx": (332, 291, [Operand("stat", 0, 1)]),
}
_CLOSES: _Calls = {"close": (3, 57, []), "ftruncate": (77, 46, []), "exit_group": (231, 94, [])}
_BUILD_TOOLS = frozenset({"make", "gmake", "bmake", "ninja", "samu", "ccache", "sccache", "cargo"})


def is_build_tool(path: str) -> bool:
    """Whether the program judges its inputs by their timestamps, and so may never open them."""
    return os.path.basename(path) in _BUILD_TOOLS


def file_calls(machine: str, stats: bool, closes: bool) -> dict[int, list[Operand]]:
    calls = _CALLS | (_STATS if stats else {}) | (_CLOSES if closes else {})
    return {
        number: operands
        for x86_64, aarch64, operands in calls.values()
        if (number := x86_64 if machine == "x86_64" else aarch64) is not None
    }


def record(call: Notification, operands: list[Operand], recorder: Recorder) -> None:
    """Raises `OSError` if the call may concern a file that cannot be identified."""
    for operand in operands:
        if operand.action == "stat" and not is_build_tool(os.readlink(f"/proc/{call.thread}/exe")):
            continue
        if (place := _place(call, operand)) is None:
            continue
        match operand.action:
            case "open" | "open_how":
                flags = call.arguments[operand.name + 1]
                if operand.action == "open_how":
                    flags = int.from_bytes(_memory(call.thread, flags, 8), sys.byteorder)
                if not flags & _O_PATH:
                    recorder.open(*place, flags)
            case "execute":
                _execute(call.thread, *place, recorder)
            case "read" | "stat":
                recorder.read(*place)
            case "write":
                recorder.write(*place)
            case "replace":
                recorder.replace(*place)


def _execute(thread: int, base: str, name: str, recorder: Recorder) -> None:
    for _ in range(_MAX_INTERPRETERS):
        recorder.read(base, name)
        if not (interpreter := interpreter_of(os.path.join(base, name))):
            return
        name = interpreter
        base = "" if name.startswith("/") else os.readlink(f"/proc/{thread}/cwd")


def _place(call: Notification, operand: Operand) -> tuple[str, str] | None:
    """Gives the base folder and the name, or `None` where the kernel will refuse the call too."""
    text, end, _ = _memory(call.thread, call.arguments[operand.name], _PATH_MAX).partition(b"\0")
    if not end or (operand.action == "stat" and not text):
        return None
    name = os.fsdecode(text)
    if name.startswith("/"):
        name = _STREAMS.get(name, name)
        if own := _OWN_PROCESS.match(name):  # here it would mean the watching process
            name = f"/proc/{call.thread}{name[own.end() :]}"
        return "", name
    folder = _AT_FDCWD if operand.folder is None else _signed(call.arguments[operand.folder])
    link = "cwd" if folder == _AT_FDCWD else f"fd/{folder}"
    try:
        base = os.readlink(f"/proc/{call.thread}/{link}")
    except FileNotFoundError:
        return None
    if not base.startswith("/"):
        return None
    # An empty name stands for the descriptor's own file, as in `fexecve`.
    return (base, name) if name else ("", base)


def _memory(thread: int, address: int, size: int) -> bytes:
    # Older container profiles forbid `process_vm_readv`, but none forbids this file.
    descriptor = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
    try:
        # On aarch64 the top byte of a pointer may hold a tag.
        return os.pread(descriptor, size, address & ((1 << 56) - 1))
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        return b""
    finally:
        os.close(descriptor)


def _signed(argument: int) -> int:
    return (argument + (1 << 31)) % (1 << 32) - (1 << 31)
