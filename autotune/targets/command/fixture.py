"""What surrounds one run, in order: the setup, the service, and afterwards the teardown."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from autotune.errors import StudyError
from autotune.model import Value, spell
from autotune.targets.backend import Rejection
from autotune.targets.cleanup import Cleanup, CleanupRecord, identities
from autotune.targets.command import ports
from autotune.targets.command.argv import Commands
from autotune.targets.command.launcher import LATE
from autotune.targets.command.process import Finished, reap
from autotune.targets.command.service import Service
from autotune.targets.command.service_table import CPU, PEAK_MEMORY, PORT, ServiceTable
from autotune.targets.command.steps import Steps
from autotune.targets.command.workspace import HinderedError, Workspace
from autotune.targets.processes import descendants, kill_descendants
from autotune.targets.reads import Accesses


class Fixture:
    """For a study without steps, it only writes the templates."""

    def __init__(
        self,
        workspace: Workspace,
        cleanup_record: CleanupRecord,
        input: int,
        config: Mapping[str, Value],
    ) -> None:
        """The reference has an empty configuration, and its steps take the baseline's values."""
        self._workspace = workspace
        self._table = workspace.table
        self._cleanup_record = cleanup_record
        self._input = input
        self._config = config
        self._values = config or workspace.defaults
        self._constants = workspace.assignment.inputs[input]
        self._steps: Steps | None = None
        self._service: Service | None = None
        self._before = (0.0, 0.0)
        """The service's CPU time, and its wait for the watch, when the client started."""
        self._cpu_s = 0.0

    @contextmanager
    def around(self, folder: Path, *, watched: bool) -> Iterator[None]:
        """The block runs the program and checks its result. Raises `Rejection`."""
        workspace, table = self._workspace, self._table
        with ExitStack() as stack:
            if PORT in table.run_names:
                stack.enter_context(self._with_free_port())
            commands = workspace.commands[self._input]
            workspace.folders.write(folder, commands.templates(self._config))
            try:
                if table.steps:
                    self._steps = Steps(workspace, commands, self._values, folder, watched)
                    self._set_up(stack, self._steps)
                yield
            except Rejection as rejection:
                logs = [rejection.outcome.log, self._service.log() if self._service else None]
                log = "\n".join(dict.fromkeys(filter(None, logs)))
                rejection.outcome = replace(rejection.outcome, log=log)
                raise

    def has_failed(self) -> bool:
        return bool(self._service and self._service.has_failed())

    def with_delay(self, finished: Finished, limit_s: float) -> Finished:
        """A client also waits while the watch holds up its service. Raises `HinderedError`."""
        delay_s = self._steps.waited_s - self._before[1] if self._steps else 0.0
        if finished.stopped == "time" and delay_s > LATE * limit_s:
            raise HinderedError
        return replace(finished, delay_s=finished.delay_s + delay_s)

    def require_service(self) -> None:
        """Call this when the client has ended. Raises `Rejection` if the service has too."""
        if service := self._service:
            service.require_running()
            self._cpu_s = max(service.processes.cpu_s() - self._before[0], 0.0)
            service.processes.note_memory()

    @property
    def measurements(self) -> dict[str, float]:
        """The service's own. They are known after the block."""
        if not (self._service and self._table.service and self._table.service.measurements):
            return {}
        return {CPU: self._cpu_s, PEAK_MEMORY: self._service.processes.peak_bytes}

    @property
    def files(self) -> Accesses:
        return self._steps.files if self._steps else Accesses()

    @contextmanager
    def _with_free_port(self) -> Iterator[None]:
        """The port is a constant of this run alone, so nothing that is stored can depend on it."""
        workspace, usual = self._workspace, self._workspace.commands[self._input]
        self._constants = {PORT: ports.free_port(), **self._constants}
        own = Commands(self._table, workspace.assignment.folder, self._constants, self._values)
        workspace.commands[self._input] = own
        try:
            yield
        finally:
            workspace.commands[self._input] = usual

    def _set_up(self, stack: ExitStack, steps: Steps) -> None:
        table, cleanup_record = self._table.service, self._cleanup_record
        others = descendants()
        stack.callback(cleanup_record.clear)
        stack.callback(kill_descendants, others)
        if table:
            service = Service(table, steps, self._port(table))
            service.require_vacancy()
        cleanup = Cleanup(teardown=steps.command("teardown"))
        cleanup_record.write(cleanup)
        helpers: list[psutil.Process] = []
        if cleanup.teardown:
            limit_s = self._workspace.assignment.build_timeout_s
            stack.callback(steps.clean_up, "teardown", limit_s, lambda: _reap(helpers))
        steps.require("setup")
        if helpers := descendants(others):
            cleanup_record.write(cleanup := replace(cleanup, helpers=identities(helpers)))
        if not table:
            return
        # A service that has been stopped is not stopped again.
        stack.callback(cleanup_record.write, cleanup)
        stop = steps.command("service.stop")
        cleanup = replace(cleanup, stop_timeout_s=table.stop_timeout, is_external=table.external)
        if table.external:
            cleanup_record.write(replace(cleanup, stop=stop))
        service.start(stack, [*others, *helpers])
        service.wait_until_ready()
        cleanup_record.write(
            replace(cleanup, stop=stop, service=identities(service.processes.known()))
        )
        self._service = service
        if table.prepare:
            steps.require("service.prepare", service.has_failed)
            service.require_running()
        self._before = service.processes.cpu_s(), steps.waited_s

    def _port(self, table: ServiceTable) -> int | None:
        """The port that the study gives the service, as far as can be told."""
        scope = {**self._constants, **self._values}
        if table.awaited_port:
            text = table.awaited_port(scope)
        elif PORT in scope and any(PORT in use.content.names for use in self._table.usages()):
            text = spell(scope[PORT])
        else:
            return None
        if text.isdecimal() and 0 < int(text) < 2**16:
            return int(text)
        if table.awaited_port:
            raise StudyError(f"`{text}` is not a number from 1 to 65535", "command.service.port")
        return None


def _reap(processes: list[psutil.Process]) -> None:
    """A teardown that waits for a daemon to go sees it until it has been reaped."""
    for process in processes:
        with suppress(ChildProcessError):
            if process.is_running():
                reap(process.pid, block=False)
