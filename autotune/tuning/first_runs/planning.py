"""Decides how long each first run may take, and whether it is made again.

Only a run that is left to finish, and is then repeated, shows whether a first run is slow. Until
one has been, both are paid for from small allowances, which a program without slow first runs
uses up. They go first to configurations with a new value, since those are the ones that compile.
"""

import math
from dataclasses import dataclass, field, replace

from autotune.model import Config, Request, Status, Trial, WarmUp
from autotune.study.case import Case
from autotune.targets.capabilities import Capabilities
from autotune.tuning.budget import Budget
from autotune.tuning.first_runs.evidence import LEAST_S, SHORT_RUN_S, Evidence
from autotune.tuning.leaderboard import Leaderboard

WAITING_S, REPEATING_S, SHARE = 50.0, 5.0, 0.02
"""Each of the two allowances is this time, and this share of the run."""
ONE_WAIT = 2 / 3
"""One run gets no more than this share of what is left for waiting."""
COMPILE_RUNS = 100
"""Compiling may take as long as this many runs."""
USUAL_WAIT_S, LONGEST_WAIT_S = 120.0, 3600.0
HEADROOM = 3
"""A first run may need this many times the longest extra time that has been seen."""
UNEVENNESS = 1.25
"""A stored timing is taken to hide no more than this many times that."""
LEAST_TIMEOUT_S, MOST_TIMEOUT_S = 60.0, 600.0
"""A default timeout grows by this much for a first run."""
LONG_REPEATS = 0.25
"""No more than this share of the trials is repeated, if their runs are long."""
SPARE_RUNS = 8
"""A long run is repeated only if the time left would hold this many."""
IDLE_FILLS = 2
COLD_AGAIN = 1.5
"""A trial that takes this many times its known time may have lost its cache."""


@dataclass
class FirstRunPlanner:
    case: Case
    capabilities: Capabilities
    budget: Budget
    leaderboard: Leaderboard
    evidence: Evidence
    waited_s: float = field(default=0.0, init=False)
    """The time lost in waiting for runs that were not compiling."""
    repeated_s: float = field(default=0.0, init=False)
    """The time lost in repeating first runs that were not slow."""
    long_repeats: int = field(default=0, init=False)
    _planned: dict[Config, Request] = field(default_factory=dict, init=False)

    @property
    def is_automatic(self) -> bool:
        return self.capabilities.warmup_runs is None

    @property
    def repeating_left_s(self) -> float:
        return REPEATING_S + SHARE * self.budget.spent_s - self.repeated_s

    @property
    def are_repeats_cheap(self) -> bool:
        return self._usual_s() <= max(SHORT_RUN_S, self.evidence.extra_wall_s / 2)

    def apply(self, request: Request, trial: Trial) -> Request:
        """Adds the plan for the first run, and the time for it to a default timeout."""
        runs, extra_s = self.capabilities.warmup_runs, HEADROOM * self.evidence.extra_wall_s
        if runs == 0:
            return request
        if request.input:
            plan = WarmUp()
        elif runs:
            plan, extra_s = WarmUp(runs, patience_s=math.inf), MOST_TIMEOUT_S
        else:
            plan = self._for_passed(trial) if trial.status is Status.OK else self._for_new(request)
            extra_s = max(extra_s, plan.patience_s)
        if request.proven and not self.case.spec.search.timeout:
            guess_s = min(max(LEAST_TIMEOUT_S, COMPILE_RUNS * self._usual_s()), MOST_TIMEOUT_S)
            request = replace(request, timeout_s=request.timeout_s + max(guess_s, extra_s))
        self._planned[request.config] = request = replace(request, warm_up=plan)
        return request

    def take_planned(self, config: Config) -> Request | None:
        return self._planned.pop(config, None)

    def last_resort_s(self) -> float:
        """If no challenger has ever finished, one is waited for as long as compiling can take."""
        if self.evidence.has_finished_challenger:
            return 0.0
        wait_s = min(COMPILE_RUNS * self._usual_s(), LONGEST_WAIT_S, self.budget.left_s / 3)
        gain_s = wait_s - self.evidence.longest_wait_s
        return wait_s if gain_s > max(self._usual_s(), WAITING_S / 2) else 0.0

    def may_repeat_long_run(self, spare: int = 1) -> bool:
        return self.long_repeats < spare + LONG_REPEATS * self.leaderboard.counts.total()

    def could_lead(self, trial: Trial) -> bool:
        """Whether the trial may be behind only because its one run was a slow first run."""
        goal, evidence, top = self.case.goal, self.evidence, self.leaderboard.top
        if top is None or not goal.slow_is_worse:
            return True
        name = "time_s" if goal.is_time else "wall_s"
        extra_s = UNEVENNESS * (evidence.extra_time_s if goal.is_time else evidence.extra_wall_s)
        return (trial.summary[name] - extra_s) / trial.slowdown < top.summary[name] / top.slowdown

    def _for_passed(self, trial: Trial) -> WarmUp:
        """Another night or another machine may not have the cache that the trial once filled."""
        evidence, wall_s = self.evidence, trial.summary["wall_s"]
        if self.are_repeats_cheap:
            low_s = 0.0 if evidence.expects_more else COLD_AGAIN * wall_s
        else:
            low_s = wall_s + (evidence.extra_wall_s / 2 or math.inf)
        return WarmUp(
            repeat_between_s=(low_s, self.budget.left_s / 3), is_expected=evidence.expects_more
        )

    def _for_new(self, request: Request) -> WarmUp:
        evidence, affordable_s = self.evidence, self.budget.left_s / SPARE_RUNS
        is_novel, is_expected = evidence.is_novel(request.config), evidence.expects_more
        patience_s = self._patience_s(request, is_novel)
        high_s = self.repeating_left_s if is_novel else 0.0
        if is_expected and not self.are_repeats_cheap:
            # A long run is repeated only if it could take the lead. If the program prints its
            # own time, that may not include the compiling at all.
            is_affected = evidence.extra_time_s > evidence.extra_wall_s / 10
            if is_affected and self.may_repeat_long_run():
                high_s = min(self._usual_s(), affordable_s) + evidence.extra_wall_s
            return WarmUp(patience_s=patience_s, repeat_between_s=(0.0, high_s), is_expected=True)
        if is_expected:
            high_s = max(high_s, HEADROOM * (SHORT_RUN_S + evidence.extra_wall_s))
        if_filled_s = affordable_s if evidence.idle_fills < IDLE_FILLS else 0.0
        return WarmUp(
            patience_s=patience_s,
            repeat_between_s=(0.0 if is_expected else LEAST_S, high_s),
            repeat_if_late=True,
            repeat_if_filled_s=if_filled_s,
            is_expected=is_expected,
        )

    def _patience_s(self, request: Request, is_novel: bool) -> float:
        if not request.cut_off_s:
            return 0.0
        budget, evidence, usual_s = self.budget, self.evidence, self._usual_s()
        is_reopened = request.config in self.leaderboard.requeued
        total_s = budget.deadline - budget.started
        left_s = SHARE * (total_s if budget.is_timed else budget.spent_s) - self.waited_s
        if evidence.expects_more or is_novel:
            left_s += min(WAITING_S, total_s / 2)
        slack_s = request.cut_off_s - usual_s
        allowed_s = min(ONE_WAIT * left_s, max(USUAL_WAIT_S, COMPILE_RUNS * usual_s)) - slack_s
        # A wait that adds little to the cut-off's own slack would only use up the allowance.
        waits = [allowed_s if allowed_s > slack_s else 0.0]
        if evidence.expects_more or is_reopened or (is_novel and evidence.is_recurring):
            waits.append(HEADROOM * evidence.extra_wall_s)
        if is_reopened or self.leaderboard.counts[Status.CUT_OFF] > 1:
            waits.append(self.last_resort_s())
        return max(waits)

    def _usual_s(self) -> float:
        usual = self.leaderboard.leader or self.leaderboard.baseline
        return usual.summary.get("wall_s", 0.0) if usual else 0.0
