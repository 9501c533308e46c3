"""Runs the untimed commands of one run. Each has output files of its own."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from autotune.model import Status, Value
from autotune.targets.backend import Rejection
from autotune.targets.cleanup import Command
from autotune.targets.command.argv import Commands
from autotune.targets.command.launcher import Watched, is_hindered
from autotune.targets.command.process import Finished, Program, Streams, error_line, tail
from autotune.targets.command.spawning import Child
from autotune.targets.command.workspace import HinderedError, Workspace
from autotune.targets.processes import describe_exit
from autotune.targets.reads import Accesses


class Steps:
    def __init__(
        self,
        workspace: Workspace,
        commands: Commands,
        config: Mapping[str, Value],
        folder: Path,
        watched: bool,
    ) -> None:
        self._workspace = workspace
        self._folder = folder
        self._is_watched = watched
        self._environment = commands.environment(config)
        self._words = {key: commands.step(key, config) for key in workspace.table.steps}
        self._background = Watched()
        self.warn = workspace.warn
        self.files = Accesses()
        """What the steps were seen to use."""

    def program(self, key: str, limit_s: float) -> Program:
        words, limit_bytes = self._words[key], self._workspace.table.max_output_mb * 2**20
        limits = limit_s, limit_bytes
        streams = self._streams(key)
        return Program(words, self._folder, self._environment, streams, *limits, ends="group")

    def command(self, key: str) -> Command | None:
        """The step as another process can run it, if the study has it."""
        words = self._words.get(key)
        return Command(words, str(self._folder), self._environment) if words else None

    def run(self, program: Program) -> Finished:
        """Raises `Rejection` if it cannot be started."""
        finished = self._workspace.run_step(program, watched=self._is_watched)
        self.files |= finished.files
        return finished

    def require(self, key: str, is_pointless: Callable[[], bool] = lambda: False) -> None:
        """Runs a step on which the run depends, if the study has it. Raises `Rejection`.

        What the setup leaves running lives until after the teardown.
        """
        if key not in self._words:
            return
        program = self.program(key, self._workspace.assignment.build_timeout_s)
        ends: Literal["group", "nothing"] = "nothing" if key == "setup" else "group"
        finished = self.run(replace(program, is_pointless=is_pointless, ends=ends))
        if not finished.code or finished.stopped == "given up":
            return
        if finished.hindered:
            raise HinderedError
        log = program.streams.tail(key)
        if finished.stopped != "output":
            self.blame_machine(log)
        status = Status.TIMEOUT if finished.stopped == "time" else Status.LAUNCH_FAILED
        raise Rejection(status, self._describe(key, program, finished), log)

    def clean_up(self, key: str, limit_s: float, reap: Callable[[], None]) -> bool:
        """Runs a step whose failure says nothing about the result, and says whether it worked."""

        def never_pointless() -> bool:
            reap()
            return False

        program = replace(self.program(key, limit_s), is_pointless=never_pointless)
        try:
            finished = self.run(program)
            if finished.code and finished.hindered:
                finished = self._workspace.run_step(program, watched=False)
            failure = self._describe(key, program, finished) if finished.code else None
        except Rejection as rejection:
            failure = f"command.{key}: {rejection}"
        if failure:
            self._workspace.warn(
                f"{failure}. No configuration is blamed, but what it should have undone may affect "
                "later runs.",
                about=key,
            )
        return not failure

    @contextmanager
    def background(self, program: Program) -> Iterator[Child]:
        """Starts a program, and watches its files until the block ends."""
        with self._workspace.start_step(program, watched=self._is_watched) as started:
            child, self._background = started
            yield child
        self.files |= self._background.files

    @property
    def waited_s(self) -> float:
        """About how long the program in the background has waited for its watch so far."""
        return self._background.watch.waited_s if self._background.watch else 0.0

    def hinders(self, program: Program, *, is_late: bool) -> bool:
        """Whether the watch may be why the program in the background has failed."""
        watch = self._background.watch
        if not (watch and watch.waited_s):
            return False
        return is_hindered(program, is_late, watch.waited_s, watch.seen)

    def blame_machine(self, log: str) -> None:
        self._workspace.disk.check_failure(log)
        self._workspace.mount.check(self._folder, log, has_failed=True)

    def error_line(self, key: str) -> str:
        """Servers and their tools often complain on stdout, so that serves if stderr is empty."""
        streams = self._streams(key)
        return streams.error_line() or error_line(tail(streams.stdout))

    def _streams(self, key: str) -> Streams:
        root = self._workspace.folders.root
        return Streams(root / f"{key}.stdout", root / f"{key}.stderr")

    def _describe(self, key: str, program: Program, finished: Finished) -> str:
        if finished.stopped == "time":
            return f"command.{key} was stopped after {program.limit_s:.3g} s"
        if finished.stopped == "output":
            return f"command.{key} printed more than command.max_output_mb"
        return f"command.{key} {describe_exit(finished.code)}{self.error_line(key)}"
