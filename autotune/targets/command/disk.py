"""Notices a full disk, which is the machine's fault and never a configuration's.

Many programs ignore a failed write, and some free the space again before they end. So the disk is
looked at during a run as well as after it.
"""

import errno
import os
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autotune.errors import RunError

MARGIN_BYTES = 2**20
"""A file system may refuse a large write while this much is still free."""
TIGHT_BYTES = 256 * 2**20
"""A program can fill this much, and free it again, between two looks at the disk."""
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_COMPLAINTS = ("no space left on device", "disk quota exceeded", "not enough space on the disk")


class Disk:
    """The disk that holds the work folder."""

    def __init__(self, work: Path) -> None:
        self._work = work
        self._probe = work / f"probe-{os.getpid()}"
        self._margin = min(MARGIN_BYTES, shutil.disk_usage(work).total // 16)
        self._was_full = False
        self._was_nearly_full = False
        self._free = 0

    @property
    def is_tight(self) -> bool:
        usage = shutil.disk_usage(self._work)
        return usage.total > 0 and usage.free < TIGHT_BYTES

    def begin(self) -> None:
        """Call this before each program."""
        self._was_full = self._was_nearly_full = False
        self._free = shutil.disk_usage(self._work).free

    def look(self) -> None:
        """Call this as often as is cheap while the program runs. Any thread may."""
        free = shutil.disk_usage(self._work).free
        # A program that goes on writing at this rate fills the disk before the next look.
        self._was_nearly_full |= free < self._free - free
        self._free = free
        if free < self._margin and not self._was_full:
            self._was_full = not self._takes(self._margin)

    def check(self, stderr: str, code: int) -> None:
        """Raises `RunError` if the program that has just ended may have lost some of its output."""
        self.look()
        # Only a write shows a quota, or that there is no room for another file.
        if self._was_full or not self._takes(1):
            raise self._error("is full, or its quota is used up")
        if sys.platform != "win32" and code in (-signal.SIGXFSZ, 128 + signal.SIGXFSZ):
            self._check_size_limit(None)
        self._check_complaints(stderr)

    def check_failure(self, output: str) -> None:
        """Less evidence is enough if the program has failed, or its result is wrong."""
        self._check_complaints(output)
        if self._was_nearly_full:
            raise self._error("was about to fill up when a program failed")

    def check_size(self, path: Path) -> None:
        """Raises `RunError` if this output ends where `ulimit -f` cuts every file off."""
        self._check_size_limit(path.stat().st_size)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Explains a failure of this process's own writing, such as the copying of an input."""
        try:
            yield
        except OSError as error:
            # `copytree` keeps only the text of the errors that it meets.
            if error.errno in _FULL or _complaint(str(error)):
                raise self._error("has no room for the study's files") from None
            raise

    def _check_complaints(self, stderr: str) -> None:
        if line := _complaint(stderr):
            raise self._error(f"or another that the program writes to is full ({line})")

    def _check_size_limit(self, size: int | None) -> None:
        if sys.platform == "win32":
            return
        import resource

        limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
        if limit != resource.RLIM_INFINITY and size in (None, limit):
            raise RunError(
                f"a program's output was cut off at {limit:,} bytes, the limit on a file's size. "
                "No configuration is blamed. Raise the limit with `ulimit -f`, and run again."
            )

    def _takes(self, size: int) -> bool:
        try:
            self._probe.write_bytes(os.urandom(size))  # Some file systems would compress zeros.
        except OSError as error:
            return error.errno not in _FULL
        finally:
            self._probe.unlink(missing_ok=True)
        return True

    def _error(self, state: str) -> RunError:
        return RunError(
            f"the disk that holds {self._work.parent} {state}, so output may have been cut short. "
            "No configuration is blamed. Free some space, or set TMPDIR to a folder with more "
            "room, and run again. If a configuration prints without end, lower "
            "command.max_output_mb."
        )


def _complaint(text: str) -> str | None:
    lines = (line for line in text.splitlines() if any(c in line.lower() for c in _COMPLAINTS))
    # Linux uses the same words when it has run out of watches for folders.
    return next((line.strip()[-200:] for line in lines if "inotify" not in line.lower()), None)
