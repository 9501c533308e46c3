"""Before the race, measures again the trials that a slow first run may have kept out of it."""

from contextlib import suppress
from dataclasses import dataclass, field

from autotune.model import Request, Status, Trial
from autotune.store.journal import Journal
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.first_runs.evidence import CREDIT, screening_of
from autotune.tuning.first_runs.planning import SPARE_RUNS
from autotune.tuning.first_runs.recognition import FirstRunRecognizer
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.recorder import Recorder
from autotune.tuning.runner import TrialRunner
from autotune.tuning.search.screening import Screening
from autotune.tuning.validation import Validator

SPARE_S, SPARE_REPEATS = 10.0, 4
"""The review may spend this time, and repeat this many long runs, beyond the search's share."""
ALL_CUT_OFF = (
    "Every challenger was cut off, far behind the leader. If the program needs a very long time to "
    "compile when it first meets a setting, put `warmup = 1` in [command]."
)


@dataclass
class FirstRunReview:
    journal: Journal
    leaderboard: Leaderboard
    recognizer: FirstRunRecognizer
    runner: TrialRunner
    recorder: Recorder
    validator: Validator
    _reviewed: int = field(default=0, init=False)
    """How many slow first runs had been found at the last review."""

    def __post_init__(self) -> None:
        self.planner, self.evidence = self.recognizer.planner, self.recognizer.evidence
        self.case = self.planner.case
        self.screening = Screening(self.case, self.planner.capabilities)

    def run(self) -> None:
        if not self.planner.is_automatic:
            return
        is_open = self.leaderboard.verdict.kind == "unconfirmed"
        with suppress(OutOfTimeError):
            self._retry_cut_off()
            if is_open:
                self._test_best_challenger()
            if is_open or self.recognizer.found > self._reviewed:
                self._repeat_lone_runs()
        self._reviewed = self.recognizer.found
        cut_off = self.leaderboard.counts[Status.CUT_OFF]
        if cut_off > 1 and not self.evidence.has_finished_challenger:
            self.recognizer.reporter.warn_at_end(ALL_CUT_OFF)
        self.validator.validate_leader()

    def _retry_cut_off(self) -> None:
        """If every challenger has been cut off, one of them gets the planner's last resort."""
        leader = self.leaderboard.leader
        cut_off = self.journal.with_status(Status.CUT_OFF) if self.planner.last_resort_s() else []
        trial = next((trial for trial in cut_off if self.case.admits(trial.config)), None)
        if trial and leader:
            self.leaderboard.requeue(trial)
            self._screen(self.screening.against(leader, trial.config, trial.slowdown))

    def _test_best_challenger(self) -> None:
        """The baseline may lead only because it was cached, and then no race would show it."""
        ranked = self.leaderboard.ranked
        if len(ranked) < 2 or ranked[0].config != self.case.baseline:
            return
        if all(trial.runs == 1 for trial in ranked[1:]) and self._has_time_for(ranked[1]):
            self._was_slow(ranked[1])

    def _has_time_for(self, trial: Trial) -> bool:
        spare_s = SPARE_RUNS * self.runner.run_s(self.leaderboard.top)
        return self.runner.budget.left_s > self.runner.run_s(trial) + spare_s

    def _repeat_lone_runs(self) -> None:
        """The top comes first, since it says which others matter, and then the likeliest."""
        top, suspects, ordinary = self.leaderboard.top, self.evidence.suspects, 0
        lone = [t for t in self.journal.finished_trials() if t.status is Status.OK and t.runs == 1]
        lone.sort(key=lambda t: (t != top, t.id not in suspects, t.summary["time_s"] / t.slowdown))
        for trial in lone:
            if self.case.admits(trial.config) and self._is_worthwhile(trial, ordinary):
                ordinary = 0 if self._was_slow(trial) else ordinary + 1

    def _is_worthwhile(self, trial: Trial, ordinary: int) -> bool:
        """`ordinary` is the number of first runs in a row that have proved not to be slow."""
        evidence, planner = self.evidence, self.planner
        is_suspect, run = trial.id in evidence.suspects, screening_of(trial)
        if not self._has_time_for(trial):
            return False
        is_affordable = run.wall_s <= planner.repeating_left_s + SPARE_S
        if is_suspect and is_affordable and run.may_hide_compiling:
            return True
        if not evidence.is_recurring or (ordinary >= CREDIT and not is_suspect):
            return False
        if trial.config == self.case.baseline:  # The race repeats it, unless there is none.
            return planner.are_repeats_cheap
        if not planner.could_lead(trial):
            return False
        return planner.are_repeats_cheap or planner.may_repeat_long_run(SPARE_REPEATS)

    def _was_slow(self, trial: Trial) -> bool:
        found = self.recognizer.found
        self.recognizer.expect_repeat(trial)
        self._screen(self.screening.in_full(trial.config))
        return self.recognizer.found > found

    def _screen(self, request: Request) -> None:
        self.recorder.record_screening(*self.runner.measure(request), request)
