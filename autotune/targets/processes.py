"""Ends the processes that a trial started, and says how a process ended."""

import os
import signal
import sys
from contextlib import suppress

import psutil

OWNER_VARIABLE = "AUTOTUNE_WORKER"


def kill_descendants() -> None:
    """Kills and reaps everything below this process, until nothing more has been forked."""
    while _has_children() and (children := psutil.Process().children(recursive=True)):
        _kill(children)


def kill_owned_by(token: str) -> None:
    """Finds what a dead worker left running by the mark that it inherited."""
    while True:
        processes = psutil.process_iter(["environ"])
        owned = [p for p in processes if (p.info["environ"] or {}).get(OWNER_VARIABLE) == token]
        if not owned:
            return
        _kill(owned, wait_s=0.01)


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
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


def _kill(processes: list[psutil.Process], wait_s: float = 0.05) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=wait_s)
