"""Says what is being launched, so that the next process skips a launch that ended this one.

A commit to the database would take longer than the launch. So this is a small file beside it,
which is removed once the result is stored.
"""

import io
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from autotune.api.triton.outcome import Measured
from autotune.api.triton.stored import Subject, digest
from autotune.model import Config, Status

PATIENCE_S = 600
"""After waiting this long for another process, one tunes by itself."""
_ENDED = [Status.TIMEOUT, "the process ended during its launch, so it may hang or crash"]
"""The process may also have been killed for another reason, so this counts for one key only."""


class LaunchRecord:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._lost: dict[str, list[str]] = {}
        # Each write replaces the first line, and may leave the end of a longer one behind it.
        # A line that is missing or damaged says nothing.
        with suppress(ValueError, TypeError, AttributeError):
            entries = json.loads(file.readline()).items()
            self._lost = {key: [Status(status), str(why)] for key, (status, why) in entries}

    @property
    def lost(self) -> dict[str, Measured]:
        """What has ended earlier processes, by each configuration's key."""
        return {key: Measured(Status(status), why) for key, (status, why) in self._lost.items()}

    @contextmanager
    def launching(self, config: Config) -> Iterator[None]:
        try:
            self._write({**self._lost, config.key: _ENDED})
            yield
        finally:
            self._write(self._lost)

    def crashed(self, config: Config, reason: str) -> None:
        self._lost[config.key] = [Status.CRASHED, reason]
        self._write(self._lost)

    def clear(self) -> None:
        """The database now holds what this said."""
        self._lost = {}

    def _write(self, entries: dict[str, list[str]]) -> None:
        with suppress(OSError):  # A full disk must not stop the tuning.
            self._file.seek(0)
            self._file.write(json.dumps(entries).encode() + b"\n")


@contextmanager
def turn(database: Path, subject: Subject) -> Iterator[LaunchRecord]:
    """One process at a time tunes a kernel, and the others then find its result.

    Without a folder to write in, this goes ahead without a lock or a lasting record.
    """
    folder = Path(f"{database}-tuning")
    path = folder / subject.fingerprint

    def remove_if_empty() -> None:
        with suppress(OSError):
            if not record.lost:
                path.unlink()

    with ExitStack() as stack:
        record = LaunchRecord(io.BytesIO())
        with suppress(OSError):  # A lock's timeout is one too.
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / f"{digest(subject.parts)}.lock", PATIENCE_S))
            path.touch()
            record = LaunchRecord(stack.enter_context(path.open("r+b", buffering=0)))
            stack.callback(remove_if_empty)
        yield record
