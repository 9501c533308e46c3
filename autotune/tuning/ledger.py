"""The standings of a search: which trials lead, kept in step with the database."""

from bisect import insort
from collections.abc import Callable, Iterable
from dataclasses import replace

from autotune.model import Config, Finalist, Observation, Status, Trial, Verdict
from autotune.store.journal import Journal
from autotune.study.case import Case
from autotune.study.goal import DURATIONS, Goal

KEPT = 128
"""Only the best trials stay in memory, however long the search."""
DEPTH = 64
"""How many of them are always known."""


def observe(goal: Goal, trial: Trial) -> Observation:
    """A finished trial, with its cost as if the machine had kept its first speed."""
    assert trial.status
    bounded = trial.status is Status.CUT_OFF and goal.objective_uses <= trial.summary.keys()
    measured = trial.status is Status.OK and goal.uses <= trial.summary.keys()
    # A slow spell must not break a limit for it; the race tests the limits as they stand.
    views = [trial.summary, *[at_first_pace(trial)] * (trial.pace > 1 and not trial.quiet)]
    has_cost = bounded or (measured and not all(goal.broken_limit(trial.config, v) for v in views))
    cost = goal.cost(trial.config, at_first_pace(trial)) if has_cost else None
    return Observation(trial.config, trial.status, cost)


def at_first_pace(trial: Trial) -> dict[str, float]:
    summary = trial.summary.items()
    return {name: value / trial.pace if name in DURATIONS else value for name, value in summary}


class Ledger:
    def __init__(self, journal: Journal, case: Case) -> None:
        self._journal = journal
        self._case = case
        self._checks = frozenset(check.key for check in case.inputs[1:])
        self._ranked: list[tuple[float, int, Trial]] = []
        self._horizon = float("inf")
        """Every trial that can win and costs less than this is in `_ranked`."""
        self.counts = journal.counts()
        self.requeued: dict[Config, None] = {}
        """Configurations that were started or measured before, and must be measured (again)."""
        self.baseline = journal.find(case.baseline) if case.baseline else None
        self.listener: Callable[[Observation], None] = lambda _: None
        self.keeps_verdict = False
        """Whether a confirmed verdict stands even if a trial outside its race takes the lead."""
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

    def is_checked(self, trial: Trial) -> bool:
        return self._checks <= trial.checks

    def is_unmeasured(self, trial: Trial) -> bool:
        """Whether it lacks any measurement that the objective or the limits need."""
        return trial.status is not Status.OK or not self._case.goal.uses <= trial.summary.keys()

    def cost(self, trial: Trial) -> float | None:
        """None unless it passed and keeps the limits."""
        return observe(self._case.goal, trial).cost if trial.status is Status.OK else None

    def update(self, before: Trial, after: Trial, log: str | None = None) -> None:
        """Stores a trial's new state, and whatever follows from it."""
        self._journal.save(after, log)
        self.counts.subtract([before.status] if before.status else [])
        self.counts.update([after.status] if after.status else [])
        if after.config == self._case.baseline:
            self.baseline = after
        if after.status is None:
            self.requeued[after.config] = None
        else:
            self.requeued.pop(after.config, None)
            if (before.status, before.summary, before.pace) != (
                after.status,
                after.summary,
                after.pace,
            ):
                self.listener(observe(self._case.goal, after))
        ranked_before = before.status is Status.OK
        if ranked_before:
            self._ranked = [entry for entry in self._ranked if entry[1] != after.id]
        self._insert(after)
        if len(self._ranked) < DEPTH and self._horizon < float("inf"):
            self._rank(self._journal.finished_trials())
        if ranked_before and after.status and self.cost(after) is None:
            self.requeue_cut_off(lambda cut: cut.cut_by == after.id)
        if ranked_before or after == self.top or after is self.baseline:
            self.publish()

    def requeue(self, trial: Trial) -> None:
        self.update(trial, replace(trial, status=None, reason=None, cut_by=None, quiet=False))

    def requeue_cut_off(self, condition: Callable[[Trial], bool]) -> None:
        for trial in self._journal.with_status(Status.CUT_OFF):
            if condition(trial) and self._case.admits(trial.config):
                self.requeue(trial)

    def publish(self) -> None:
        """Keeps the stored verdict true at every commit, so that no reader sees a stale one."""
        if not self._verdict_stands(self._journal.verdict):
            self._journal.set_verdict(self.unconfirmed())

    def unconfirmed(self) -> Verdict:
        leader = self.leader
        if leader is None:
            return Verdict(terms=self._case.terms)
        goal, before, speedup = self._case.goal, self.baseline, None
        if before and not self.is_unmeasured(before):
            costs = [goal.cost(trial.config, at_first_pace(trial)) for trial in (before, leader)]
            speedup = costs[0] / costs[1]
        measurements = {**leader.summary, **goal.metrics(leader.config, leader.summary)}
        best = Finalist(leader.config, leader.summary["time_s"], None, speedup, None, measurements)
        return Verdict("unconfirmed", best, terms=self._case.terms)

    def _verdict_stands(self, verdict: Verdict) -> bool:
        if verdict.kind == "unconfirmed" or not verdict.best or verdict.terms != self._case.terms:
            return False
        for config in (verdict.best.config, *verdict.tied):
            trial = self._journal.find(config)
            allowed = self._case.allows(config, listed=not verdict.compared)
            if not (trial and self.cost(trial) and allowed):
                return False
        raced = [finalist.config for finalist in verdict.finalists]
        leader = self.leader
        return self.keeps_verdict or (leader is not None and leader.config in raced)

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
