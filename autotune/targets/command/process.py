"""Runs one program to its end or its limit, and leaves nothing of it running."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from autotune.targets.command import windows
from autotune.targets.processes import kill_descendants
from autotune.targets.reads import Accesses

if sys.platform == "win32":
    from autotune.targets.windows_job import Usage

POLL_S = 0.05
TAIL_BYTES = 2000


@dataclass(frozen=True)
class Finished:
    code: int
    measurements: Mapping[str, float]
    stopped: Literal["time", "output"] | None
    """The limit at which it was killed, if any."""
    delay_s: float = 0.0
    """About how much longer it took because its files were watched."""
    files: Accesses = field(default_factory=Accesses)
    hindered: bool = False
    """Whether the watch could have made it fail."""


@dataclass(frozen=True)
class Streams:
    """Output goes to files: a pipe would slow the program down, and its reader would grow."""

    stdout: Path
    stderr: Path

    def tail(self) -> str:
        tails = {name: tail(path) for name, path in vars(self).items()}
        return "\n".join(f"--- {name}\n{text}" for name, text in tails.items() if text)


def tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        return file.read(TAIL_BYTES).decode(errors="replace").replace("\0", "").strip()


@dataclass(frozen=True)
class Program:
    argv: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    streams: Streams
    limit_s: float
    limit_bytes: int
    stdin: Path | None = None


def run_program(
    program: Program, on_poll: Callable[[], None], preexec_fn: Callable[[], None] | None = None
) -> Finished:
    """Raises `OSError` if it cannot be started."""
    streams, argv = program.streams, program.argv
    environment = {**os.environ, "PWD": str(program.folder), **program.environment}
    if sys.platform == "win32":
        argv, environment = windows.command(argv, program.folder, environment)
    with (
        (program.stdin or Path(os.devnull)).open("rb") as stdin,
        streams.stdout.open("wb") as stdout,
        streams.stderr.open("wb") as stderr,
    ):
        started = time.perf_counter()
        process = subprocess.Popen(
            argv,
            cwd=program.folder,
            env=environment,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            process_group=None if sys.platform == "win32" else 0,
            preexec_fn=preexec_fn,
        )
    limits = _Limits(process, streams, started + program.limit_s, program.limit_bytes, on_poll)
    limits.start()
    try:
        usage = _wait(process, limits)
        wall_s = time.perf_counter() - started
    finally:
        limits.ended.set()
        _kill(process)
        limits.join()
        kill_descendants()
    stopped = limits.stopped or ("output" if limits.flooded() else None)
    return Finished(process.returncode, {"wall_s": wall_s, **usage}, stopped)


def _wait(process: "subprocess.Popen[bytes]", limits: "_Limits") -> dict[str, float]:
    if sys.platform == "win32":
        process.wait()
        return limits.usage.measurements()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return {
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "peak_memory_bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        "context_switches": usage.ru_nvcsw + usage.ru_nivcsw,
    }


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        kill_descendants()
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    if process.returncode is None:  # it may have left its group
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)


class _Limits(threading.Thread):
    """Holds the limits, so that the main thread can block and see the exit the moment it comes."""

    def __init__(
        self,
        process: "subprocess.Popen[bytes]",
        streams: Streams,
        deadline: float,
        limit_bytes: int,
        on_poll: Callable[[], None],
    ) -> None:
        super().__init__(daemon=True)
        self._on_poll = on_poll
        self._process = process
        self._streams = streams
        self._deadline = deadline
        self._limit_bytes = limit_bytes
        self.ended = threading.Event()
        self.stopped: Literal["time", "output"] | None = None
        if sys.platform == "win32":
            self.usage = Usage(process.pid)

    def flooded(self) -> bool:
        return sum(path.stat().st_size for path in vars(self._streams).values()) > self._limit_bytes

    def run(self) -> None:
        while not self.ended.wait(min(POLL_S, self._deadline - time.perf_counter())):
            late = time.perf_counter() >= self._deadline
            if late or self.flooded():
                self.stopped = "time" if late else "output"
                _kill(self._process)
                return
            with suppress(OSError):
                self._on_poll()
            if sys.platform == "win32":
                self.usage.sample()
