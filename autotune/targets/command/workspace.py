"""Where a worker runs a study's programs: its folders, its output files and its limits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from autotune.errors import StudyError
from autotune.model import Status
from autotune.targets.backend import Assignment, Rejection, Watchdog
from autotune.targets.command.argv import Commands
from autotune.targets.command.folders import Folders
from autotune.targets.command.process import Finished, Streams, run_program, tail
from autotune.targets.command.table import CommandTable
from autotune.targets.command.used_files import UsedFiles
from autotune.targets.reads import Accesses, ProgramWatch

# The worker enforces a program's time limit itself. Its parent waits this much longer, in case the
# worker is stuck.
GRACE_S = 600.0
COMPARISON_TIMEOUT_S = 3600.0
COMPARISON_OUTPUT_BYTES = 2**26


class Workspace:
    def __init__(self, assignment: Assignment, table: CommandTable, watchdog: Watchdog) -> None:
        self.assignment = assignment
        self.table = table
        self.watchdog = watchdog
        self.commands = [Commands(table, assignment.folder, c) for c in assignment.inputs]
        self.files = [
            {name: assignment.folder / source(constants) for name, source in table.files.items()}
            for constants in assignment.inputs
        ]
        self.folders = Folders(assignment.work, table.keep, table.read_back)
        self.streams = Streams(self.folders.root / "stdout", self.folders.root / "stderr")
        self.used = UsedFiles(assignment.work)
        self._was_watched = False
        named = [*self.files, *(commands.files for commands in self.commands)]
        self._stamps = {path: _stamp(path) for files in named for path in files.values()}

    def execute(
        self,
        activity: str,
        argv: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        limit_s: float,
        *,
        watched: bool = True,
    ) -> Finished:
        self._was_watched = watched
        self.watchdog.expect(activity, limit_s + GRACE_S)
        limit_bytes = self.table.max_output_mb * 2**20
        try:
            return self._start(argv, folder, environment, self.streams, limit_s, limit_bytes)
        except (FileNotFoundError, PermissionError) as error:
            self.streams.stderr.write_bytes(b"")
            reason = f"cannot start {argv[0]}: {error.strerror}"
            raise Rejection(Status.LAUNCH_FAILED, reason) from None
        finally:
            self._refuse_changed_files()

    def run_comparison(
        self, argv: Sequence[str], folder: Path, streams: Streams, limit_s: float
    ) -> int:
        """Runs a user's comparison program, and returns its exit status."""
        self.watchdog.expect("reference", None)
        limits = limit_s, COMPARISON_OUTPUT_BYTES
        return self._start(argv, folder, {}, streams, *limits).code

    def path(self, origin: str, folder: Path) -> Path:
        """The file behind a `from`."""
        path: Path = vars(self.streams).get(origin, folder / origin)
        if not path.is_file():
            raise Rejection(Status.WRONG, f"the run did not write {origin}")
        return path

    def error_line(self) -> str:
        """The line of stderr that most likely explains a failure, as the end of a reason."""
        lines = tail(self.streams.stderr).splitlines()
        errors = [line for line in lines if "error" in line.lower()] or lines
        return f": {errors[-1].strip()[:200]}" if lines else ""

    def output_tail(self, folder: Path) -> str:
        """The end of both streams, and of each log that a pattern reads."""
        logs = dict.fromkeys(table.origin for table in self.table.expect if table.pattern)
        tails = [f"--- {name}\n{tail(folder / name)}" for name in logs if (folder / name).is_file()]
        return "\n".join(filter(None, [self.streams.tail(), *tails]))

    def _start(
        self,
        argv: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        streams: Streams,
        limit_s: float,
        limit_bytes: int,
    ) -> Finished:
        """A comparison program is watched if the run that it judges was."""
        arguments = argv, folder, environment, streams, limit_s, limit_bytes
        if not self._was_watched:
            return run_program(*arguments)
        with ProgramWatch() as watch:
            finished = run_program(*arguments, watch.preexec_fn)
        files = self.used.sift(watch.accesses or Accesses(), environment)
        self.used.add(files)
        switches = max(finished.measurements["context_switches"] - watch.calls, 0)
        measurements = {**finished.measurements, "context_switches": switches}
        return replace(finished, measurements=measurements, delay_s=watch.delay_s, files=files)

    def _refuse_changed_files(self) -> None:
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                raise StudyError(
                    f"{path} changed during the run, so timings would not compare; run again. "
                    "If the program writes it, remove it from the study's folder"
                )


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
