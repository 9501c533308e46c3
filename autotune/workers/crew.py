"""Starts a run's workers, and makes sure that none of them, nor their folder, outlives it."""

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock

import autotune
from autotune.errors import RunError
from autotune.model import Device
from autotune.targets.base import Assignment
from autotune.targets.processes import kill_owned_by
from autotune.workers.process import Worker, WorkerLostError

T = TypeVar("T")

ATTEMPTS = 4
_FOLDER_PREFIX = "autotune-work-"
_IN_USE = "in-use.lock"


class Crew:
    def __init__(self, kind: str) -> None:
        """`kind` is the study's target."""
        _remove_abandoned_folders()
        self.work = Path(tempfile.mkdtemp(prefix=_FOLDER_PREFIX))
        self._in_use = FileLock(self.work / _IN_USE, thread_local=False)
        self._in_use.acquire()
        self._kind = kind
        self._lock = threading.Lock()
        self._opening = threading.Lock()
        self._alive: list[Worker] = []
        self._spare: list[Worker] = []
        self._closed = False
        self._environment = _environment(kind, self.work)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            workers = list(self._alive)
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.close()
        self._in_use.release()
        shutil.rmtree(self.work, ignore_errors=True)

    def warm(self, count: int) -> None:
        """Starts workers before they are needed: loading Python and the driver takes a second."""
        for _ in range(count):
            self.release(self._start())

    def devices(self) -> list[Device]:
        """Asks a worker, which keeps the OpenCL drivers out of this process."""

        def ask() -> list[Device]:
            worker = self._take(None)
            devices: list[Device] = self._devices_of(worker)
            with self._lock:
                self._spare.insert(0, worker)
            return devices

        try:
            return persist(ask)
        except WorkerLostError as loss:
            raise loss.error() from None

    def hire(self, assignment: Assignment) -> Worker:
        """A worker that is ready to build or measure. Raises `WorkerLostError`."""
        worker = self._take(assignment.device.index)
        try:
            if worker.opened is None:
                if self._kind == "opencl":
                    self._devices_of(worker)
                # The driver creates contexts one by one anyway, but when asked for many at once
                # it finishes them all last. In turn, the first workers can start building.
                with self._opening:
                    worker.call("open", assignment)
                worker.opened = assignment.device
        except BaseException:
            self.dismiss(worker)
            raise
        return worker

    def release(self, worker: Worker) -> None:
        with self._lock:
            self._spare.append(worker)

    def dismiss(self, worker: Worker) -> None:
        worker.close()
        with self._lock, suppress(ValueError):
            self._alive.remove(worker)

    def dismiss_spares(self, keep: int) -> None:
        with self._lock:
            self._spare.sort(key=lambda worker: worker.opened is None)
            self._spare, surplus = self._spare[:keep], self._spare[keep:]
        for worker in surplus:
            worker.kill()
        for worker in surplus:
            self.dismiss(worker)

    def _take(self, index: int | None) -> Worker:
        with self._lock:
            for worker in sorted(self._spare, key=lambda worker: worker.opened is None):
                if worker.opened is None or worker.opened.index == index:
                    self._spare.remove(worker)
                    return worker
        return self._start()

    def _start(self) -> Worker:
        with self._lock:
            if self._closed:
                raise RunError("the run has ended")
            worker = Worker(self.work, self._environment, has_children=self._kind == "command")
            self._alive.append(worker)
        if self._kind == "opencl":
            worker.send("devices")
        return worker

    def _devices_of(self, worker: Worker) -> list[Device]:
        if worker.devices is None:
            worker.devices = worker.receive() if self._kind == "opencl" else worker.call("devices")
        return worker.devices


def persist(action: Callable[[], T]) -> T:
    """Tries again when a worker is killed from outside, which is no configuration's fault.

    If that keeps happening it is the configuration after all, by way of the out-of-memory killer.
    """
    for _ in range(ATTEMPTS - 1):
        try:
            return action()
        except WorkerLostError as loss:
            if loss.status:
                raise
        time.sleep(0.05)  # if the tuner is being stopped too, let its own signal arrive
    return action()


def _remove_abandoned_folders() -> None:
    """When the tuner and its workers all die at once, nobody is left to clean up after them."""
    for lock in Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*/{_IN_USE}"):
        with suppress(OSError):  # it is in use, or another user's
            if time.time() - lock.stat().st_mtime > 1:  # it is locked a moment after it is made
                FileLock(lock, timeout=0).acquire().lock.release()
                for log in lock.parent.glob("worker-*.log"):
                    kill_owned_by(log.stem.removeprefix("worker-"))
                shutil.rmtree(lock.parent)


def _environment(kind: str, work: Path) -> dict[str, str]:
    environment = dict(os.environ)
    home = Path(autotune.__file__).parent.parent
    if home.name not in ("site-packages", "dist-packages"):
        paths = [str(home), os.environ.get("PYTHONPATH", "")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    if kind == "opencl":
        # pyopencl's own caches take locks that a killed worker would leave behind.
        environment["PYOPENCL_NO_CACHE"] = "1"
        # Or each worker starts with a spinning thread for every core, when numpy is imported.
        environment.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
        if environment.pop("CUDA_CACHE_DISABLE", "0") != "0":
            # NVIDIA's binaries are PTX: the machine code passes between workers in this cache.
            environment["CUDA_CACHE_PATH"] = str(work / "driver-cache")
    return environment
