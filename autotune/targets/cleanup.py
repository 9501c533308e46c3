"""Stops a run's service and runs its teardown when the worker has died before it could.

The worker keeps what is still to be done in a file. The tuner, a guard process that outlives
both, and the next run each do it if they find that file, under a lock, so it is done once.
"""

import os
import pickle
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from filelock import FileLock

from autotune.targets.processes import (
    OWNER_VARIABLE,
    adopt_orphans,
    is_alive,
    kill_descendants,
    kill_owned_by,
    terminate_roots,
    with_descendants,
)

TEARDOWN_TIMEOUT_S = 60.0
"""Somebody is waiting for the tuner to end."""
_SUFFIX = ".cleanup"
# The guard is a shell, which costs nothing while it waits for the worker's end of a pipe to close.
_GUARD = 'exec 3<&0; { read -r _ <&3; [ -e "$RECORD" ] && eval "exec $FINISH"; } &'

Identities = frozenset[tuple[int, float]]
"""Each process's id with the time of its start, since ids are used again."""


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    folder: str
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Cleanup:
    teardown: Command | None = None
    helpers: Identities = frozenset()
    """What the setup has left running, which the teardown may want to end itself."""
    service: Identities = frozenset()
    stop: Command | None = None
    stop_timeout_s: float = 0.0
    is_external: bool = False


def identities(processes: Iterable[psutil.Process]) -> Identities:
    return frozenset((process.pid, process.create_time()) for process in processes)


class CleanupRecord:
    """A worker's record of what it has still to clean up. Outside a worker it records nothing."""

    def __init__(self, work: Path) -> None:
        self._worker = os.environ.get(OWNER_VARIABLE)
        self._path = _record(work, self._worker or "")
        self._guard: subprocess.Popen[bytes] | None = None

    def write(self, cleanup: Cleanup) -> None:
        if not self._worker:
            return
        if not self._guard and sys.platform != "win32":
            self._guard = self._start_guard(self._worker)
        draft = self._path.with_suffix(".draft")
        draft.write_bytes(pickle.dumps(cleanup))
        draft.replace(self._path)

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)

    def _start_guard(self, worker: str) -> "subprocess.Popen[bytes]":
        """The guard is not adopted, or it would be killed with what a program leaves running."""
        words = [sys.executable, "-P", "-m", __name__, self._path.parent, worker, os.getppid()]
        variables = {"RECORD": str(self._path), "FINISH": shlex.join(map(str, words))}
        adopt_orphans(False)
        shell = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            stdin=subprocess.PIPE,
            env={**os.environ, **variables, OWNER_VARIABLE: _guard_of(worker)},
            start_new_session=True,
        )
        shell.wait()
        adopt_orphans()
        return shell


def is_pending(work: Path, worker: str = "*") -> bool:
    return any(work.glob(worker + _SUFFIX))


def leave_to_guard(work: str) -> None:
    """Ends a worker whose tuner has died, if a service or a teardown still needs the folder."""
    if is_pending(Path(work)):
        if not is_pending(Path(work), os.environ[OWNER_VARIABLE]):
            kill_descendants()
        os._exit(1)


def clean_up_after(work: Path, worker: str, session: int | None = None) -> None:
    """Ends all that a dead worker has left, and in good order if it was in a run with steps."""
    _finish(work, worker)
    kill_owned_by(worker, session)
    kill_owned_by(_guard_of(worker))


def _finish(work: Path, worker: str) -> None:
    record = _record(work, worker)
    # The next run also finds the folders of other users, whose commands it must not run.
    with suppress(FileNotFoundError):
        if sys.platform != "win32" and {work.stat().st_uid, record.stat().st_uid} != {os.geteuid()}:
            return
        with FileLock(record.with_suffix(".lock")):
            cleanup = Cleanup()
            with suppress(pickle.UnpicklingError, EOFError):  # A power cut may leave it empty.
                cleanup = pickle.loads(record.read_bytes())
            _carry_out(cleanup, worker)
            record.unlink()


def _carry_out(cleanup: Cleanup, worker: str) -> None:
    helpers, service = _living(cleanup.helpers), _living(cleanup.service)
    kill_owned_by(worker, spare=[*helpers, *service])
    service = list(with_descendants(service))
    limit_s = cleanup.stop_timeout_s
    if cleanup.stop and (service or cleanup.is_external) and _run(cleanup.stop, worker, limit_s):
        _wait(service, limit_s, terminate=False)
    _wait(service, limit_s, terminate=True)
    _kill(service)
    if cleanup.teardown:
        _run(cleanup.teardown, worker, TEARDOWN_TIMEOUT_S)
    _kill(with_descendants(helpers))
    kill_owned_by(worker)


def _run(command: Command, worker: str, limit_s: float) -> bool:
    """It gets a session of its own, so that a second Ctrl-C does not reach it."""
    variables = {"PWD": command.folder, **command.environment, OWNER_VARIABLE: worker}
    with suppress(OSError, subprocess.TimeoutExpired):
        return not subprocess.call(
            command.argv,
            cwd=command.folder,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            timeout=limit_s,
        )
    return False


def _wait(processes: Sequence[psutil.Process], limit_s: float, *, terminate: bool) -> None:
    deadline = time.monotonic() + limit_s
    signalled: set[psutil.Process] = set()
    while (living := list(filter(is_alive, processes))) and time.monotonic() < deadline:
        if terminate:
            terminate_roots(living, signalled)
        time.sleep(0.01)


def _kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _living(wanted: Identities) -> list[psutil.Process]:
    found = []
    for pid, started in wanted:
        with suppress(psutil.Error):
            # The times shift a little whenever the clock is set.
            if abs((process := psutil.Process(pid)).create_time() - started) < 2:
                found.append(process)
    return list(filter(is_alive, found))


def _record(work: Path, worker: str) -> Path:
    return work / f"{worker}{_SUFFIX}"


def _guard_of(worker: str) -> str:
    return f"{worker}-guard"


def _guard(work: Path, worker: str, tuner: int) -> None:
    del os.environ["RECORD"], os.environ["FINISH"]
    _finish(work, worker)
    with suppress(psutil.NoSuchProcess):
        if is_alive(psutil.Process(tuner)):
            return
    if not is_pending(work):
        shutil.rmtree(work, ignore_errors=True)


if __name__ == "__main__":
    _guard(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
