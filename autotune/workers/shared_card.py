"""Has the tuners on one machine take turns on a card, whichever driver each of them uses."""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from autotune.errors import RunError
from autotune.model import Device, Outcome, Request
from autotune.study.fingerprint import digest
from autotune.workers.units import Unit

PATIENCE_S = 120.0
POLL_S = 0.002
SLICE_S = 0.25


def lock_path(device: Device) -> Path:
    """OpenCL and CUDA number a card differently, but give it the same PCI address."""
    owner = getattr(os, "getuid", int)()
    name = f"autotune-device-{digest([owner, device.pci_address or device.index])}.lock"
    return Path(tempfile.gettempdir()) / name


class SharedCard(Unit):
    def __init__(self, unit: Unit, device: Device, note: Callable[[str], None]) -> None:
        self._unit = unit
        self._note = note
        self._turn = FileLock(lock_path(device))
        self._next = FileLock(lock_path(device).with_suffix(".next"))
        """Whoever waits holds this, so that a busy tuner cannot take turn after turn."""
        self._waits = True
        self._is_closed = False
        self.name = unit.name

    def measure(self, request: Request) -> Outcome:
        asked_at = time.monotonic()
        with ExitStack() as held:
            if self._waits:
                self._take_turn(held, asked_at + min(PATIENCE_S, request.left_s))
            left_s = request.left_s - (time.monotonic() - asked_at)
            return self._unit.measure(replace(request, left_s=left_s))

    def prepare(self) -> None:
        self._unit.prepare()

    def rotate(self) -> None:
        self._unit.rotate()

    def retire(self) -> None:
        self._unit.retire()

    def close(self) -> None:
        """Ends another thread's wait for a turn, which would keep an interrupted tuner alive."""
        self._is_closed = True

    def _acquire(self, lock: FileLock, deadline: float) -> AbstractContextManager[object]:
        while not self._is_closed:
            try:
                return lock.acquire(max(0.0, min(SLICE_S, deadline - time.monotonic())), POLL_S)
            except Timeout:
                if time.monotonic() >= deadline:
                    raise
        raise RunError("the run has ended")

    def _take_turn(self, held: ExitStack, deadline: float) -> None:
        try:
            with self._acquire(self._next, deadline):
                held.enter_context(self._acquire(self._turn, deadline))
        except Timeout:  # The other one may be suspended, and must not cost this one its night.
            self._waits = False
            self._note(
                f"Another autotune keeps {self.name} to itself. This one goes on beside it, "
                "so their timings may disturb each other."
            )
