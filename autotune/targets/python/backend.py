"""A `[python]` study inside a worker."""

import gc
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from autotune.errors import DeviceError, RunError
from autotune.model import Config, Outcome, Request, Status
from autotune.targets import functions
from autotune.targets.backend import Assignment, Backend, Rejection, Run, Watchdog, warm_up
from autotune.targets.python import auditing
from autotune.targets.python.arguments import (
    Arguments,
    given_for,
    load_saved,
    names_among,
    save_once,
)
from autotune.targets.python.calling import Caller, Variant
from autotune.targets.python.cards import Card, CardError
from autotune.targets.python.devices import show_only
from autotune.targets.python.expectation import Judge
from autotune.targets.python.learning import Learner
from autotune.targets.python.packages import by_version
from autotune.targets.python.problem import Problem
from autotune.targets.python.process_state import has_busy_thread
from autotune.targets.python.remembering import SLOW_S, MemoryTest
from autotune.targets.python.sampling import Sampler
from autotune.targets.python.table import PythonTable
from autotune.targets.sensors import Sensors

SETUP_TIMEOUT_S = 600.0
CHEAP_CONTROL_S = 0.05
KEPT_PROBLEMS = 2


class PythonBackend(Backend):
    def __init__(self, assignment: Assignment, table: PythonTable, watchdog: Watchdog) -> None:
        show_only(assignment.device)
        self._assignment = assignment
        self._table = table
        self._watchdog = watchdog
        self._problems: dict[int, Problem] = {}
        self._memory_tests: dict[tuple[Config, int], MemoryTest] = {}
        self._cleared: set[Config] = set()
        """These are known to leave nothing behind that harms others."""
        self._warnings: list[str] = []
        self._tracked: tuple[frozenset[str] | None, frozenset[str]] = None, frozenset()

    @contextmanager
    def load(self, request: Request) -> Iterator[Run]:
        problem, threads = self._problem(request), set(threading.enumerate())
        variant = self._variant(request.config, request)
        memory = self._memory_test(problem, variant, request)
        sensors = Sensors(self._assignment.device) if request.energy else None
        sampler = Sampler(problem, variant, sensors)
        try:
            # A slow call gains nothing from a warm-up once it has been compiled.
            if not SLOW_S < memory.timed_s < math.inf:
                warm_up(request, sampler.sample)
            yield sampler.sample
        except Rejection as rejection:
            raise memory.explain(rejection) from None
        memory.timed_s = sampler.shortest_s
        if self._is_timed(request):
            memory.end()
        self._caller.require_instruments()
        if request.config not in self._cleared:
            self._require_nothing_left(problem, request, threads, sampler.shortest_s)
            self._cleared.add(request.config)
        if request.audit:
            self._watchdog.expect("reference", SETUP_TIMEOUT_S)
            self._warnings += self._audit(problem, request)

    def annotate(self, outcome: Outcome) -> Outcome:
        read, written = functions.ACCESSES.to_track(frozenset(), self._assignment.work)
        if read != self._tracked[0]:
            self._tracked = read, by_version(read)
        warnings, self._warnings = tuple(self._warnings), []
        return replace(outcome, warnings=warnings, read=self._tracked[1], written=written)

    @cached_property
    def _caller(self) -> Caller:
        device = self._assignment.device
        try:
            card = Card() if device.type == "gpu" else None
        except (OSError, CardError) as error:
            raise DeviceError(f"cannot open {device.name}: {error}") from None
        return Caller(self._watchdog, self._assignment.build_timeout_s, card)

    def _is_timed(self, request: Request) -> bool:
        return request.input < self._assignment.problems

    def _find(self, key: str, afresh: bool = False) -> Callable[..., Any]:
        name, folder = getattr(self._table, key), self._assignment.folder
        return functions.find(name, folder, f"python.{key}", afresh=afresh)

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return self._find("function")

    def _variant(self, config: Config, request: Request) -> Variant:
        """If the baseline fails during another configuration's request, that is not to blame."""
        if config == request.config:
            return Variant(config, self._function, config, request.timeout_s)
        return Variant(config, self._function, config, None, "reference")

    def _reference(self, request: Request) -> Variant:
        if self._table.trusts_baseline and self._assignment.baseline is not None:
            return self._variant(self._assignment.baseline, request)
        return Variant("reference", self._find("reference"), {}, None, "reference")

    def _problem(self, request: Request) -> Problem:
        """The first input stays in memory, beside the one that was last used."""
        if request.input not in self._problems:
            for input in list(self._problems)[KEPT_PROBLEMS - 1 :]:
                self._caller.forget(self._problems.pop(input).arguments)
                self._memory_tests = {k: t for k, t in self._memory_tests.items() if k[1] != input}
            self._problems[request.input] = self._set_up(request)
            gc.freeze()  # A timed call should not pay for a search of all that has been imported.
        return self._problems[request.input]

    def _set_up(self, request: Request) -> Problem:
        self._watchdog.expect("reference", None)
        assignment, table, caller = self._assignment, self._table, self._caller
        reference, compare = self._reference(request), table.compare and self._find("compare")
        with functions.ACCESSES.watch():
            given = given_for(assignment, table, request.input, self._function)
        arguments = Arguments(given, self._function)
        saved = assignment.work / f"expected-{request.input}.pickle"
        if not saved.exists():
            has_own = assignment.baseline is not None and not table.trusts_baseline
            baseline = (
                self._variant(Config(assignment.baseline or {}), request) if has_own else None
            )
            again = partial(self._find, "function" if table.trusts_baseline else "reference", True)
            learner = Learner(table, caller, arguments, reference, baseline, compare or None, again)
            try:
                with functions.ACCESSES.watch():
                    save_once(saved, learner.learn(), "python.reference")
            except Rejection as failure:
                if reference.activity == "run":
                    raise
                who = "the baseline, which is the reference," * table.trusts_baseline
                log = failure.outcome.log or ""
                raise RunError(f"{who or 'the reference'} {failure}\n{log}".strip()) from None
        self._watchdog.expect("reference", None)
        judge = Judge(load_saved(saved), compare or None)
        constant = names_among(table.constant, list(arguments.original), "python.constant")
        return Problem(caller, arguments, judge, [*constant, *judge.expectation.poisoned])

    def _memory_test(self, problem: Problem, variant: Variant, request: Request) -> MemoryTest:
        key = request.config, request.input
        if test := self._memory_tests.get(key):
            test.variant = variant
            return test
        test = self._memory_tests[key] = MemoryTest(problem, variant, self._reference(request))
        if self._is_timed(request):
            test.begin()
        return test

    def _require_nothing_left(
        self, problem: Problem, request: Request, threads: set[threading.Thread], call_s: float
    ) -> None:
        """Otherwise the configurations that come next would take the blame."""
        if has_busy_thread(threads):
            reason = "left a thread computing after it had returned"
            raise Rejection(Status.WRONG, reason, taints=True)
        if self._caller.card:
            problem.checked(self._variant(request.config, request), waits=False)
        baseline, control_s = self._assignment.baseline, problem.judge.expectation.control_s
        is_cheap = control_s <= max(CHEAP_CONTROL_S, 10 * call_s)
        if baseline is not None and baseline in self._cleared and is_cheap:
            limit_s = request.timeout_s + 10 * control_s
            try:
                problem.checked(Variant(baseline, self._function, baseline, limit_s))
            except Rejection as failure:
                reason = f"left something behind that makes the baseline fail: {failure}"
                raise Rejection(Status.WRONG, reason, taints=True) from None

    def _audit(self, problem: Problem, request: Request) -> Iterator[str]:
        who = "the baseline" if self._table.trusts_baseline else "the reference"
        if request.input:
            return
        yield from auditing.check_warnings(problem, who)
        varied = [name for name, values in self._assignment.parameters.items() if len(values) > 1]
        yield from auditing.idle_warnings(self._function, varied)
        if self._caller.card and not self._caller.card.is_used:
            yield (
                f"The results are kept for {self._assignment.device.name}, but {request.config} "
                "does not use it. If no configuration does, set --device to cpu."
            )
