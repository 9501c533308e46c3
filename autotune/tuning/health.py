"""Tells a failing configuration from a failing device, by asking one that is known to work.

A failure is stored before the question is asked, and reopened only if the device is to blame. So
no deadline or interruption can let a configuration that was wrong be forgotten.
"""

from autotune.errors import DeviceError
from autotune.model import Outcome, Request, Status, Trial, Verdict
from autotune.tuning.lab import BUILDS, Lab

VARYING_OUTPUT = (
    "If the output differs from run to run, as a time or a date does, give [[command.expect]] a "
    "`pattern` for the part that must be the same."
)
WITNESS_TRIES = 4
"""A witness that is itself racy passes now and then, and on a broken device it never does."""


def measure_again(lab: Lab, request: Request, need_s: float = 0.0) -> tuple[Trial, Outcome]:
    """Measures what has passed before. If that is the baseline, a failure is the device's."""
    while True:
        trial, outcome = lab.measure(request, need_s)
        if outcome.status is Status.OK or trial.config != lab.case.baseline:
            return trial, outcome
        device_failed(lab, trial, outcome)


def question_device(lab: Lab, trial: Trial, outcome: Outcome) -> None:
    """Follows the recording of an outcome of a trial that had passed before."""
    if outcome.status is Status.OK:
        return
    known = [other for other in (lab.ledger.baseline, *lab.ledger.ranked) if other]
    witness = next((other for other in known if other.status is Status.OK), None)
    if witness is None and lab.suspects[outcome.unit] == [trial.id]:
        return
    witness = witness or trial
    is_baseline = witness.config == lab.case.baseline
    fresh = outcome.status is Status.BUILD_FAILED
    for _ in range(1 if is_baseline else WITNESS_TRIES):
        request = lab.requests.make(witness.config, fresh=fresh)
        witness, answers = lab.measure_on([outcome.unit], request)
        outcome = answers[0] if answers else outcome
        if outcome.status is Status.OK:
            lab.record(witness, outcome, "watch", fresh=fresh)
            return
        if not is_baseline:
            witness = lab.record(witness, outcome, "watch")
    device_failed(lab, witness, outcome)


def device_failed(lab: Lab, known: Trial, outcome: Outcome) -> None:
    """Reopens what has failed on the unit, and retires it; raises if it was the last."""
    lab.journal.save(known)
    suspects = [*lab.suspects.pop(outcome.unit, ()), *lab.suspects.pop(BUILDS, ())]
    for suspect in lab.journal.by_ids(suspects):
        if suspect.config != lab.case.baseline:
            lab.ledger.requeue(suspect)
    who = "the baseline" if known.config == lab.case.baseline else "a configuration"
    what = f"{who} that passed before ({known.config}) is now {outcome.status}: {outcome.reason}"
    retired = lab.evaluator.retire(outcome.unit, what)
    verdict = lab.journal.verdict
    if retired:
        lab.warnings.append(f"{outcome.unit} failed and was retired: {what}")
    elif verdict.best and verdict.best.config == known.config:
        lab.journal.set_verdict(Verdict(terms=lab.case.terms))  # until it has passed again
    lab.journal.commit()
    if not retired:
        hint = ""
        if outcome.status is Status.TIMEOUT:
            hint = " If it is only slow, raise [search] timeout."
        elif outcome.status is Status.WRONG and lab.case.spec.command:
            hint = f" {VARYING_OUTPUT}"
        raise DeviceError(
            f"{what}\nThe device or the machine is at fault, unless that configuration is itself "
            f"unreliable. No candidate is blamed; run again to resume.{hint}"
        )
