"""Picks up what earlier runs left: interrupted trials, and rejections that no longer hold."""

from dataclasses import replace

from autotune.model import IN_DOUBT, Status, Trial
from autotune.store.journal import Journal
from autotune.study import fingerprint
from autotune.study.case import Case
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.progress import Reporter

DIED_TWICE = "the whole tuner died twice while this ran; it may be what freezes the machine"
SUSPICIOUS_FAILURES = 3


def recover(case: Case, journal: Journal, leaderboard: Leaderboard, reporter: Reporter) -> None:
    if journal.changed:
        changed = fingerprint.listing(journal.changed)
        reporter.warn(
            f"Changed since the last run: {changed}. The trials from before the change stay "
            "stored and guide the search, but cannot win."
        )
    for trial in journal.count_deaths(exempt=case.baseline):
        leaderboard.update(trial, replace(trial, status=Status.CRASHED, reason=DIED_TWICE))

    def reopen(trial: Trial) -> None:
        if trial.config != case.baseline and case.admits(trial.config):
            leaderboard.requeue(trial)

    for trial in _unexplained_failures(journal):
        reopen(trial)
    for trial in journal.trials():
        if _is_outdated(trial, case, leaderboard):
            reopen(trial)
        elif trial.status is Status.OK and IN_DOUBT in trial.checks and case.admits(trial.config):
            leaderboard.doubt(trial, trial.slowdown)

    def leader_is_gone(cut_off: Trial) -> bool:
        """Whether the trial that this one was cut off against can no longer beat it."""
        found = journal.by_ids([cut_off.cut_by or 0])
        can_win = found and leaderboard.cost(found[0]) and case.admits(found[0].config)
        return not (can_win and case.goal.slow_is_worse)

    leaderboard.requeue_cut_off(leader_is_gone)
    leaderboard.publish()
    journal.commit()


def _unexplained_failures(journal: Journal) -> list[Trial]:
    """A run that was stopped during a streak of failures never learned if the device had died."""
    *earlier, _ = journal.runs()
    if not earlier or earlier[-1].ending == "done":
        return []
    failed = [trial for trial in journal.since_last_pass() if trial.status is not Status.CUT_OFF]
    if len(failed) < SUSPICIOUS_FAILURES:
        return []
    return [t for t in failed if t.status is not Status.WRONG and t.reason != DIED_TWICE]


def _is_outdated(trial: Trial, case: Case, leaderboard: Leaderboard) -> bool:
    search = case.spec.search
    if trial.status is Status.TIMEOUT:
        limits = {"timeout_s": search.timeout, "build_timeout_s": search.build_timeout}
        return any(new and new > trial.summary.get(name, new) for name, new in limits.items())
    return trial.status is None or (trial.status is Status.OK and leaderboard.is_unmeasured(trial))
