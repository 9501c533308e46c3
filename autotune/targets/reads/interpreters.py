"""Finds the file that the kernel itself opens to run an executable, which no call names."""

import errno
import os
import re
import struct
from pathlib import Path
from typing import BinaryIO

_SHEBANG = re.compile(rb"#![ \t]*([^ \t\n\0]+)")
_HEAD_BYTES = 256
_ELF_HEADER = struct.Struct("<32xQ14xHH")
_SEGMENT = struct.Struct("<I4xQ16xQ")
_PT_INTERP = 3


def interpreter_of(path: str) -> str | None:
    """A script's `#!` program, or a binary's dynamic loader.

    Raises `OSError` for a 32-bit binary, whose calls have other numbers and pass the filter unseen.
    """
    try:
        if not Path(path).is_file():  # opening a named pipe would block
            return None
        with Path(path).open("rb") as file:
            head = file.read(_HEAD_BYTES)
            if head.startswith(b"\x7fELF\x02"):
                return _loader(file, head)
    except (OSError, ValueError, struct.error):
        return None
    if head.startswith(b"\x7fELF\x01"):
        raise OSError(errno.ENOEXEC, "it is a 32-bit program", path)
    match = _SHEBANG.match(head)
    return os.fsdecode(match[1]) if match else None


def _loader(file: BinaryIO, head: bytes) -> str | None:
    table, entry_size, count = _ELF_HEADER.unpack_from(head)
    for index in range(count):
        file.seek(table + index * entry_size)
        kind, offset, size = _SEGMENT.unpack(file.read(_SEGMENT.size))
        if kind == _PT_INTERP:
            file.seek(offset)
            return os.fsdecode(file.read(min(size, 4096)).partition(b"\0")[0])
    return None
