"""What a worker has to tell the user about a study of kernels, beside each outcome."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

from autotune.model import Outcome, Request
from autotune.targets.backend import Assignment
from autotune.targets.device.arguments.fitting import Doubt
from autotune.targets.device.cache import warm_cache_remark
from autotune.targets.device.checking.unread import unread_warnings
from autotune.targets.device.effects.idle import idle_warnings
from autotune.targets.device.problem import Problem
from autotune.targets.device.table import KernelTable


@dataclass
class Remarks:
    assignment: Assignment
    table: KernelTable
    setting_up: Callable[[], AbstractContextManager[None]]
    """Surrounds work on the device for which no configuration is to blame."""
    doubts: list[Doubt] = field(default_factory=list, init=False)
    """These are about the arguments of the kernels that were last bound."""
    _untold: list[str] = field(default_factory=list, init=False)
    _has_audited_parameters: bool = field(default=False, init=False)

    def begin(self, request: Request, problem: Problem[Any, Any]) -> None:
        self.doubts = []
        problem.unread_differences.clear()
        if request.audit and request.input == 0 and not self._has_audited_parameters:
            self._has_audited_parameters = True
            self._untold += idle_warnings(self.assignment, self.table, request.config)

    def take(self) -> list[str]:
        """The warnings that hold whatever the outcome is."""
        untold, self._untold = self._untold, []
        return untold

    def cause(self, request: Request) -> str:
        """A doubt about an argument can explain a failure only until something has passed."""
        texts = [doubt.text for doubt in self.doubts if request.audit or doubt.always_warns]
        return f". {' '.join(dict.fromkeys(texts))}".removesuffix(".") if texts else ""

    def added_to(self, passed: Outcome, request: Request, problem: Problem[Any, Any]) -> Outcome:
        warnings = (*passed.warnings, *self._after_passing(request, problem))
        about_cache = self._about_cache(request, problem)
        if self.assignment.device.type == "gpu":
            return replace(passed, warnings=(*warnings, *about_cache))
        # A processor is mostly where a study is tried out, so there it is a passing remark.
        return replace(passed, warnings=warnings, notes=about_cache)

    def _after_passing(self, request: Request, problem: Problem[Any, Any]) -> Iterator[str]:
        table = self.table
        yield from (d.text for d in self.doubts if d.always_warns or table.trusts_baseline)
        if table.compare:
            differences, work = problem.unread_differences, self.assignment.work
            yield from unread_warnings(differences, request, table.compare, work)
        if request.audit:
            with self.setting_up():
                yield from problem.audit()

    def _about_cache(self, request: Request, problem: Problem[Any, Any]) -> tuple[str, ...]:
        if request.input or not request.audit or "cache" in self.table.model_fields_set:
            return ()
        size = sum(buffer.nbytes for buffer in problem.buffers.values())
        return tuple(filter(None, [warm_cache_remark(size, self.assignment.device)]))
