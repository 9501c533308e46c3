"""Ends the processes that a trial started, and says how a process ended."""

import ctypes
import os
import signal
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress

import psutil

from autotune.targets.windows_status import ENDED_FROM_OUTSIDE, describe_status

if sys.platform == "win32":
    from autotune.targets import windows_job
else:
    import resource

    _LIBC = ctypes.CDLL(None)

OWNER_VARIABLE = "AUTOTUNE_WORKER"
SENT_FROM_OUTSIDE = (-1, -2, -9, -15, *ENDED_FROM_OUTSIDE)
"""Deaths by SIGHUP, SIGINT, SIGKILL and SIGTERM: somebody sent these, and a fault raises others."""
_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans(adopt: bool = True) -> bool:
    """Has whatever a descendant orphans become this process's child. Says if the system can."""
    if sys.platform != "linux":
        return False
    return not _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0)


def mark(pid: int) -> None:
    """Marks a process, and all that it will start, as this worker's.

    A daemon leaves its session, and many write their title over their environment. They all keep
    their limit on file locks, which Linux does not enforce, so that holds the worker's name.
    """
    if sys.platform == "linux" and (token := os.environ.get(OWNER_VARIABLE)):
        with suppress(OSError, ValueError):  # The hard limit may be lower.
            _, hard = resource.prlimit(pid, psutil.RLIMIT_LOCKS)
            resource.prlimit(pid, psutil.RLIMIT_LOCKS, (int(token, 16), hard))


def descendants(spare: Collection[psutil.Process] = ()) -> list[psutil.Process]:
    """Everything below this process, but for those to `spare` and what is below them."""
    if sys.platform == "win32":
        found = windows_job.members()
    else:
        found = psutil.Process().children(recursive=True) if _has_children() else []
    spared = with_descendants(spare) if found else set()
    return [process for process in found if process not in spared]


def with_descendants(processes: Iterable[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for process in processes:
        with suppress(psutil.Error):
            if process not in found:
                found.update(process.children(recursive=True), [process])
    return found


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        # A process whose first thread has ended is shown as a zombie while the others go on.
        is_zombie = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() < 2
        return process.is_running() and not is_zombie
    return False


def terminate_roots(processes: Collection[psutil.Process], signalled: set[psutil.Process]) -> None:
    """Sends one SIGTERM to each whose parent is not among them. A parent stops its own children."""
    pids = {process.pid for process in processes}
    for process in set(processes) - signalled:
        with suppress(psutil.Error):
            if process.ppid() not in pids:
                signalled.add(process)
                process.terminate()


def kill_descendants(spare: Collection[psutil.Process] = ()) -> None:
    """Kills and reaps everything below this process, until nothing more has been forked."""
    while _kill(descendants(spare)):
        pass


def kill_tree(pid: int) -> None:
    """Kills what is below a live process, while it can still be found there."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        root.suspend()  # or it would take the deaths for its trial's
        _kill(root.children(recursive=True), wait_s=0)


def kill_owned_by(
    token: str, session: int | None = None, spare: Collection[psutil.Process] = ()
) -> None:
    """Finds what a dead worker left running: by the marks that it inherited, or by its session."""

    def is_owned(process: psutil.Process) -> bool:
        if process.info["status"] == psutil.STATUS_ZOMBIE:
            return False
        with suppress(OSError, AttributeError):  # it has gone, or there are no sessions
            if os.getsid(process.pid) == session:
                return True
        if sys.platform == "linux":
            with suppress(psutil.Error, OSError):
                if f"{process.rlimit(psutil.RLIMIT_LOCKS)[0]:012x}" == token:
                    return True
        return (process.info["environ"] or {}).get(OWNER_VARIABLE) == token

    # A process inside a hung driver cannot die, so this does not go on for ever.
    for _ in range(200):
        owned = set(filter(is_owned, psutil.process_iter(["environ", "status"])))
        if not _kill(list(owned - with_descendants(spare)), wait_s=0.01):
            return


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {describe_status(code)}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by {names.get(-code, f'signal {-code}')}"


def _has_children() -> bool:
    # One system call, where listing the children reads every process on the machine.
    if sys.platform == "linux":
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return False
    return True


def _kill(processes: list[psutil.Process], wait_s: float = 0.05) -> bool:
    """Says whether there was any that this process may kill, unlike one that `sudo` started."""
    killed = []
    for process in processes:
        with suppress(psutil.AccessDenied):
            with suppress(psutil.NoSuchProcess):
                process.kill()
            killed.append(process)
    psutil.wait_procs(killed, timeout=wait_s)
    return bool(killed)
