"""Tells a failing configuration from a bad entry in the driver's cache.

A bad entry fails every time. So a failure that a cache could cause is repeated, and if it recurs,
the run moves to an empty cache of its own and tries once more. That happens once in a run at most.
A wrong result is never tried again, because a kernel that is wrong only sometimes could then pass.
"""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from autotune.errors import DeviceError, RunError, StudyError, suggestion
from autotune.model import Config, Outcome, Request, Status
from autotune.targets.backend import Assignment
from autotune.targets.driver_caches import (
    DriverCache,
    avoid_if_unloadable,
    cache_of,
    make_private,
    private_warnings,
)

Answer = Outcome | RunError | StudyError

_ABOUT_THE_SOURCE = re.compile(r"(?im):\d+: *(\w+ )?error|error:.*:\d+:\d+:")
_BASELINE_MET_DRIVER_ERROR = re.compile(r"the baseline, .*\bcl[A-Z]\w+ failed")
_NO_KERNELS = suggestion("", [])
"""The end of the message about a program without any kernel, which an empty entry gives."""


def needs_second_look(assignment: Assignment, failure: Outcome) -> bool:
    """Whether a builder's failure must be left to the worker that measures."""
    cache = _cache_in_use(assignment)
    return cache is not None and cache.holds_libraries and _cache_may_explain(failure)


class CacheRecovery:
    def __init__(
        self,
        assignment: Assignment,
        attempt: Callable[[Request], Outcome],
        retire: Callable[[], None],
    ) -> None:
        """`attempt` measures with a unit's worker, and `retire` ends that worker."""
        self._work = assignment.work
        self._cache = _cache_in_use(assignment)
        self._attempt = attempt
        self._retire = retire
        if self._cache:
            avoid_if_unloadable(assignment.device, self._work)
        self._untold = private_warnings(self._cache, self._work) if self._cache else ()
        self._passed: set[tuple[Config, int]] = set()
        """Each of these has run on that input, which shows that its entries are sound."""

    def measure(self, request: Request) -> Outcome:
        if self._cache and self._cache.holds_libraries:
            outcome = self._recovering(self._cache, request)
        else:
            outcome = self._attempt(request)
        untold, self._untold = self._untold, ()
        return replace(outcome, warnings=(*untold, *outcome.warnings)) if untold else outcome

    def _recovering(self, cache: DriverCache, request: Request) -> Outcome:
        deadline, was_private = time.monotonic() + request.left_s, cache.is_private(self._work)
        answer = self._ask(request, deadline)
        if _cache_may_explain(answer) and not was_private:
            answer = self._look_again(cache, request, deadline, answer)
        if _cache_may_explain(answer):
            _require_room(cache, self._work)
        if not isinstance(answer, Outcome):
            raise answer
        if answer.status is Status.OK:
            self._passed.add((request.config, request.input))
        return answer

    def _look_again(
        self, cache: DriverCache, request: Request, deadline: float, failure: Answer
    ) -> Answer:
        fault = cache.fault(cache.folder())
        if cache.fault(self._work) or (
            not fault and (request.config, request.input) in self._passed
        ):
            return failure
        if not fault and not cache.is_private(self._work):
            self._retire()
            repeated = self._ask(request, deadline)
            if isinstance(repeated, Outcome) and repeated.status is Status.TIMEOUT:
                return repeated
            # Another unit may have left the user's cache meanwhile.
            if not _cache_may_explain(repeated) and not cache.is_private(self._work):
                return failure
        make_private(cache, self._work)
        for binary in self._work.glob("*.program"):  # These came through the user's cache too.
            binary.unlink(missing_ok=True)
        answer = self._ask(request, deadline)
        if isinstance(answer, Outcome) and not _cache_may_explain(answer):
            self._untold = (cache.warning(fault),) * (answer.status is not Status.TIMEOUT)
        return answer

    def _ask(self, request: Request, deadline: float) -> Answer:
        try:
            return self._attempt(replace(request, left_s=deadline - time.monotonic()))
        except (RunError, StudyError) as error:
            return error


def _cache_in_use(assignment: Assignment) -> DriverCache | None:
    return cache_of(assignment.device) if assignment.target.driver else None


def _cache_may_explain(answer: Answer) -> bool:
    if isinstance(answer, StudyError):
        return answer.message.endswith(_NO_KERNELS) and answer.key.endswith(".kernel")
    if isinstance(answer, DeviceError):
        return True
    if isinstance(answer, RunError):  # The baseline runs first if it is the reference.
        return bool(_BASELINE_MET_DRIVER_ERROR.match(str(answer)))
    if answer.status is Status.BUILD_FAILED:
        return not _ABOUT_THE_SOURCE.search(f"{answer.reason}\n{answer.log}")
    return answer.status is Status.CRASHED or (answer.reason or "").endswith(_NO_KERNELS)


def _require_room(cache: DriverCache, work: Path) -> None:
    if not (fault := cache.fault(work)):
        return
    if cache.is_private(work) or cache.fault(cache.folder()):
        raise DeviceError(
            f"{cache.owner} has nowhere to keep compiled kernels: its cache, {cache.folder()}, "
            f"cannot be used, and {work.parent} {fault}. Set {cache.variable} or TMPDIR to "
            "another folder, and run again to resume"
        )
