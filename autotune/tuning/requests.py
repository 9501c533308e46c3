"""Sets the limits of each measurement from what the runs so far have shown."""

from dataclasses import replace
from typing import Any

from autotune.model import Config, Request, Trial
from autotune.study.case import Case
from autotune.tuning.budget import Effort

TIMEOUT_FACTOR = 10
MIN_TIMEOUT_S = 10.0
CUT_OFF_FACTOR = 1.5
# A program that prints its own time may spend more than that on setting up.
PRINTED_CUT_OFF_FACTOR = 3.0
CUT_OFF_SLACK_S = 2.0
SCREENING_S = 1.0


class Requests:
    def __init__(self, case: Case, effort: Effort, expected: dict[str, bytes]) -> None:
        self._case = case
        self._effort = effort
        self._slowest_s: dict[int, float] = {}
        self.expected = expected
        """The stored reference results, by the key of their input."""
        self.screening_runs = effort.tail_runs if case.goal.minds_the_tail else effort.repeats

    def passed(self, input: int, run_s: float) -> None:
        self._slowest_s[input] = max(self._slowest_s.get(input, 0.0), run_s)

    def timeout_s(self, input: int) -> float:
        if given_s := self._case.spec.search.timeout:
            return given_s
        # Where the objective is not a time, the slowest configuration may well be the best.
        if input in self._slowest_s and self._case.goal.follows_time:
            return max(MIN_TIMEOUT_S, TIMEOUT_FACTOR * self._slowest_s[input])
        slowest_s = max(self._slowest_s.values(), default=0.0)
        return max(self._effort.first_timeout_s, TIMEOUT_FACTOR * slowest_s)

    def make(self, config: Config, input: int = 0, **effort: Any) -> Request:
        return Request(
            config,
            input,
            timeout_s=self.timeout_s(input),
            proven=bool(self._slowest_s),
            energy="energy_j" in self._case.goal.uses and not input,
            expected=self.expected.get(self._case.inputs[input].key),
            **effort,
        )

    def screening(self, config: Config, leader: Trial | None = None, pace: float = 1.0) -> Request:
        """Far behind a `leader`, a kernel's repeats stop and a program is cut off."""
        goal, command = self._case.goal, self._case.spec.command
        request = self.make(config, max_runs=self.screening_runs, max_s=SCREENING_S)
        if not leader or not goal.follows_time or config == self._case.baseline:
            return request
        slowdown = pace / leader.pace
        if command:
            wall_s = leader.summary["wall_s"] * slowdown
            factor = PRINTED_CUT_OFF_FACTOR if command.time else CUT_OFF_FACTOR
            return replace(request, cut_off_s=max(factor * wall_s, wall_s + CUT_OFF_SLACK_S))
        objective = goal.objective.expression.text
        if objective == "wall_s":  # a launch's device time says nothing of that
            return request
        return replace(request, leader_s=leader.summary[objective] * slowdown)
