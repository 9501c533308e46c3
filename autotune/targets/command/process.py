"""Runs one program to its end or its limit, and leaves nothing of it running."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import psutil

from autotune.targets.command import windows
from autotune.targets.command.spawning import SHELL_NAME, Child, spawn
from autotune.targets.processes import kill_descendants
from autotune.targets.reads import Accesses, ProgramWatch

if sys.platform == "win32":
    from autotune.targets.windows_job import Usage

POLL_S = 0.05
TAIL_BYTES = 2000

Stopped = Literal["time", "output", "given up"]


@dataclass(frozen=True)
class Finished:
    code: int
    measurements: Mapping[str, float]
    stopped: Stopped | None
    """The limit at which it was killed, if any, or that it was given up."""
    delay_s: float = 0.0
    """About how much longer it took because its files were watched."""
    files: Accesses = field(default_factory=Accesses)
    hindered: bool = False
    """Whether the watch could have made it fail."""
    looked_at: frozenset[str] | None = None
    """Every path that it opened or asked about, if a watch saw them all."""


@dataclass(frozen=True)
class Streams:
    """Output goes to files: a pipe would slow the program down, and its reader would grow."""

    stdout: Path
    stderr: Path

    def size(self) -> int:
        return sum(path.stat().st_size for path in vars(self).values())

    def tail(self, owner: str = "") -> str:
        tails = {f"{owner} {name}".strip(): tail(path) for name, path in vars(self).items()}
        return "\n".join(f"--- {name}\n{text}" for name, text in tails.items() if text)

    def error_line(self) -> str:
        return error_line(tail(self.stderr))


def error_line(text: str) -> str:
    """The line that most likely explains a failure, as the end of a reason."""
    lines = text.splitlines()
    lines = [
        line for line in lines if "--help" not in line
    ] or lines  # That is advice, not a cause.
    errors = [line for line in lines if "error" in line.lower()] or lines
    return f": {errors[-1].strip()[:200]}" if lines else ""


def tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        text = file.read(TAIL_BYTES).decode(errors="replace").replace("\0", "").strip()
    is_binary = text.count("\N{REPLACEMENT CHARACTER}") > max(len(text) / 4, 8)
    return "(binary data)" if is_binary else text


@dataclass(frozen=True)
class Program:
    argv: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    streams: Streams
    limit_s: float
    limit_bytes: int
    stdin: Path | None = None
    is_pointless: Callable[[], bool] = lambda: False
    """Another thread asks this while it runs, and gives it up if so."""
    ends: Literal["all", "group", "nothing"] = "all"
    """What is killed when it exits: all that is below the worker, its process group, or nothing."""

    def start(self, watch: ProgramWatch | None, *, directly: bool = False) -> Child:
        argv, environment = self.argv, {**os.environ, "PWD": str(self.folder), **self.environment}
        if sys.platform == "win32":
            argv, environment = windows.command(argv, self.folder, environment)
        with self.streams.stdout.open("wb") as stdout, self.streams.stderr.open("wb") as stderr:
            return spawn(
                argv,
                environment,
                self.stdin or Path(os.devnull),
                watch,
                directly=directly,
                cwd=self.folder,
                stdout=stdout,
                stderr=stderr,
            )


def run_program(
    program: Program, on_poll: Callable[[], None], watch: ProgramWatch | None = None
) -> Finished:
    """Raises `OSError` if it cannot be started."""
    finished = _follow(program, program.start(watch), on_poll)
    if finished.code in (126, 127) and tail(program.streams.stderr).startswith(f"{SHELL_NAME}: "):
        # The exec has failed. Without the shell, the system's own error says why.
        return _follow(program, program.start(None, directly=True), on_poll)
    return finished


def reap(pid: int, *, block: bool) -> tuple[int, dict[str, float]] | None:
    """The exit status and the usage of a child that has ended. Raises `ChildProcessError`."""
    if sys.platform == "win32":
        raise ChildProcessError
    ended, status, usage = os.wait4(pid, 0 if block else os.WNOHANG)
    if not ended:
        return None
    return os.waitstatus_to_exitcode(status), {
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "peak_memory_bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        "context_switches": usage.ru_nvcsw + usage.ru_nivcsw,
    }


def _follow(program: Program, child: Child, on_poll: Callable[[], None]) -> Finished:
    limits = _Limits(program, child, on_poll)
    limits.start()
    try:
        code, usage = _wait(child, limits)
        wall_s = time.perf_counter() - child.started
    except BaseException:
        _kill(child)
        raise
    finally:
        limits.ended.set()
        limits.join()
        if program.ends != "nothing":
            _end_group(child)
        if program.ends == "all":
            kill_descendants()
    stopped = limits.stopped or ("output" if limits.flooded() else None)
    return Finished(code, {"wall_s": wall_s, **usage}, stopped)


def _wait(child: Child, limits: "_Limits") -> tuple[int, dict[str, float]]:
    if sys.platform == "win32":
        assert child.popen
        return child.popen.wait(), limits.usage.measurements()
    ended = reap(child.pid, block=True)
    assert ended
    if child.popen:
        child.popen.returncode = ended[0]
    return ended


def _kill(child: Child) -> None:
    """The child may have left its group, and on Windows it has none."""
    with suppress(psutil.Error):
        root = psutil.Process(child.pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()


def _end_group(child: Child) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError, ChildProcessError):
            while True:
                os.killpg(child.pid, signal.SIGKILL)
                os.waitpid(-child.pid, 0)


class _Limits(threading.Thread):
    """Holds the limits, so that the main thread can block and see the exit the moment it comes."""

    def __init__(self, program: Program, child: Child, on_poll: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._program = program
        self._child = child
        self._on_poll = on_poll
        self._deadline = child.started + program.limit_s
        self.ended = threading.Event()
        self.stopped: Stopped | None = None
        if sys.platform == "win32":
            self.usage = Usage(child.pid)

    def flooded(self) -> bool:
        return self._program.streams.size() > self._program.limit_bytes

    def run(self) -> None:
        while not self.ended.wait(min(POLL_S, self._deadline - time.perf_counter())):
            if time.perf_counter() >= self._deadline:
                self.stopped = "time"
            elif self.flooded():
                self.stopped = "output"
            elif self._program.is_pointless():
                self.stopped = "given up"
            if self.stopped:
                _kill(self._child)
                return
            with suppress(OSError):
                self._on_poll()
            if sys.platform == "win32":
                self.usage.sample()
