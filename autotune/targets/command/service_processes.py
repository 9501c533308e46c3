"""The processes of a running service, however they fork: their ends and what they use.

A daemon that leaves its parent is adopted by the worker. So the service is all that is below the
worker, apart from what was there before it started.
"""

import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

from autotune.targets.command.process import reap
from autotune.targets.command.spawning import Child
from autotune.targets.processes import descendants, is_alive, terminate_roots


class ServiceProcesses:
    def __init__(self, first: Child, others: Collection[psutil.Process]) -> None:
        self._first = first
        self._others = others
        self._known = {psutil.Process(first.pid)}
        self._peak_bytes = 0.0
        self.failure: int | None = None
        """The first exit status other than 0, of a process that had no parent in the service."""

    def find(self) -> list[psutil.Process]:
        """Those that are alive. No other command may be running, or it would count as one."""
        # A process may fork and end between the listing and the look at it.
        while found := descendants(self._others):
            self._known.update(found)
            self.reap()
            if living := self.known():
                return living
        self.reap()
        return []

    def known(self) -> list[psutil.Process]:
        return list(filter(is_alive, self._known))

    def reap(self) -> None:
        """A process that waits for a daemon to go sees it until it has been reaped."""
        popen = self._first.popen
        if sys.platform == "win32" and popen:
            self.failure = self.failure or popen.poll() or None
        for process in list(self._known):
            with suppress(ChildProcessError):  # Its parent is in the service, or it is long gone.
                if process.is_running() and (ended := reap(process.pid, block=False)):
                    code, usage = ended
                    self._known.remove(process)
                    self._peak_bytes = max(self._peak_bytes, usage["peak_memory_bytes"])
                    self.failure = self.failure or code or None
                    if popen and popen.pid == process.pid:
                        popen.returncode = code

    def cpu_s(self) -> float:
        """All that the living processes have used, with the children that they have reaped."""
        total = 0.0
        for process in self.known():
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        return total

    def note_memory(self) -> None:
        """Adds up what the processes hold now, and counts the pages that they share once."""
        total = 0
        for process in self.known():
            with suppress(psutil.Error):
                is_linux = sys.platform == "linux"  # Only Linux tells the share of each process.
                memory = process.memory_full_info() if is_linux else process.memory_info()
                total += getattr(memory, "pss", memory.rss)
        self._peak_bytes = max(self._peak_bytes, total)

    @property
    def peak_bytes(self) -> float:
        """This is complete once the service has ended, and each process has told its own peak."""
        return self._peak_bytes

    def wait(self, limit_s: float, *, terminate: bool) -> bool:
        """Says whether all have ended in time."""
        started = time.monotonic()
        signalled: set[psutil.Process] = set()
        while living := self.find():
            if (waited_s := time.monotonic() - started) > limit_s:
                return False
            if terminate:
                terminate_roots(living, signalled)
            pause(waited_s)
        return True

    def kill(self) -> None:
        killed = True
        while killed:
            killed = False
            for process in self.find():
                with suppress(psutil.Error):
                    process.kill()
                    killed = True


def pause(waited_s: float) -> None:
    """Polls often at first, and never adds more than a tenth to a wait."""
    time.sleep(min(max(waited_s / 10, 0.002), 0.2))
