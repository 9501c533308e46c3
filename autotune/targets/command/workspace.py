"""Where a worker runs a study's programs: its folders, its output files and its limits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from autotune.errors import StudyError
from autotune.model import Config, Status
from autotune.study.conditions import Conditions
from autotune.targets.backend import Assignment, Rejection, Watchdog
from autotune.targets.command.argv import Commands
from autotune.targets.command.disk import Disk
from autotune.targets.command.folders import Folders
from autotune.targets.command.launcher import Launcher, Watched
from autotune.targets.command.mount import Mount
from autotune.targets.command.process import Finished, Program, Streams, tail
from autotune.targets.command.spawning import Child
from autotune.targets.command.table import CommandTable
from autotune.targets.command.used_files import UsedFiles, stamp

# The worker enforces a program's time limit itself. Its parent waits this much longer, in case the
# worker is stuck.
GRACE_S = 600.0
COMPARISON_TIMEOUT_S = 3600.0
COMPARISON_OUTPUT_BYTES = 2**26


class HinderedError(Exception):
    """A program has failed, and the watch of its files may be the cause."""


class KilledError(Rejection):
    """A program or its service died of a signal that no fault of its own raises."""


class Workspace:
    def __init__(self, assignment: Assignment, table: CommandTable, watchdog: Watchdog) -> None:
        self.assignment = assignment
        self.table = table
        self.watchdog = watchdog
        self.defaults = assignment.baseline or _first_values(assignment)
        """The values that the reference's templates and steps get."""
        self.commands = [
            Commands(table, assignment.folder, constants, self.defaults)
            for constants in assignment.inputs
        ]
        self.files = [
            {name: assignment.folder / source(constants) for name, source in table.files.items()}
            for constants in assignment.inputs
        ]
        self.folders = Folders(assignment.work, table.keep, table.read_back)
        self.streams = Streams(self.folders.root / "stdout", self.folders.root / "stderr")
        self.disk = Disk(assignment.work)
        self.used = UsedFiles(assignment.work, assignment.folder, self.folders.tracked_copies)
        self._is_watched = False
        self._warnings: dict[str, None] = {}
        self._topics: set[str] = set()
        self.mount = Mount(assignment.work, self.warn)
        named = [*self.files, *(commands.files for commands in self.commands)]
        self._stamps = {path: stamp(path) for files in named for path in files.values()}
        self._launcher = Launcher(self.disk, self.used, self.files, set(self._stamps), self.warn)

    def execute(
        self,
        activity: str,
        argv: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        limit_s: float,
        *,
        watched: bool,
        stdin: Path | None = None,
        is_pointless: Callable[[], bool] = lambda: False,
    ) -> Finished:
        """Raises `HinderedError` if it must be done again without the watch."""
        self.watchdog.expect(activity, limit_s + GRACE_S)
        self._is_watched = watched
        limits = limit_s, self.table.max_output_mb * 2**20
        program = Program(argv, folder, environment, self.streams, *limits, stdin, is_pointless)
        if activity != "build":
            program = self._sparing_steps(program)
        status = 0 if activity == "build" else self.table.exit_status
        finished = self._launch(program, status, watched=watched, is_timed=activity == "run")
        if finished.hindered and finished.code != status:
            raise HinderedError
        return finished

    def run_step(self, program: Program, *, watched: bool) -> Finished:
        """Raises `Rejection` if it cannot be started."""
        self.watchdog.expect("setup", None)
        return self._launch(program, 0, watched=watched, is_timed=False)

    @contextmanager
    def start_step(self, program: Program, *, watched: bool) -> Iterator[tuple[Child, Watched]]:
        """Starts a program that the caller ends within the block."""
        with self._launcher.watching(program, watched=watched, is_timed=False) as seen:
            with self._starting(program):
                child = program.start(seen.watch)
            yield child, seen

    def run_comparison(
        self, argv: Sequence[str], folder: Path, streams: Streams, limit_s: float
    ) -> int:
        """Runs a user's comparison program, and returns its exit status.

        It is watched if the run that it judges was.
        """
        self.watchdog.expect("reference", None)
        program = Program(argv, folder, {}, streams, limit_s, COMPARISON_OUTPUT_BYTES)
        program = self._sparing_steps(program)
        with self._blaming_mount(program):
            finished = self._launcher.start(program, watched=self._is_watched, is_timed=False)
        if finished.hindered and finished.code:
            finished = self._launcher.start(program, watched=False, is_timed=False)
        self.disk.check(tail(streams.stderr), finished.code)
        if finished.code:
            self.disk.check_failure(streams.tail())
            self.mount.check(folder, streams.tail(), has_failed=True)
        return finished.code

    def blame_disk(self) -> None:
        """Call this before a failure is held against a configuration. It may raise `RunError`."""
        self.disk.check_failure(self.streams.tail())

    def warn(self, text: str, about: str = "") -> None:
        """Of the warnings `about` one thing, only the first is given."""
        if about not in self._topics:
            self._warnings[text] = None
        if about:
            self._topics.add(about)

    def take_warnings(self) -> list[str]:
        warnings, self._warnings = self._warnings, {}
        return list(warnings)

    def path(self, origin: str, folder: Path) -> Path:
        """The file behind a `from`."""
        path: Path = vars(self.streams).get(origin, folder / origin)
        if not path.is_file():
            raise Rejection(Status.WRONG, f"the run did not write {origin}")
        self.disk.check_size(path)
        return path

    def error_line(self) -> str:
        return self.streams.error_line()

    def output_tail(self, folder: Path) -> str:
        """The end of both streams, and of each log that a pattern or a path reads."""
        logs = dict.fromkeys(table.origin for table in self.table.expect if table.selector)
        tails = [f"--- {name}\n{tail(folder / name)}" for name in logs if (folder / name).is_file()]
        return "\n".join(filter(None, [self.streams.tail(), *tails]))

    def _launch(self, program: Program, status: int, *, watched: bool, is_timed: bool) -> Finished:
        """`status` is that of a good run."""
        self.disk.begin()
        with self._starting(program):
            finished = self._launcher.start(program, watched=watched, is_timed=is_timed)
        if finished.stopped != "output":
            self.disk.check(tail(program.streams.stderr), finished.code)
        if self.mount.is_noexec:
            has_failed = finished.code != status and not finished.stopped
            self.mount.check(program.folder, program.streams.tail(), has_failed=has_failed)
        return finished

    @contextmanager
    def _starting(self, program: Program) -> Iterator[None]:
        try:
            with self._blaming_mount(program):
                yield
        except (FileNotFoundError, PermissionError) as error:
            program.streams.stderr.write_bytes(b"")
            reason = f"cannot start {program.argv[0]}: {error.strerror}"
            raise Rejection(Status.LAUNCH_FAILED, reason) from None
        finally:
            self._refuse_changed_files()

    @contextmanager
    def _blaming_mount(self, program: Program) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            complaint = f"{program.argv[0]}: Permission denied"
            self.mount.check(program.folder, complaint, has_failed=True)
            raise

    def _sparing_steps(self, program: Program) -> Program:
        """What the steps have started lives on, and all is killed after the teardown."""
        return replace(program, ends="group") if self.table.steps else program

    def _refuse_changed_files(self) -> None:
        for path, before in self._stamps.items():
            if stamp(path) != before:
                raise StudyError(
                    f"{path} changed during the run, so timings would not compare; run again. "
                    "If the program writes it, remove it from the study's folder"
                )


def _first_values(assignment: Assignment) -> Config:
    """Conditions go by the timed problem, on every input."""
    firsts = {name: values[0] for name, values in assignment.parameters.items()}
    return Conditions(assignment.parameters, assignment.inputs[0]).active(firsts)
