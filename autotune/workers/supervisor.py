"""Starts a run's workers, and makes sure that none of them, nor their folder, outlives it."""

import os
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock

import autotune
from autotune.errors import AutotuneError, RunError
from autotune.model import Config, Device, Request
from autotune.targets.backend import Assignment
from autotune.targets.base import Driver
from autotune.targets.cleanup import clean_up_after
from autotune.workers.work_folder import IN_USE, remove_work_folder
from autotune.workers.worker import Worker, WorkerLostError

T = TypeVar("T")

ATTEMPTS = 4
OPENING_AT_ONCE = 3
_FOLDER_PREFIX = "autotune-work-"


class Supervisor:
    def __init__(self, driver: Driver | None = None, starts_programs: bool = False) -> None:
        """The arguments are those that the study's target declares."""
        _remove_abandoned_folders()
        self.work = Path(tempfile.mkdtemp(prefix=_FOLDER_PREFIX))
        self._in_use = FileLock(self.work / IN_USE, thread_local=False)
        self._in_use.acquire()
        self._driver = driver
        self._starts_programs = starts_programs
        self._lock = threading.Lock()
        self._opening = threading.Semaphore(OPENING_AT_ONCE)
        self._alive: list[Worker] = []
        self._spare: list[Worker] = []
        self._closed = False
        self._environment = _environment(driver, self.work)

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
        remove_work_folder(self.work)

    def warm(self, count: int) -> None:
        """Starts workers before they are needed: loading Python and the driver takes a second."""
        for _ in range(count):
            self.release(self._start())

    def devices(self, driver: Driver) -> list[Device]:
        """Asks a worker, which keeps the driver out of this process."""

        def ask() -> list[Device]:
            worker = self._take(None)
            self._await_driver(worker)
            devices: list[Device] = worker.call("devices", driver)
            with self._lock:
                self._spare.insert(0, worker)
            return devices

        try:
            return retry_if_killed(ask)
        except WorkerLostError as loss:
            raise loss.error() from None

    def program_files(self, assignment: Assignment, config: Config) -> dict[str, bytes]:
        """Asks a worker, which keeps a study's functions out of this process."""
        try:
            files: dict[str, bytes] = self._start().call("program_files", assignment, config)
        except WorkerLostError as loss:
            raise loss.error() from None
        return files

    def acquire(self, assignment: Assignment) -> Worker:
        """A worker that is ready to build or measure. Raises `WorkerLostError`."""
        worker = self._take(assignment.device.index)
        try:
            if worker.opened is None:
                self._await_driver(worker)
                # A driver that is asked for many contexts at once finishes them all at the end.
                # If only a few ask at a time, the first ones can start building sooner.
                with self._opening:
                    worker.call("open", assignment)
                worker.opened = assignment.device
        except BaseException:
            self.stop(worker)
            raise
        return worker

    def connect(self, worker: Worker) -> None:
        """Has a builder open the device too, so that it can measure later without delay."""
        worker.call("connect")
        worker.is_connected = True

    def prepare_spares(self, request: Request) -> None:
        """Has the idle workers set up side by side, which makes a race's new processes cheap."""
        with self._lock:
            idle = [worker for worker in self._spare if worker.opened and not worker.is_prepared]
            self._spare = [worker for worker in self._spare if worker not in idle]
        for worker in idle:
            worker.send("prepare", request)
        for worker in idle:
            try:
                worker.is_prepared = worker.receive(request.left_s)
            except (AutotuneError, WorkerLostError):  # A worker that measures will report it.
                self.stop(worker)
            else:
                self.release(worker)

    def has_prepared_spare(self, index: int | None) -> bool:
        with self._lock:
            return any(w.is_prepared and w.opened and w.opened.index == index for w in self._spare)

    def keep_warm(self, count: int) -> None:
        self.warm(count - len(self._spare))

    def release(self, worker: Worker) -> None:
        with self._lock:
            self._spare.append(worker)

    def stop(self, worker: Worker) -> None:
        worker.close()
        with self._lock, suppress(ValueError):
            self._alive.remove(worker)

    def stop_spares(self, keep: int) -> None:
        with self._lock:
            self._spare.sort(key=lambda worker: (not worker.is_connected, worker.opened is None))
            self._spare, surplus = self._spare[:keep], self._spare[keep:]
        for worker in surplus:
            worker.kill()
        for worker in surplus:
            self.stop(worker)

    def _take(self, index: int | None) -> Worker:
        with self._lock:
            for worker in sorted(self._spare, key=lambda w: (not w.is_prepared, not w.opened)):
                if worker.opened is None or worker.opened.index == index:
                    self._spare.remove(worker)
                    return worker
        return self._start()

    def _start(self) -> Worker:
        with self._lock:
            if self._closed:
                raise RunError("the run has ended")
            worker = Worker(self.work, self._environment, self._starts_programs)
            self._alive.append(worker)
        if self._driver:  # The worker loads its driver while the tuner does other things.
            worker.send("load", self._driver)
        return worker

    def _await_driver(self, worker: Worker) -> None:
        if self._driver and not worker.is_loaded:
            worker.receive()
            worker.is_loaded = True


def retry_if_killed(action: Callable[[], T]) -> T:
    """Tries again when a worker is killed from outside, which is no configuration's fault.

    If that keeps happening, the configuration is blamed: it has probably run out of memory.
    """
    for _ in range(ATTEMPTS - 1):
        try:
            return action()
        except WorkerLostError as loss:
            if loss.status:
                raise
        time.sleep(0.05)  # If the tuner is being stopped too, its own signal arrives meanwhile.
    return action()


def _remove_abandoned_folders() -> None:
    """When the tuner and its workers all die at once, nobody is left to clean up after them."""
    for lock in Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*/{IN_USE}"):
        with suppress(OSError):  # The folder is in use, or is another user's.
            if time.time() - lock.stat().st_mtime > 1:  # A new folder is not yet locked.
                FileLock(lock, timeout=0).acquire().lock.release()
                for log in lock.parent.glob("worker-*.log"):
                    clean_up_after(lock.parent, log.stem.removeprefix("worker-"))
                remove_work_folder(lock.parent)


def _environment(driver: Driver | None, work: Path) -> dict[str, str]:
    environment = dict(os.environ)
    home = Path(autotune.__file__).parent.parent
    if home.name not in ("site-packages", "dist-packages"):
        paths = [str(home), os.environ.get("PYTHONPATH", "")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    if driver:
        driver.adapt_environment(environment, work)
    return environment
