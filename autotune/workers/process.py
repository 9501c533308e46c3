"""The parent's handle on one worker. Deadlines live here: a stuck call cannot be cancelled."""

import pickle
import queue
import subprocess
import sys
import threading
import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from autotune.errors import DeviceError, RunError
from autotune.model import Device, Outcome, Status
from autotune.targets.processes import OWNER_VARIABLE, describe_exit, kill_owned_by

START_TIMEOUT_S = 120.0
LOG_BYTES = 4000
# SIGHUP, SIGINT, SIGKILL and SIGTERM: somebody sent these, where a fault raises others.
_SENT_FROM_OUTSIDE = (-1, -2, -9, -15)


class WorkerLostError(Exception):
    """The worker is dead: it crashed, was killed, or overran the deadline of its `activity`."""

    def __init__(self, activity: str, what: str, log: str, status: Status | None) -> None:
        """`status` is None if it was killed from outside."""
        super().__init__(what)
        self.activity = activity
        self.what = what
        self.log = log
        self.status = status

    def outcome(self) -> Outcome:
        """Blames the configuration, unless it was not even running."""
        if self.activity not in ("build", "run"):
            raise self.error()
        status = self.status or Status.CRASHED
        if self.activity == "build" and status is Status.CRASHED:
            status = Status.BUILD_FAILED
        return Outcome(status, reason=f"the {self.activity} {self.what}", log=self.log or None)

    def error(self) -> RunError:
        kind = RunError if self.activity == "reference" else DeviceError
        return kind(f"the {self.activity} {self.what}\n{self.log}".strip())


class Worker:
    """Started by exec, because a child that is forked after OpenCL was used hangs."""

    def __init__(self, work: Path, environment: Mapping[str, str], has_children: bool) -> None:
        self.name = uuid.uuid4().hex[:12]
        self.devices: list[Device] | None = None
        self.opened: Device | None = None
        self._has_children = has_children
        self._log = work / f"worker-{self.name}.log"
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._started: Future[subprocess.Popen[bytes]] = Future()
        environment = {**environment, OWNER_VARIABLE: self.name}
        threading.Thread(target=self._run, args=(work, environment), daemon=True).start()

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
                )
        except OSError as error:
            self._started.set_exception(RunError(f"cannot start a worker: {error}"))
            return
        self._started.set_result(process)
        assert process.stdout
        with process.stdout, suppress(Exception):  # a dying worker may leave any bytes
            while True:
                self._replies.put(pickle.load(process.stdout))
        self._replies.put(("ended", None))
        process.wait()

    def send(self, method: str, *arguments: object) -> None:
        stdin = self._started.result().stdin
        assert stdin
        with suppress(OSError, ValueError):  # if it is dead, `receive` says how it died
            stdin.write(pickle.dumps(pickle.dumps((method, arguments))))
            stdin.flush()

    def receive(self) -> Any:
        """Raises what the call raised, or `WorkerLostError`."""
        activity, seconds = "setup", START_TIMEOUT_S
        while True:
            try:
                kind, content = self._replies.get(timeout=seconds)
            except queue.Empty:
                what = f"was stopped after {seconds:.3g} s"
                raise WorkerLostError(activity, what, self._end(), Status.TIMEOUT) from None
            if kind == "return":
                return content
            if kind == "raise":
                raise content
            if kind == "ended":
                raise self._death(activity)
            activity, seconds = content

    def call(self, method: str, *arguments: object) -> Any:
        with suppress(OSError):
            self._log.write_bytes(b"")
        self.send(method, *arguments)
        return self.receive()

    def kill(self) -> None:
        """Returns at once, so that many workers can die together."""
        if not self._started.exception():
            self._started.result().kill()

    def close(self) -> None:
        if self._started.exception():
            return
        process = self._started.result()
        process.kill()
        # A process inside a hung driver cannot die, and must not take the tuner with it.
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=30)
        if self._has_children:
            kill_owned_by(self.name)
        with suppress(OSError):
            assert process.stdin
            process.stdin.close()

    def _death(self, activity: str) -> WorkerLostError:
        with suppress(subprocess.TimeoutExpired):
            self._started.result().wait(timeout=10)
        code = self._started.result().returncode or 0
        status = None if code in _SENT_FROM_OUTSIDE else Status.CRASHED
        return WorkerLostError(activity, describe_exit(code), self._end(), status)

    def _end(self) -> str:
        self.close()
        with suppress(OSError), self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - LOG_BYTES))
            return log.read().decode(errors="replace").strip()
        return ""
