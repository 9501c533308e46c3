"""Fills in each request's limits and expected results, from what the runs so far have shown."""

from collections.abc import Mapping
from dataclasses import replace

from autotune.model import Request
from autotune.study.case import Case
from autotune.targets.capabilities import Capabilities

TIMEOUT_FACTOR = 10
MIN_TIMEOUT_S = 10.0


class Limits:
    def __init__(
        self, case: Case, capabilities: Capabilities, expected: Mapping[str, bytes]
    ) -> None:
        """`expected` holds the stored reference results, by the key of their input."""
        self._case = case
        self._first_timeout_s = capabilities.first_timeout_s
        self._keeps_state = capabilities.keeps_state
        self._expected = dict(expected)
        self._slowest_s: dict[int, float] = {}
        self._audited: set[int] = set()

    def passed(self, input: int, run_s: float) -> None:
        self._audited.add(input)
        self.passed_earlier(input, run_s)

    def passed_earlier(self, input: int, run_s: float) -> None:
        self._slowest_s[input] = max(self._slowest_s.get(input, 0.0), run_s)

    def expect(self, input: int, results: bytes) -> None:
        self._expected[self._case.inputs[input].key] = results

    def timeout_s(self, input: int, *, cold: bool = False) -> float:
        if given_s := self._case.spec.search.timeout:
            return given_s
        # If the objective is not a time, the slowest configuration may well be the best. The
        # limit then stays as generous as it was for the first run, as it does for a cold start.
        if input in self._slowest_s and self._case.goal.slow_is_worse and not cold:
            return max(MIN_TIMEOUT_S, TIMEOUT_FACTOR * self._slowest_s[input])
        slowest_s = max(self._slowest_s.values(), default=0.0)
        return max(self._first_timeout_s, TIMEOUT_FACTOR * slowest_s)

    def apply(self, request: Request, left_s: float) -> Request:
        return replace(
            request,
            timeout_s=self.timeout_s(request.input, cold=request.cold and self._keeps_state),
            left_s=left_s,
            proven=bool(self._slowest_s),
            audit=request.input not in self._audited,
            energy="energy_j" in self._case.goal.uses and not request.input,
            expected=self._expected.get(self._case.inputs[request.input].key),
        )
