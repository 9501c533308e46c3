"""Ends the processes that a trial started, and says how a process ended."""

import os
import signal
import sys
from contextlib import suppress

import psutil

from autotune.targets.windows_status import ENDED_FROM_OUTSIDE, describe_status

if sys.platform == "win32":
    from autotune.targets import windows_job

OWNER_VARIABLE = "AUTOTUNE_WORKER"
SENT_FROM_OUTSIDE = (-1, -2, -9, -15, *ENDED_FROM_OUTSIDE)
"""Deaths by SIGHUP, SIGINT, SIGKILL and SIGTERM: somebody sent these, and a fault raises others."""


def kill_descendants() -> None:
    """Kills and reaps everything below this process, until nothing more has been forked."""
    while children := _below():
        _kill(children)


def kill_tree(pid: int) -> None:
    """Kills what is below a live process, while it can still be found there."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        root.suspend()  # or it would take the deaths for its trial's
        _kill(root.children(recursive=True), wait_s=0)


def kill_owned_by(token: str, session: int | None = None) -> None:
    """Finds what a dead worker left running: by the mark that it inherited, or by its session."""

    def is_owned(process: psutil.Process) -> bool:
        if process.info["status"] == psutil.STATUS_ZOMBIE:
            return False
        with suppress(OSError, AttributeError):  # it has gone, or there are no sessions
            if os.getsid(process.pid) == session:
                return True
        return (process.info["environ"] or {}).get(OWNER_VARIABLE) == token

    # A process inside a hung driver cannot die, so this does not go on for ever.
    for _ in range(200):
        if not (owned := list(filter(is_owned, psutil.process_iter(["environ", "status"])))):
            return
        _kill(owned, wait_s=0.01)


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {describe_status(code)}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by {names.get(-code, f'signal {-code}')}"


def _below() -> list[psutil.Process]:
    if sys.platform == "win32":
        return windows_job.members()
    return psutil.Process().children(recursive=True) if _has_children() else []


def _has_children() -> bool:
    # One system call, where listing the children reads every process on the machine.
    if sys.platform == "linux":
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return False
    return True


def _kill(processes: list[psutil.Process], wait_s: float = 0.05) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, timeout=wait_s)
