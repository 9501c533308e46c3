"""Picks up what earlier runs left: interrupted trials, and rejections that no longer hold."""

from dataclasses import replace

from autotune.model import Status, Trial
from autotune.study import fingerprint
from autotune.tuning.lab import Lab

DIED_TWICE = "the whole tuner died twice while this ran; it may be what freezes the machine"
SUSPICIOUS_FAILURES = 3


def recover(lab: Lab) -> None:
    journal, ledger, case = lab.journal, lab.ledger, lab.case
    if journal.previous and journal.previous.fingerprint != case.fingerprint:
        changed = ", ".join(fingerprint.changed(journal.previous.parts, case.parts))
        lab.warn(
            f"Changed since the last run: {changed}. The trials from before the change stay "
            "stored and guide the search, but cannot win."
        )
    for trial in journal.count_deaths(exempt=case.baseline):
        ledger.update(trial, replace(trial, status=Status.CRASHED, reason=DIED_TWICE))
    _reopen_unexplained_failures(lab)
    for trial in journal.trials():
        if trial.config != case.baseline and _is_outdated(lab, trial) and case.admits(trial.config):
            ledger.requeue(trial)
    ledger.requeue_cut_off(lambda cut: not _still_stands(lab, cut.cut_by))
    ledger.publish()
    journal.commit()


def _reopen_unexplained_failures(lab: Lab) -> None:
    """A run that was stopped in a string of failures never learned if the device was to blame."""
    *earlier, _ = lab.journal.runs()
    if earlier and earlier[-1].ending != "done":
        failed = [t for t in lab.journal.since_last_pass() if t.status is not Status.CUT_OFF]
        for trial in failed if len(failed) >= SUSPICIOUS_FAILURES else ():
            final = trial.status is Status.WRONG or trial.reason == DIED_TWICE
            if not final and trial.config != lab.case.baseline and lab.case.admits(trial.config):
                lab.ledger.requeue(trial)


def _is_outdated(lab: Lab, trial: Trial) -> bool:
    search = lab.case.spec.search
    if trial.status is Status.TIMEOUT:
        limits = {"timeout_s": search.timeout, "build_timeout_s": search.build_timeout}
        return any(new and new > trial.summary.get(name, new) for name, new in limits.items())
    return trial.status is None or (trial.status is Status.OK and lab.ledger.is_unmeasured(trial))


def _still_stands(lab: Lab, leader_id: int | None) -> bool:
    """Whether a trial that others were cut off against could still beat them."""
    found = lab.journal.by_ids([leader_id or 0])
    can_win = bool(found and lab.ledger.cost(found[0]) and lab.case.admits(found[0].config))
    return can_win and lab.case.goal.follows_time
