"""The optional build step. Configurations that build alike share one folder of products."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autotune.model import Config, Status
from autotune.study.fingerprint import digest, listing
from autotune.targets.backend import Rejection
from autotune.targets.command.folders import remove
from autotune.targets.command.missing_files import missing_file_warnings
from autotune.targets.command.process import Finished
from autotune.targets.command.workspace import HinderedError, Workspace
from autotune.targets.processes import describe_exit
from autotune.targets.reads import Accesses, is_build_tool

KEPT_BUILDS = 64
_PRODUCTS = "products"
_RECORD = "finished.pickle"
"""This tells the worker that runs a build's products which files the builder saw it use."""


class Builds:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        first, *others = workspace.files[: workspace.assignment.problems]
        self._problem_files = [n for n in first if any(own[n] != first[n] for own in others)]
        """The files that differ between problems. A build that ignores them serves them all."""
        self._made: list[Path] = []
        self._in_place = workspace.assignment.work / "builds-in-place"
        """Exists once any worker has seen a run read a file that different builds write."""
        self._first: tuple[list[str], Accesses] | None = None
        self._writers: dict[str, str] = {}
        self._overwritten: set[str] = set()
        self._read_by_runs: set[str] = set()
        self._has_looked_for_files = False
        self.last = Finished(0, {}, None)
        """How the build that was last asked for ended."""
        self.last_products: Path | None = None

    def build_ahead(self, config: Config, input: int) -> None:
        if not self._in_place.exists():
            self.products(config, input)

    def products(self, config: Config, input: int, fresh: bool = False) -> Path | None:
        """Builds unless some worker has. Raises `Rejection`."""
        workspace = self._workspace
        self._track_chosen_files(config, input)
        if not workspace.table.build:
            return None
        commands, files = workspace.commands[input], workspace.files[input]
        given = commands.build(config), commands.environment(config), commands.build_files(config)
        common = {name: path for name, path in files.items() if name not in self._problem_files}
        own, for_all = (
            workspace.assignment.work / f"build-{digest(repr([given, lent]))}"
            for lent in (files, common)
        )
        home = for_all if for_all.exists() else own
        if self._in_place.exists():
            remove(home)
        if home.exists() and not fresh:
            self.last = pickle.loads((home / _RECORD).read_bytes())
            workspace.used.add(self.last.files)
        else:
            with self.draft(config, input) as folder:
                home = own if self._may_have_used_problem(folder) else for_all
                (folder.parent / _RECORD).write_bytes(pickle.dumps(self.last))
                self._keep(folder.parent, home)
        key, written = home.name, self.last.files.written
        self._overwritten |= {
            path for path in written if self._writers.setdefault(path, key) != key
        }
        self._warn_if_up_to_date(commands.build(config), home / _PRODUCTS)
        self.last_products = home / _PRODUCTS
        return self.last_products

    @contextmanager
    def draft(self, config: Config, input: int) -> Iterator[Path]:
        """Builds in a folder that is removed afterwards. Raises `Rejection`."""
        # Always the same path, since a compiler may write it into its products.
        draft = self._workspace.folders.root / "build"
        try:
            try:
                self._build(config, input, draft / _PRODUCTS, watched=True)
            except HinderedError:
                remove(draft)
                self._build(config, input, draft / _PRODUCTS, watched=False)
            yield draft / _PRODUCTS
        finally:
            remove(draft)

    def were_mixed_up(self, run: Accesses) -> bool:
        """Whether it has just come out that builds overwrite each other's products.

        From then on each configuration is built right before it runs, and never ahead.
        """
        self._read_by_runs |= run.read
        if self._overwritten.isdisjoint(self._read_by_runs) or self._in_place.exists():
            return False
        self._in_place.touch()
        return True

    def _build(self, config: Config, input: int, folder: Path, *, watched: bool) -> None:
        workspace = self._workspace
        commands, limit_s = workspace.commands[input], workspace.assignment.build_timeout_s
        argv, environment = commands.build(config), commands.environment(config)
        folder.mkdir(parents=True)
        with workspace.folders.inputs(folder, workspace.files[input]):
            workspace.folders.write(folder, commands.build_files(config))
            self.last = finished = workspace.execute(
                "build", argv, folder, environment, limit_s, watched=watched
            )
        self._warn_of_writes(commands.located_build(config).opened, finished.files)
        if finished.stopped == "time":
            reason = f"the build was stopped after {limit_s:.3g} s"
            raise Rejection(Status.TIMEOUT, reason, workspace.streams.tail())
        if finished.code:
            workspace.blame_disk()
            reason = f"the build {describe_exit(finished.code)}{workspace.error_line()}"
            raise Rejection(Status.BUILD_FAILED, reason, workspace.streams.tail())

    def _may_have_used_problem(self, folder: Path) -> bool:
        if (seen := self.last.looked_at) is None:
            return True
        lent = [place / n for place in (folder, folder.resolve()) for n in self._problem_files]
        return any(Path(path).is_relative_to(file) for file in lent for path in seen)

    def _track_chosen_files(self, config: Config, input: int) -> None:
        """A run that reads a file because of a value need not be one of the watched ones."""
        workspace, commands = self._workspace, self._workspace.commands[input]
        chosen = frozenset(os.path.normpath(path) for path in commands.chosen_files(config))
        workspace.used.add(Accesses(chosen))
        if not self._has_looked_for_files:
            self._has_looked_for_files = True
            for warning in missing_file_warnings(workspace.assignment, workspace.table, config):
                workspace.warn(warning)

    def _warn_of_writes(self, opened: set[Path], files: Accesses) -> None:
        for folder in opened:
            if names := sorted(
                Path(p).name for p in files.written if Path(p).is_relative_to(folder)
            ):
                self._workspace.warn(
                    f"The build wrote {listing(names)} into your folder {folder}. To have it work "
                    "on a copy, list that folder in command.files."
                )

    def _warn_if_up_to_date(self, words: list[str], products: Path) -> None:
        """`make` does not rebuild for new flags if it finds the targets of an earlier build."""
        workspace, files = self._workspace, self.last.files
        first_words, first = self._first = self._first or (words, files)
        if words == first_words or files.written or self._overwritten or any(products.iterdir()):
            return
        if any(map(is_build_tool, files.read)) and files.read <= first.read | first.written:
            workspace.warn(
                "The build made no file for new flags, probably because it found its targets up to "
                "date, so those flags have no effect. Have it build each time, as `make -B` does."
            )

    def _keep(self, draft: Path, home: Path) -> None:
        try:
            self._made.append(draft.rename(home))
        except OSError:
            if not home.exists():  # otherwise another builder made the same
                raise
        while len(self._made) > KEPT_BUILDS:
            remove(self._made.pop(0))
