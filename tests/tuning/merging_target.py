"""A target that builds ahead and merges its builds, as kernels on a GPU do.

Its formulas can tell by `merged` which build they run in. A result of -1 crashes the worker, and
one of -2 kills the whole tuner.
"""

import os
import signal
from contextlib import contextmanager
from dataclasses import replace

from autotune.targets.backend import Backend
from autotune.targets.capabilities import Building, Capabilities
from tests.targets.formula import FormulaBackend, FormulaTarget


class MergingBackend(Backend):
    def __init__(self, assignment, table, watchdog):
        self._assignment, self._table, self._watchdog = assignment, table, watchdog

    @contextmanager
    def load(self, request):
        merged = not request.alone and request.config != self._assignment.baseline
        if merged:
            self._watchdog.uses_merged_build()
        self._watchdog.expect("run", 60)
        scope = {**self._assignment.inputs[request.input], "merged": merged}
        result = self._table.result({**scope, **request.config})
        if result == -2:
            os.kill(os.getppid(), signal.SIGKILL)
        if result < 0:
            os.kill(os.getpid(), signal.SIGSEGV)
        with FormulaBackend(replace(self._assignment, inputs=[scope]), self._table).load(
            replace(request, input=0)
        ) as run:
            yield run


class MergingTarget(FormulaTarget):
    def capabilities(self, device):
        return Capabilities(shares_builds=True, winner_runs=5, cheap_winner_runs=5)

    def building(self, device):
        return Building(builders=1, batch=3, overlaps=True)

    def open(self, assignment, watchdog):
        return MergingBackend(assignment, self.table, watchdog)
