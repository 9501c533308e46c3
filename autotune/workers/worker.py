"""The tuner's handle on one worker. It holds the deadlines, since a stuck worker cannot."""

import math
import pickle
import queue
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from autotune.errors import RunError
from autotune.model import Device, Status
from autotune.targets.cleanup import clean_up_after, is_pending
from autotune.targets.driver_caches import private_variables
from autotune.targets.processes import (
    OWNER_VARIABLE,
    SENT_FROM_OUTSIDE,
    describe_exit,
    kill_tree,
)
from autotune.workers.losses import WorkerLostError as WorkerLostError

START_TIMEOUT_S = 120.0
SLICE_S = 0.25
LOG_BYTES = 4000
_NEW_GROUP = 0
if sys.platform == "win32":  # It has no sessions, and a group keeps Ctrl-C from the programs too.
    _NEW_GROUP = subprocess.CREATE_NEW_PROCESS_GROUP


class Worker:
    """Started by exec, because a child that is forked after OpenCL was used hangs."""

    def __init__(self, work: Path, environment: Mapping[str, str], has_children: bool) -> None:
        self.name = uuid.uuid4().hex[:12]
        self.opened: Device | None = None
        self.is_prepared = False
        """Whether it holds the timed problem already, which is then known to be small."""
        self.is_loaded = False
        """Whether the answer to the call that loads the driver has been taken."""
        self.is_connected = False
        """Whether it has been asked to open the device, which a builder may not need."""
        self.used_merged_build = False
        """Whether the last call did."""
        self._has_children = has_children
        self._log = work / f"worker-{self.name}.log"
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._started: Future[subprocess.Popen[bytes]] = Future()
        self._caches = private_variables(work)
        environment = {**environment, **self._caches, OWNER_VARIABLE: self.name}
        threading.Thread(target=self._run, args=(work, environment), daemon=True).start()

    @property
    def is_outdated(self) -> bool:
        """Whether it still uses a driver's cache that the run has given up."""
        return self._caches != private_variables(self._log.parent)

    def _run(self, work: Path, environment: Mapping[str, str]) -> None:
        # Linux signals a worker when the thread that started it ends, so this thread starts it.
        try:
            with self._log.open("ab") as log:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "autotune.workers.child", str(work)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=environment,
                    start_new_session=True,
                    creationflags=_NEW_GROUP,
                )
        except OSError as error:
            self._started.set_exception(RunError(f"cannot start a worker: {error}"))
            return
        self._started.set_result(process)
        assert process.stdout
        with process.stdout, suppress(Exception):  # A dying worker may write any bytes.
            while True:
                self._replies.put(pickle.load(process.stdout))
        self._replies.put(("ended", None))
        process.wait()

    def send(self, method: str, *arguments: object) -> None:
        stdin = self._started.result().stdin
        assert stdin
        with suppress(OSError, ValueError):  # If it is dead, `receive` says how it died.
            stdin.write(pickle.dumps(pickle.dumps((method, arguments))))
            stdin.flush()

    def receive(self, left_s: float = math.inf) -> Any:
        """Raises what the call raised, or `WorkerLostError`. `left_s` bounds all its activities."""
        activity, seconds, deadline = "setup", START_TIMEOUT_S, time.monotonic() + left_s
        while True:
            reply = self._next_reply(min(seconds or math.inf, deadline - time.monotonic()))
            if reply is None:
                late = time.monotonic() >= deadline
                what = "met the deadline" if late else f"was stopped after {seconds:.3g} s"
                raise WorkerLostError(
                    "run" if late else activity, what, self._end(), Status.TIMEOUT
                )
            kind, content = reply
            if kind == "return":
                return content
            if kind == "raise":
                raise content
            if kind == "ended":
                raise self._death(activity)
            if kind == "merged":
                self.used_merged_build = True
            else:
                activity, seconds = content

    def _next_reply(self, seconds: float) -> tuple[str, Any] | None:
        """Waits in slices, so that time spent suspended by Ctrl-Z does not cause a timeout."""
        while True:
            with suppress(queue.Empty):
                return self._replies.get(timeout=max(0.0, min(seconds, SLICE_S)))
            if (seconds := seconds - SLICE_S) <= 0:
                return None

    def call(self, method: str, *arguments: object, left_s: float = math.inf) -> Any:
        with suppress(OSError):
            self._log.write_bytes(b"")
        self.used_merged_build = False
        self.send(method, *arguments)
        return self.receive(left_s)

    def kill(self) -> None:
        """Returns at once, so that many workers can die together."""
        if not self._started.exception() and (process := self._started.result()).poll() is None:
            # A service is left for `close`, which stops it in good order.
            if self._has_children and not is_pending(self._log.parent, self.name):
                kill_tree(process.pid)
            process.kill()

    def close(self) -> None:
        if self._started.exception():
            return
        process = self._started.result()
        self.kill()
        # A process inside a hung driver cannot die, and must not take the tuner with it.
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=30)
        if self._has_children:
            clean_up_after(self._log.parent, self.name, session=process.pid)
        with suppress(OSError):
            assert process.stdin
            process.stdin.close()

    def _death(self, activity: str) -> WorkerLostError:
        with suppress(subprocess.TimeoutExpired):
            self._started.result().wait(timeout=10)
        code = self._started.result().returncode or 0
        status = None if code in SENT_FROM_OUTSIDE else Status.CRASHED
        return WorkerLostError(activity, describe_exit(code), self._end(), status)

    def _end(self) -> str:
        self.close()
        with suppress(OSError), self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - LOG_BYTES))
            # On Windows a worker writes on at its old place after the log has been emptied.
            return log.read().decode(errors="replace").replace("\0", "").strip()
        return ""
