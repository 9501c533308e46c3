"""Says what is being launched, so that the next process skips a launch that ended this one.

A commit to the database would take longer than the launch. So this is a small file beside it,
which is removed once the result is stored.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from autotune.api.triton.outcome import Measured
from autotune.model import Config, Status

_ENDED = [Status.TIMEOUT, "the process ended during its launch, so it may hang or crash"]
"""The process may also have been killed for another reason, so this counts for one key only."""


class LaunchRecord:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        # Each write replaces the first line, and may leave the end of a longer one behind it.
        self._lost: dict[str, list[str]] = json.loads(file.readline() or "{}")

    @property
    def lost(self) -> dict[str, Measured]:
        """What has ended earlier processes, by each configuration's key."""
        return {key: Measured(Status(status), why) for key, (status, why) in self._lost.items()}

    @contextmanager
    def launching(self, config: Config) -> Iterator[None]:
        self._write({**self._lost, config.key: _ENDED})
        try:
            yield
        finally:
            self._write(self._lost)

    def crashed(self, config: Config, reason: str) -> None:
        self._lost[config.key] = [Status.CRASHED, reason]
        self._write(self._lost)

    def _write(self, entries: dict[str, list[str]]) -> None:
        self._file.seek(0)
        self._file.write(json.dumps(entries).encode() + b"\n")
