"""The one owner of the standings: who leads, who is out, and which verdict is stored."""

from bisect import insort
from collections.abc import Callable, Iterable, KeysView, Mapping
from dataclasses import replace
from heapq import nsmallest

from autotune.model import (
    FAILED_AS_BASELINE,
    IN_DOUBT,
    PASSED_MERGED,
    Config,
    Finalist,
    Observation,
    Status,
    Trial,
    Verdict,
)
from autotune.store.journal import Journal
from autotune.study.case import Case
from autotune.study.goal import DURATIONS, Goal

KEPT = 128
"""Only this many of the best trials stay in memory, however long the search."""
DEPTH = 64
"""If rejections leave fewer than this in memory, the ranking is read from the database again."""


def observe(goal: Goal, trial: Trial) -> Observation:
    """Gives a finished trial the cost that it would have had if the machine had not drifted."""
    assert trial.status
    bounded = trial.status is Status.CUT_OFF and goal.objective_uses <= trial.summary.keys()
    measured = trial.status is Status.OK and goal.uses <= trial.summary.keys()
    # A trial that was measured while the machine was slow may exceed a limit only for that reason,
    # so it is judged by its corrected figures too. The race then tests the limit on real figures.
    views = [
        trial.summary,
        *[without_slowdown(trial)] * (trial.slowdown > 1 and not trial.remeasured),
    ]
    has_cost = bounded or (measured and not all(goal.broken_limit(trial.config, v) for v in views))
    cost = goal.cost(trial.config, without_slowdown(trial)) if has_cost else None
    costs = goal.costs(trial.config, without_slowdown(trial)) if cost and goal.has_front else ()
    return Observation(trial.config, trial.status, cost, costs=costs)


def without_slowdown(trial: Trial) -> dict[str, float]:
    return corrected_for(trial.slowdown, trial.summary)


def corrected_for(slowdown: float, measurements: Mapping[str, float]) -> dict[str, float]:
    own = measurements.items()
    return {name: value / slowdown if name in DURATIONS else value for name, value in own}


def _measurement(trial: Trial) -> object:
    return trial.status, trial.summary, trial.slowdown


class Leaderboard:
    def __init__(self, journal: Journal, case: Case) -> None:
        self._journal = journal
        self._case = case
        self._checks = frozenset(check.key for check in case.inputs[1:])
        self._ranked: list[tuple[float, int, Trial]] = []
        self._horizon = float("inf")
        """Every trial that can win and costs less than this is in `_ranked`."""
        self._requeued: dict[Config, None] = {}
        self._changes: list[Observation] = []
        self._faults = journal.faults(own=False)
        """The faults that other problems have shown. This search's own are in its trials."""
        self.counts = journal.counts()
        self.baseline = journal.find(case.baseline) if case.baseline else None
        self._keeps_verdict = False
        self._rank(journal.finished_trials())

    @property
    def ranked(self) -> list[Trial]:
        """The trials that could win, best first."""
        return [trial for _, _, trial in self._ranked]

    @property
    def top(self) -> Trial | None:
        return self._ranked[0][2] if self._ranked else None

    @property
    def leader(self) -> Trial | None:
        """The best of those that have passed every check."""
        return next((trial for _, _, trial in self._ranked if self.is_checked(trial)), None)

    @property
    def requeued(self) -> KeysView[Config]:
        """The configurations that were started or measured before, and must be measured again."""
        return self._requeued.keys()

    @property
    def verdict(self) -> Verdict:
        return self._journal.verdict

    def find(self, config: Config) -> Trial | None:
        return self._journal.find(config)

    def ranked_further(self, count: int) -> list[Trial]:
        """Like `ranked`, but reads the database for as many more as are not kept in memory."""
        if self._horizon == float("inf"):
            return self.ranked
        costs = ((self.cost(trial), trial.id, trial) for trial in self._journal.finished_trials())
        able = (entry for entry in costs if entry[0] and self._case.admits(entry[2].config))
        return [trial for _, _, trial in nsmallest(count, able)]

    def take_changes(self) -> list[Observation]:
        """What has been learned of trials since the last call, oldest first."""
        changes, self._changes = self._changes, []
        return changes

    def failed_as_baseline(self, trial: Trial) -> bool:
        """Format 0001 has no mark for this, but a search's first trial was its baseline."""
        return FAILED_AS_BASELINE in trial.checks or trial.id == next(self._journal.trials()).id

    def is_checked(self, trial: Trial) -> bool:
        return self._checks <= trial.checks

    def is_unmeasured(self, trial: Trial) -> bool:
        """Whether it lacks any measurement that the objective or the limits need."""
        return trial.status is not Status.OK or not self._case.goal.uses <= trial.summary.keys()

    def cost(self, trial: Trial) -> float | None:
        """Returns None unless the trial passed, keeps the limits and has no fault elsewhere."""
        return self.observe(trial).cost if trial.status is Status.OK else None

    def observe(self, trial: Trial) -> Observation:
        if fault := self._faults.get(trial.config.key):
            return Observation(trial.config, fault.status, None)
        return observe(self._case.goal, trial)

    def why_out(self, trial: Trial) -> str | None:
        """Says why a finished trial cannot win, if it cannot."""
        if fault := self._faults.get(trial.config.key):
            return f"it {fault}"
        if self.is_unmeasured(trial):
            return trial.reason
        return self._case.goal.broken_limit(trial.config, trial.summary)

    def update(self, before: Trial, after: Trial, log: str | None = None) -> None:
        """Stores a trial's new state, and whatever follows from it."""
        self._journal.save(after, log)
        self.counts.subtract([before.status] if before.status else [])
        self.counts.update([after.status] if after.status else [])
        if after.config == self._case.baseline:
            self.baseline = after
        if after.status is None or (after.status is Status.OK and IN_DOUBT in after.checks):
            self._requeued[after.config] = None
        else:
            self._requeued.pop(after.config, None)
            if _measurement(before) != _measurement(after):
                self._changes.append(self.observe(after))
        ranked_before = before.status is Status.OK
        if ranked_before:
            self._ranked = [entry for entry in self._ranked if entry[1] != after.id]
        self._insert(after)
        if len(self._ranked) < DEPTH and self._horizon < float("inf"):
            self._rank(self._journal.finished_trials())
        if ranked_before and after.status and self.cost(after) is None:
            self.requeue_cut_off(lambda cut: cut.cut_by == after.id)
        only_ran = ranked_before and replace(before, runs=after.runs) == after
        if not only_ran and (
            ranked_before or after is self.baseline or self._may_be_exported(after)
        ):
            self.publish()

    def reconsider(self, config: Config) -> None:
        """Call this when the faults that other problems have shown for it have changed."""
        if trial := self._journal.find(config):
            self._rank(self._journal.finished_trials())
            self.requeue_cut_off(lambda cut: cut.cut_by == trial.id)
            self.publish()

    def requeue(self, trial: Trial) -> None:
        """Forgets the trial's outcome, and has it measured again."""
        self.update(trial, replace(trial, status=None, reason=None, cut_by=None, remeasured=False))

    def doubt(self, trial: Trial, slowdown: float) -> None:
        """Has a passed trial measured again. It stays ranked meanwhile, in case time runs out."""
        checks = trial.checks | {IN_DOUBT}
        self.update(trial, replace(trial, checks=checks, slowdown=slowdown, remeasured=False))

    def requeue_cut_off(self, condition: Callable[[Trial], bool]) -> None:
        for trial in self._journal.with_status(Status.CUT_OFF):
            if condition(trial) and self._case.admits(trial.config):
                self.requeue(trial)

    def publish(self) -> None:
        """Replaces the stored verdict if it no longer holds, so that no reader sees a stale one."""
        if not self._verdict_stands(self._journal.verdict):
            self._journal.set_verdict(self._unconfirmed())

    def announce(self, verdict: Verdict) -> None:
        self._journal.set_verdict(verdict)
        self._journal.commit()

    def withdraw_verdict(self) -> None:
        self.announce(Verdict(terms=self._case.terms))

    def keep_verdict(self) -> None:
        """Lets a confirmed verdict stand even if a trial outside its race takes the lead."""
        self._keeps_verdict = True

    def _may_be_exported(self, trial: Trial) -> bool:
        return trial == next((t for _, _, t in self._ranked if PASSED_MERGED not in t.checks), None)

    def _unconfirmed(self) -> Verdict:
        """This can be exported, so its best must have passed as a user would build it."""
        able = (t for _, _, t in self._ranked if PASSED_MERGED not in t.checks)
        if (leader := next(filter(self.is_checked, able), None)) is None:
            return Verdict(terms=self._case.terms)
        goal, before, speedup = self._case.goal, self.baseline, None
        if before and not self.is_unmeasured(before):
            costs = [goal.cost(trial.config, without_slowdown(trial)) for trial in (before, leader)]
            speedup = costs[0] / costs[1]
        measurements = {**leader.summary, **goal.metrics(leader.config, leader.summary)}
        best = Finalist(leader.config, leader.summary["time_s"], None, speedup, None, measurements)
        return Verdict("unconfirmed", best, terms=self._case.terms)

    def _verdict_stands(self, verdict: Verdict) -> bool:
        if verdict.kind == "unconfirmed" or not verdict.best or verdict.terms != self._case.terms:
            return False
        front = (point.finalist.config for point in verdict.front)
        for config in (verdict.best.config, *verdict.tied, *front):
            trial = self._journal.find(config)
            allowed = self._case.allows(config, listed=not verdict.compared)
            if not (trial and self.cost(trial) and allowed):
                return False
        raced = [finalist.config for finalist in verdict.finalists]
        leader = self.leader
        return self._keeps_verdict or (leader is not None and leader.config in raced)

    def _rank(self, trials: Iterable[Trial]) -> None:
        self._ranked, self._horizon = [], float("inf")
        for trial in trials:
            self._insert(trial)

    def _insert(self, trial: Trial) -> None:
        cost = self.cost(trial)
        if cost is not None and cost < self._horizon and self._case.admits(trial.config):
            insort(self._ranked, (cost, trial.id, trial))
            if len(self._ranked) > KEPT:
                self._horizon = self._ranked.pop()[0]
