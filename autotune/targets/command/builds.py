"""The optional build step. Configurations that build alike share one folder of products."""

import pickle
import tempfile
from pathlib import Path

from autotune.model import Config, Status
from autotune.study.fingerprint import digest
from autotune.targets.backend import Rejection
from autotune.targets.command.folders import remove
from autotune.targets.command.workspace import Workspace
from autotune.targets.processes import describe_exit

KEPT_BUILDS = 64
_PRODUCTS = "products"
_FILES = "files.pickle"
"""This tells the worker that runs a build's products which files the builder saw it use."""


class Builds:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._made: list[Path] = []

    def products(self, config: Config, input: int, fresh: bool = False) -> Path | None:
        """Builds unless some worker has. Raises `Rejection`."""
        workspace = self._workspace
        if not workspace.table.build:
            return None
        commands, files = workspace.commands[input], workspace.files[input]
        argv, environment = commands.build(config), commands.environment(config)
        home = workspace.assignment.work / f"build-{digest([argv, environment, str(files)])}"
        if home.exists() and not fresh:
            workspace.used.add(pickle.loads((home / _FILES).read_bytes()))
            return home / _PRODUCTS
        draft = Path(tempfile.mkdtemp(dir=workspace.folders.root))
        folder = draft / _PRODUCTS
        folder.mkdir()
        limit_s = workspace.assignment.build_timeout_s
        try:
            with workspace.folders.inputs(folder, files):
                finished = workspace.execute("build", argv, folder, environment, limit_s)
            if finished.stopped == "time":
                reason = f"the build was stopped after {limit_s:.3g} s"
                raise Rejection(Status.TIMEOUT, reason, workspace.streams.tail())
            if finished.code:
                reason = f"the build {describe_exit(finished.code)}{workspace.error_line()}"
                raise Rejection(Status.BUILD_FAILED, reason, workspace.streams.tail())
            (draft / _FILES).write_bytes(pickle.dumps(finished.files))
            self._keep(draft, home)
        finally:
            remove(draft)
        return home / _PRODUCTS

    def _keep(self, draft: Path, home: Path) -> None:
        try:
            self._made.append(draft.rename(home))
        except OSError:
            if not home.exists():  # otherwise another builder made the same
                raise
        while len(self._made) > KEPT_BUILDS:
            remove(self._made.pop(0))
