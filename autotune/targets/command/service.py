"""Starts the service of one run, waits until it is ready, and stops it."""

import time
from collections.abc import Collection
from contextlib import ExitStack, suppress

import psutil

from autotune.errors import RunError
from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.command import output, ports
from autotune.targets.command.process import error_line, tail
from autotune.targets.command.service_processes import ServiceProcesses, pause
from autotune.targets.command.service_table import ServiceTable
from autotune.targets.command.steps import Steps
from autotune.targets.command.workspace import HinderedError, KilledError
from autotune.targets.processes import SENT_FROM_OUTSIDE, describe_exit

EARLY_ANSWER_S = 1.0
"""A `ready` command that is run before the service may itself wait for it, so it gets this long."""
_IN_USE = ("address already in use", "address in use", "eaddrinuse", "port is already allocated")


class PortTakenError(RunError):
    """Another process has the service's port, which is no configuration's fault."""


def _taken(port: int | None) -> PortTakenError:
    return PortTakenError(
        f"{f'port {port}' if port else 'the address of the service'} is in use, so the client "
        "could reach another server than the study's. No configuration is blamed. Stop that "
        "server, or give the service and its client `{port}`, which is a free port unless the "
        "study has a `port` value of its own."
    )


class Service:
    def __init__(self, table: ServiceTable, steps: Steps, port: int | None) -> None:
        """`port` is the one that the study gives the service, if any."""
        self._table = table
        self._steps = steps
        self._port = port
        self._program = steps.program("service.start", table.start_timeout)
        self._is_ready = False
        self._is_flooding = False
        self.processes: ServiceProcesses

    def require_vacancy(self) -> None:
        """Raises `RunError` if a server is already running where the client will look for it."""
        if self._port and ports.is_taken(self._port):
            raise _taken(self._port)
        if not self._port and self._table.ready and self._answers(EARLY_ANSWER_S):
            raise RunError(
                "command.service.ready passes before the service has been started. Either another "
                "server answers it, which the client would then measure, or it does not test the "
                "service. Stop that server, or correct the command."
            )

    def start(self, stack: ExitStack, others: Collection[psutil.Process]) -> None:
        """Its files are watched until the `stack` is closed. Raises `Rejection`."""
        child = stack.enter_context(self._steps.background(self._program))
        self.processes = ServiceProcesses(child, others)
        stack.callback(self._stop)

    def wait_until_ready(self) -> None:
        """Raises `Rejection` or `PortTakenError`."""
        started, limit_s = time.monotonic(), self._table.start_timeout
        while awaited := self._awaited(started + limit_s):
            if (waited_s := time.monotonic() - started) > limit_s:
                raise self._failure(
                    Status.TIMEOUT, f"was not ready after {limit_s:.3g} s: {awaited}"
                )
            pause(waited_s)
        is_unchecked = not (self._table.external or self._table.awaited_port)
        if self._port and is_unchecked and self._is_anothers(self._port):
            raise _taken(self._port)
        self._is_ready = True

    def has_failed(self) -> bool:
        """This is cheap enough to ask while the client is timed."""
        self.processes.reap()
        self._is_flooding = self._program.streams.size() > self._program.limit_bytes
        return bool(self.processes.failure) or self._is_flooding

    def require_running(self) -> list[psutil.Process]:
        """Returns its processes. Raises `Rejection` or `PortTakenError`."""
        living = self.processes.find()
        if not self.has_failed() and (living or self._table.external):
            return living
        status = Status.CRASHED if self._is_ready else Status.LAUNCH_FAILED
        when = "during the run" if self._is_ready else "before it was ready"
        if self._is_flooding:
            raise self._failure(Status.WRONG, "printed more than command.max_output_mb")
        if code := self.processes.failure:
            raise self._failure(status, f"{describe_exit(code)} {when}")
        advice = (
            "It must run until it is stopped."
            if self._is_ready
            else "If `start` has another process run it, as docker does, set `external = true`."
        )
        raise self._failure(status, f"ended {when}", advice)

    def log(self) -> str:
        own = f"--- {self._table.log}\n{text}" if (text := self._logged()) else ""
        return "\n".join(filter(None, [self._program.streams.tail("service"), own]))

    def _logged(self) -> str:
        path = self._program.folder / (self._table.log or "")
        return tail(path) if path.is_file() else ""

    def _awaited(self, deadline: float) -> str | None:
        """What the service has still to do."""
        table, living = self._table, self.require_running()
        if table.ready_pattern and not self._has_printed():
            return f"the pattern '{table.ready_pattern.pattern}' matches nothing in its output"
        if table.awaited_port and self._port and not self._listens(living, self._port):
            return f"it does not listen on {ports.HOST}:{self._port}"
        if table.ready and not self._answers(max(deadline - time.monotonic(), EARLY_ANSWER_S)):
            return f"the `ready` command fails{self._steps.error_line('service.ready')}"
        return None

    def _is_anothers(self, port: int) -> bool:
        """A service may use the number for something else, such as the name of a Unix socket."""
        # The second look finds a daemon that was forking during the first.
        looks = (ports.is_served_by(self.require_running(), port) for _ in range(2))
        return ports.is_taken(port) and not any(looks)

    def _listens(self, living: list[psutil.Process], port: int) -> bool:
        return ports.accepts(port) if self._table.external else ports.is_served_by(living, port)

    def _has_printed(self) -> bool:
        program, pattern, log = self._program, self._table.ready_pattern, self._table.log
        assert pattern
        paths = [*vars(program.streams).values(), *([program.folder / log] if log else [])]
        return any(output.last_match(pattern, path) for path in paths if path.is_file())

    def _answers(self, limit_s: float) -> bool:
        program = self._steps.program("service.ready", limit_s)
        with suppress(Rejection):  # Before the setup, the command may not be there yet.
            return self._steps.run(program).code == 0
        return False

    def _failure(self, status: Status, what: str, advice: str = "") -> Exception:
        """The service is killed first, which shows whether the port is another's."""
        code, log, is_late = self.processes.failure, self.log(), status is Status.TIMEOUT
        cause = error_line(self._logged()) or self._steps.error_line("service.start")
        self.processes.kill()
        if self._steps.hinders(self._program, is_late=is_late):
            return HinderedError()
        if not self._is_ready:
            is_taken = self._port and not self._table.external and ports.is_taken(self._port)
            if is_taken or (not is_late and _complains_of_address(log)):
                return _taken(self._port)
        if not self._is_flooding:
            self._steps.blame_machine(log)
        reason = f"the service {what}{'' if is_late else cause}"
        reason = f"{reason.rstrip('.')}. {advice}" if advice else reason
        return (KilledError if code in SENT_FROM_OUTSIDE else Rejection)(status, reason, log)

    def _stop(self) -> None:
        """`stop` goes by the address, so it is run only while that is still the service's."""
        table, processes = self._table, self.processes
        try:
            is_running = self._is_ready and processes.find()
            if table.stop and (table.external or is_running):
                has_worked = self._steps.clean_up(
                    "service.stop", table.stop_timeout, processes.reap
                )
                if has_worked and processes.wait(table.stop_timeout, terminate=False):
                    return
            if not processes.wait(table.stop_timeout, terminate=True):
                self._steps.warn(
                    f"The service was killed, because it had not ended {table.stop_timeout:.3g} s "
                    "after SIGTERM. Give command.service a `stop` command or a new `stop_timeout`."
                )
        finally:
            processes.kill()


def _complains_of_address(log: str) -> bool:
    return any(complaint in log.lower() for complaint in _IN_USE)
