"""A `[command]` study inside a worker."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import repeat

from autotune.model import Config, Outcome, Request
from autotune.targets.backend import Assignment, Backend, Rejection, Run, Watchdog
from autotune.targets.command.builds import Builds
from autotune.targets.command.effects import idle_warnings
from autotune.targets.command.expectations import Expectations
from autotune.targets.command.runs import Runs
from autotune.targets.command.sampling import Sampler
from autotune.targets.command.table import CommandTable
from autotune.targets.command.workspace import Workspace


class CommandBackend(Backend):
    def __init__(self, assignment: Assignment, table: CommandTable, watchdog: Watchdog) -> None:
        self._table = table
        self._workspace = Workspace(assignment, table, watchdog)
        self._builds = Builds(self._workspace)
        self._expectations = Expectations(self._workspace)
        self._runs = Runs(self._workspace, self._expectations)
        self._sampler = Sampler(self._workspace, self._builds, self._runs)
        self._has_audited = False

    def build(
        self, configs: Sequence[Config], alone: bool, inputs: Sequence[int] = ()
    ) -> list[Outcome | None]:
        failures: list[Outcome | None] = []
        for config, input in zip(configs, inputs or repeat(0), strict=False):
            try:
                with self._workspace.disk.guard():
                    self._builds.build_ahead(config, input)
            except Rejection as rejection:
                failures.append(self._workspace.used.annotate(rejection.outcome))
            else:
                self._workspace.used.forget()  # The worker that runs it will report its files.
                failures.append(None)
        return failures

    def annotate(self, outcome: Outcome) -> Outcome:
        recorded, self._expectations.recorded = self._expectations.recorded, None
        warnings, self._expectations.warnings = self._expectations.warnings, []
        outcome = replace(
            outcome,
            expected=recorded,
            warnings=(*warnings, *self._workspace.take_warnings()),
        )
        return self._workspace.used.annotate(self._sampler.annotate(outcome))

    @contextmanager
    def load(self, request: Request) -> Iterator[Run]:
        with self._workspace.disk.guard():
            if request.expected is not None:
                self._expectations.restore(request.input, request.expected)
            if self._table.reference and not self._expectations.knows(request.input):
                self._runs.reference(request.input)
            self._sampler.load(request)
            if request.audit and not request.input and not self._has_audited:
                self._has_audited = True
                for warning in idle_warnings(self._workspace, self._builds, request):
                    self._workspace.warn(warning)
            try:
                run = partial(self._sampler.sample, request)
                yield partial(self._expectations.checked, request, run)
            except Rejection:
                self._sampler.drop_kept()  # The run may have left a cache wrong, or half written.
                raise
