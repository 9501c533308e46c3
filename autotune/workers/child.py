"""A worker process: answers its parent's calls, one at a time, and dies with it."""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from autotune.errors import AutotuneError, RunError
from autotune.model import Config, Device, Outcome, Request
from autotune.workers.work_folder import remove_work_folder

if TYPE_CHECKING:
    from autotune.targets.backend import Assignment, Backend, WarmUpCost
    from autotune.targets.base import Driver

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


class Service:
    """The methods that the parent can call.

    Heavy imports are inside them, so that they start only once the parent's death would be noticed.
    """

    def __init__(self, replies: BinaryIO) -> None:
        self._replies = replies
        self._backend: Backend
        self._warms_up = False
        self._warm_up_cost: WarmUpCost | None = None

    def send(self, kind: str, content: object) -> None:
        self._replies.write(pickle.dumps((kind, content)))
        self._replies.flush()

    def expect(self, activity: str, seconds: float | None) -> None:
        self.send("expect", (activity, seconds))

    def uses_merged_build(self) -> None:
        self.send("merged", None)

    def load(self, driver: "Driver") -> None:
        driver.load()

    def devices(self, driver: "Driver") -> list[Device]:
        return driver.list_devices()

    def open(self, assignment: "Assignment") -> None:
        from autotune.targets.backend import WarmUpCost

        target = assignment.target
        if target.driver:
            # A driver call can keep the interpreter's lock for ever. The thread that listens for
            # the parent's death could then not run, so the kernel must end this process instead.
            _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        if target.starts_programs:
            # Whatever a program orphans becomes this process's child, and so can be found.
            _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        capabilities = target.capabilities(assignment.device)
        self._warms_up = capabilities.warms_up
        self._warm_up_cost = None if capabilities.noisy else WarmUpCost()
        self._backend = target.open(assignment, self)

    def program_files(self, assignment: "Assignment", config: Config) -> dict[str, bytes]:
        self.expect("build", assignment.build_timeout_s)
        return assignment.target.program_files(assignment, config)

    def build(
        self, configs: Sequence[Config], alone: bool, inputs: Sequence[int] = ()
    ) -> list[Outcome | None]:
        return self._backend.build(configs, alone, inputs)

    def connect(self) -> None:
        self._backend.connect()

    def prepare(self, request: Request) -> bool:
        return self._backend.prepare(request)

    def measure(self, request: Request) -> tuple[Outcome, bool]:
        """Returns the outcome, and whether this worker must be replaced."""
        from autotune.targets.backend import Rejection, repeat

        started, tainted = time.perf_counter(), False
        try:
            with self._backend.load(request) as run:
                started = time.perf_counter()
                outcome = repeat(request, run, self._warms_up, self._warm_up_cost)
        except Rejection as rejection:
            outcome, tainted = rejection.outcome, rejection.taints
        elapsed_s = time.perf_counter() - started
        return self._backend.annotate(replace(outcome, elapsed_s=elapsed_s)), tainted


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def _listen(calls: BinaryIO, inbox: "queue.SimpleQueue[bytes]", work: str) -> None:
    """Queues the parent's calls. The pipe ends only if the parent has died."""
    try:
        while True:
            inbox.put(pickle.load(calls))
    finally:
        try:
            from autotune.targets.cleanup import leave_to_guard
            from autotune.targets.processes import kill_descendants

            leave_to_guard(work)
            kill_descendants()
            remove_work_folder(Path(work))
        finally:
            os._exit(1)


def _set_up_for_windows() -> None:
    if sys.platform == "win32":
        import msvcrt

        from autotune.targets import windows_job

        windows_job.join()
        # A crash or a missing DLL would open a dialog, and wait all night for a click.
        msvcrt.SetErrorMode(msvcrt.SEM_FAILCRITICALERRORS | msvcrt.SEM_NOGPFAULTERRORBOX)


def main(work: str) -> None:
    # Drivers and kernels print, so the calls and replies get descriptors of their own.
    calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _set_up_for_windows()
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    listener = threading.Thread(target=_listen, args=(calls, inbox, work), daemon=True)
    listener.start()
    service = Service(replies)
    try:
        while True:
            service.send(*_answer(service, inbox.get()))
    except OSError:  # The pipe is broken, for which Windows may give another error than EPIPE.
        listener.join()


def _answer(service: Service, call: bytes) -> tuple[str, Any]:
    try:
        method, arguments = pickle.loads(call)
        return "return", getattr(service, method)(*arguments)
    except AutotuneError as error:
        return "raise", error
    except OSError as error:
        return "raise", RunError(f"{error}; nothing is lost, so mend that and run again")
    except Exception:
        return "raise", RunError(f"a worker failed unexpectedly:\n{traceback.format_exc()}")


if __name__ == "__main__":
    main(sys.argv[1])
