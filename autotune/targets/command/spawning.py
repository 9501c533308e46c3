"""Starts a process so that its peak memory is its own.

Linux counts, in a program's peak, the process that it replaced at its exec, and a copy of a worker
has tens of megabytes. So a shell forks a copy of itself, which is smaller than almost any program.
The worker adopts that copy, starts the clock, and only then lets it exec the program.
"""

import os
import re
import shlex
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autotune.targets.processes import adopt_orphans, mark
from autotune.targets.reads import ProgramWatch

SHELL_NAME = "autotune-start"
"""The shell's complaint starts with this if it cannot exec the program."""
# A shell's `&` would leave SIGINT ignored in the program, so the copy is a subshell instead.
_SCRIPT = '( exec 3<&0 <{stdin}; {exports} echo >&3; read -r GO_AHEAD_ <&3 && exec "$@" 3<&- ); :'
_SHELL_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_CREDENTIALS = struct.Struct("3i")


@dataclass(frozen=True)
class Child:
    """A child of this process that leads a process group."""

    pid: int
    started: float
    popen: "subprocess.Popen[bytes] | None" = None
    """This is None if the child was adopted."""


def spawn(
    argv: Sequence[str],
    environment: Mapping[str, str],
    stdin: Path,
    watch: ProgramWatch | None,
    *,
    directly: bool,
    **options: Any,
) -> Child:
    """The `options` are for `Popen`. A failed exec raises `OSError` only if it is `directly`."""
    options["preexec_fn"] = watch.preexec_fn if watch else None
    options["process_group"] = None if sys.platform == "win32" else 0
    # `env`, which the shell may need, would take a program with `=` in its path for a variable.
    if sys.platform != "linux" or directly or "=" in argv[0] or not adopt_orphans():
        with stdin.open("rb") as file:
            started = time.perf_counter()
            process = subprocess.Popen(argv, env=environment, stdin=file, **options)
        return Child(process.pid, started, process)
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            words, variables = _shell_command(argv, environment, stdin)
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
            shell = subprocess.Popen(words, env=variables, stdin=theirs.fileno(), **options)
        is_waiting, notes, _, _ = ours.recvmsg(1, socket.CMSG_SPACE(_CREDENTIALS.size))
        shell.kill()
        shell.wait()
        if not is_waiting:
            raise OSError(f"/bin/sh could not start {argv[0]} with the input {stdin}")
        pid, _, _ = _CREDENTIALS.unpack(notes[0][2])
        os.setpgid(pid, pid)
        mark(pid)
        if watch:
            watch.restart()
        started = time.perf_counter()
        ours.send(b"\n")
    return Child(pid, started)


def _shell_command(
    argv: Sequence[str], environment: Mapping[str, str], stdin: Path
) -> tuple[list[str], dict[str, str]]:
    """The program gets its environment unchanged, and the shell loads none of its libraries."""
    # A shell drops the variables whose names it could not use itself.
    odd = [name for name in environment if not _SHELL_VARIABLE.fullmatch(name)]
    held = [name for name in environment if name.startswith("LD_") and name not in odd]
    exports = "".join(f"export {name}={shlex.quote(environment[name])};" for name in held)
    script = _SCRIPT.format(stdin=shlex.quote(str(stdin.absolute())), exports=exports)
    env = ["/usr/bin/env", "--", *(f"{name}={environment[name]}" for name in odd)] if odd else []
    variables = {name: text for name, text in environment.items() if name not in held}
    return ["/bin/sh", "-c", script, SHELL_NAME, *env, *argv], variables
