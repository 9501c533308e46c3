"""Finds the slow first runs in what was measured, and takes back what they have caused."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from autotune.model import IN_DOUBT, Outcome, Request, Sample, Status, Trial
from autotune.store.journal import Journal
from autotune.tuning.confirm.statistics import summarize
from autotune.tuning.first_runs.evidence import LEAST_SHARE, SHORT_RUN_S, Evidence
from autotune.tuning.first_runs.planning import IDLE_FILLS, FirstRunPlanner
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.progress import Reporter

LATER_RUNS = 3
"""A lone first run is judged once there are this many later ones."""
CLEARLY_SLOWER = 1.15
"""One fewer will do for a first run that took this many times as long."""
REOPEN_FACTOR = 2
"""A run may have been stopped while compiling, unless it had this many times the extra time."""
NOTED_S = 0.5
LEAST_RUN_S = 0.015
"""With its folder, its start and its check, even the shortest run costs about this much."""


@dataclass
class FirstRunRecognizer:
    journal: Journal
    leaderboard: Leaderboard
    planner: FirstRunPlanner
    reporter: Reporter
    found: int = field(default=0, init=False)
    """How many slow first runs this run has found."""
    _followed: int = field(default=0, init=False)
    _earlier: dict[int, Trial] = field(default_factory=dict, init=False)
    _retried: set[int] = field(default_factory=set, init=False)
    _screened_s: dict[int, float] = field(default_factory=dict, init=False)
    """The wall times of this run's screenings, in order."""
    _has_noted: bool = field(default=False, init=False)

    @property
    def evidence(self) -> Evidence:
        return self.planner.evidence

    def sort(self, trial: Trial, outcome: Outcome) -> tuple[Trial, Outcome]:
        """Stores a repeated first run as a warm-up if it was slow, and otherwise as it is."""
        first, request = outcome.first_run, self.planner.take_planned(trial.config)
        if earlier := self._earlier.pop(trial.id, None):
            self._judge_earlier(earlier, trial, outcome)
        if outcome.status is Status.CUT_OFF and request and self.planner.is_automatic:
            return self._cut_off(trial, outcome, request), outcome
        if first is None or not outcome.timed:
            return trial, outcome
        later = outcome.timed[0]
        if self.planner.is_automatic and self._judge(trial, first, later, filled=outcome.filled):
            return trial, replace(outcome, samples=(replace(first, warmup=True), *outcome.samples))
        if not first.warmup:
            return trial, replace(outcome, samples=(first, *outcome.samples))
        # It was made again only because its files were watched.
        return trial, replace(outcome, elapsed_s=max(outcome.elapsed_s - first.wall_s, 0.0))

    def expect_repeat(self, trial: Trial) -> None:
        """Says that a trial's only run is to be judged by its next one."""
        self._earlier[trial.id] = trial

    def revise(self, before: Trial, after: Trial, stage: str, slowdown: float) -> Trial:
        """The race and the drift monitor repeat a trial anyway, which tests its first run."""
        is_due = stage != "search" and before.runs <= LATER_RUNS <= after.runs
        is_due &= math.isclose(slowdown, after.slowdown, rel_tol=LEAST_SHARE)
        if not (self.planner.is_automatic and is_due and after.status is Status.OK):
            return after
        runs = self.journal.recent_runs(after.id, after.runs)
        if len(runs) < after.runs or runs[0].stage != "search" or runs[1].stage == "search":
            return after
        first, *later = (run.sample for run in runs)
        if not (_stands_out(first, later) and self.evidence.is_slow(first, later[0])):
            return after
        if stage == "watch" and self._may_be_drift(after, first.wall_s / later[0].wall_s):
            return after
        self._found_slow(after, first, later[0])
        self.journal.mark_first_as_warmup(after)
        summary = {**after.summary, **summarize(later, screening=True)}
        summary["run_s"] = max(summary["run_s"] - first.wall_s, 0.0) + summary["wall_s"]
        return replace(after, summary=summary)

    def follow_up(self, trial: Trial, outcome: Outcome, stage: str) -> None:
        """Call this once the trial is stored. A new slow first run may reopen other trials."""
        if stage == "search" and self.planner.is_automatic:
            self.evidence.screened(trial, filled=outcome.filled)
            self._retry_if_cached(trial, outcome)
            if "wall_s" in trial.summary:
                self._screened_s[trial.id] = trial.summary["wall_s"]
        if self.found > self._followed:
            self._followed = self.found
            self._reopen_cut_off()
            if stage in ("confirm", "repeat") and not outcome.first_run:
                self._return_to_search()

    def _judge_earlier(self, earlier: Trial, trial: Trial, outcome: Outcome) -> None:
        scale, summary = trial.slowdown / earlier.slowdown, earlier.summary
        first = Sample(summary["time_s"] * scale, {"wall_s": summary["wall_s"] * scale})
        if outcome.status is Status.CUT_OFF:
            self.evidence.found_ordinary(filled=True)
        elif outcome.timed and self._judge(trial, first, outcome.timed[0]):
            self.journal.mark_first_as_warmup(trial)
            if earlier.status is Status.CUT_OFF:  # It may have compiled for all of its time.
                self.evidence.found_slow(trial, first, Sample(0.0))

    def _may_be_drift(self, control: Trial, factor: float) -> bool:
        """A machine that was slower during the control's first run also slowed the next trials."""
        others = [wall_s for id, wall_s in self._screened_s.items() if id != control.id]
        if control.id not in self._screened_s or not others:
            return True
        return median(others[:3]) > math.sqrt(factor) * median(others[-5:])

    def _retry_if_cached(self, trial: Trial, outcome: Outcome) -> None:
        """A run that was cut off after it left new files may have compiled, and now be quick."""
        is_unfinished = trial.status is Status.CUT_OFF and not trial.runs and trial.summary
        may_be_cached = outcome.filled and self.evidence.idle_fills < IDLE_FILLS
        if is_unfinished and may_be_cached and trial.id not in self._retried:
            self._retried.add(trial.id)
            self.expect_repeat(trial)
            self.leaderboard.requeue(trial)

    def _judge(self, trial: Trial, first: Sample, later: Sample, *, filled: bool = False) -> bool:
        """Takes in a first run and the repeat that was made for it. Says if the first was slow."""
        self.planner.long_repeats += later.wall_s > SHORT_RUN_S
        if self.evidence.is_slow(first, later):
            self._found_slow(trial, first, later)
            return True
        self.evidence.found_ordinary(filled=filled)
        self.planner.repeated_s += max(trial.summary.get("run_s", later.wall_s), LEAST_RUN_S)
        return False

    def _reopen_cut_off(self) -> None:
        """Has the trials measured again that may have been stopped while they compiled."""
        if leader := self.leaderboard.leader:
            needed_s = leader.summary["wall_s"] + REOPEN_FACTOR * self.evidence.extra_wall_s

            def was_hasty(trial: Trial) -> bool:
                had_s = trial.summary.get("wall_s", 0.0) + trial.summary.get("waited_s", 0.0)
                return not trial.runs and had_s < needed_s

            self.leaderboard.requeue_cut_off(was_hasty)

    def _return_to_search(self) -> None:
        """A trial in doubt interrupts the race, so that the lone first runs are reviewed."""
        lone = (t for t in self.leaderboard.ranked if t.runs == 1 and IN_DOUBT not in t.checks)
        trial = next(lone, None)
        if trial and self.evidence.is_recurring and self.planner.could_lead(trial):
            self.expect_repeat(trial)
            self.leaderboard.doubt(trial, trial.slowdown)

    def _cut_off(self, trial: Trial, outcome: Outcome, request: Request) -> Trial:
        self.evidence.found_cut_off()
        if first := outcome.first_run:
            if not self.evidence.trusts(outcome.filled):
                self.planner.waited_s += first.wall_s
        elif patience_s := request.warm_up.patience_s:
            self.planner.waited_s += patience_s
            return replace(trial, summary={**trial.summary, "waited_s": patience_s})
        return trial

    def _found_slow(self, trial: Trial, first: Sample, later: Sample) -> None:
        self.evidence.found_slow(trial, first, later)
        self.found += 1
        if first.wall_s - later.wall_s > NOTED_S and not self._has_noted:
            self._has_noted = True
            self.reporter.note(
                f"The first run of {trial.config} took {first.wall_s:.3g} s, and a later one "
                f"{later.wall_s:.3g} s. Such runs are stored as warm-ups, and not as timings."
            )


def _stands_out(first: Sample, later: Sequence[Sample]) -> bool:
    """Whether the first run exceeds all the later ones by more than they differ."""
    clocks = [[s.wall_s for s in (first, *later)], [s.time_s for s in (first, *later)]]
    least = 1.0 if len(later) >= LATER_RUNS else CLEARLY_SLOWER
    return any(
        first_s > max(least * max(rest), max(rest) + 3 * (max(rest) - min(rest)))
        for first_s, *rest in clocks
    )
