"""Screening is a configuration's first measurement. It ends early if that is far behind."""

from dataclasses import dataclass, replace

from autotune.model import Config, Request, Trial
from autotune.study.case import Case
from autotune.targets.capabilities import Capabilities

CUT_OFF_SLACK_S = 2.0
SCREENING_S = 1.0


@dataclass(frozen=True)
class Screening:
    case: Case
    capabilities: Capabilities

    @property
    def runs(self) -> int:
        capabilities = self.capabilities
        return capabilities.tail_runs if self.case.goal.uses_tail else capabilities.screening_runs

    def in_full(self, config: Config) -> Request:
        return Request(config, max_runs=self.runs, max_s=SCREENING_S)

    def against(self, leader: Trial | None, config: Config, slowdown: float) -> Request:
        """Far behind the leader, a run is cut off if it can be, and otherwise not repeated."""
        goal, request = self.case.goal, self.in_full(config)
        if not leader or not goal.slow_is_worse or config in (self.case.baseline, leader.config):
            return request
        scale = slowdown / leader.slowdown
        if factor := self.capabilities.cut_off_factor:
            wall_s = leader.summary["wall_s"] * scale
            return replace(request, cut_off_s=max(factor * wall_s, wall_s + CUT_OFF_SLACK_S))
        objective = goal.objective.expression.text
        if objective == "wall_s":  # Repeats stop by the device's time, which says nothing of this.
            return request
        return replace(request, leader_s=leader.summary[objective] * scale)
