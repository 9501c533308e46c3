"""Starts a program, under a watch of its files if that is wanted, or else with what stands in."""

import errno
import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from autotune.study.fingerprint import listing
from autotune.targets.command.disk import Disk
from autotune.targets.command.process import Finished, Program, run_program, tail
from autotune.targets.command.used_files import UsedFiles
from autotune.targets.reads import Accesses, ProgramWatch, is_build_tool

LATE = 0.05
"""A watch that took this share of a time limit may be why the limit was reached."""


@dataclass
class Watched:
    """A program's watch, if it has one, and afterwards what that has seen."""

    watch: ProgramWatch | None = None
    files: Accesses = field(default_factory=Accesses)


class Launcher:
    def __init__(
        self,
        disk: Disk,
        used: UsedFiles,
        inputs: Sequence[Mapping[str, Path]],
        named: Set[Path],
        warn: Callable[[str], None],
    ) -> None:
        """The study names the `named` files, so they are in its fingerprint in any case."""
        self._disk = disk
        self._used = used
        self._inputs = [path for files in inputs for path in files.values()]
        self._named = {path.resolve() for path in named}
        self._warn = warn
        self._runs_use_build_tool = False
        self._has_warned = False

    def start(self, program: Program, *, watched: bool, is_timed: bool) -> Finished:
        """Raises `OSError` if it cannot be started."""
        with self.watching(program, watched=watched, is_timed=is_timed) as seen:
            finished = run_program(program, self._disk.look, seen.watch)
        if not (watch := seen.watch):
            return finished
        self._runs_use_build_tool |= is_timed and any(map(is_build_tool, seen.files.read))
        switches = max(finished.measurements["context_switches"] - watch.calls, 0)
        is_late, accesses = finished.stopped == "time", watch.accesses or Accesses()
        return replace(
            finished,
            measurements={**finished.measurements, "context_switches": switches},
            delay_s=watch.delay_s,
            files=seen.files,
            looked_at=None if watch.problem else accesses.read | accesses.written,
            hindered=bool(watch.calls) and is_hindered(program, is_late, watch.delay_s, accesses),
        )

    @contextmanager
    def watching(self, program: Program, *, watched: bool, is_timed: bool) -> Iterator[Watched]:
        """The program must start and end in the block."""
        if not watched:
            with self._used.unwatched():
                yield Watched()
            return
        stats = not is_timed or self._runs_use_build_tool or is_build_tool(program.argv[0])
        watch = ProgramWatch(stats=stats, closes=self._disk.is_tight, on_call=self._disk.look)
        result = Watched(watch)
        try:
            with watch:
                yield result
        finally:  # What a failed service has read may be what the user then mends.
            seen = watch.accesses or Accesses()
            if watch.problem:
                seen |= self._guess(program, watch.problem)
            result.files = self._used.sift(seen, program.environment)
            self._used.add(result.files)

    def _guess(self, program: Program, problem: str) -> Accesses:
        sources, others = self._used.guess(
            [*program.argv, *program.environment.values()], self._inputs
        )
        unseen = sorted({path.name for path in others if path.resolve() not in self._named})
        if unseen and not self._has_warned:
            self._has_warned = True
            self._warn(
                f"A change to {listing(unseen)} would go unnoticed, because {problem}. If the "
                "results depend on such a file, list it in command.files."
            )
        return sources


def is_hindered(program: Program, is_late: bool, delay_s: float, seen: Accesses) -> bool:
    """A watch takes time, lets a signal interrupt a file call, and disables setuid programs."""
    if is_late:
        return delay_s > LATE * program.limit_s
    if os.strerror(errno.EINTR) in tail(program.streams.stderr):
        return True
    return os.geteuid() != 0 and any(map(_gains_privileges, seen.read))


def _gains_privileges(path: str) -> bool:
    with suppress(OSError):
        mode = Path(path).stat().st_mode
        if mode & stat.S_IXUSR:
            return bool(mode & (stat.S_ISUID | stat.S_ISGID)) or (
                "security.capability" in os.listxattr(path)
            )
    return False
