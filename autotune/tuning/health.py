"""Tells a failing configuration from a failing device, by asking one that is known to work."""

from autotune.errors import DeviceError
from autotune.model import Outcome, Request, Status, Trial, Verdict
from autotune.tuning.lab import Lab


def measure_again(lab: Lab, request: Request, need_s: float = 0.0) -> tuple[Trial, Outcome]:
    """Measures a configuration that has passed before. A failure that comes back is its own."""
    while True:
        trial, outcome = lab.measure(request, need_s)
        if outcome.status is Status.OK or is_to_blame(lab, trial, outcome):
            return trial, outcome


def is_to_blame(lab: Lab, trial: Trial, outcome: Outcome) -> bool:
    """False if its unit was at fault and is now retired; raises if that was the last unit."""
    if trial.config != lab.case.baseline:
        known = [other for other in (lab.ledger.baseline, *lab.ledger.ranked) if other]
        witness = next((o for o in known if o.id != trial.id and o.status is Status.OK), None)
        if witness is None and not lab.suspects[outcome.unit]:
            return True
        if witness:
            witness, answers = lab.measure_on([outcome.unit], lab.request(witness.config))
            if answers and answers[0].status is Status.OK:
                lab.record(witness, answers[0], "watch")
                return True
            lab.journal.save(witness)
            lab.journal.save(trial)
            trial, outcome = witness, answers[0] if answers else outcome
    _device_failed(lab, trial, outcome)
    return False


def _device_failed(lab: Lab, known: Trial, outcome: Outcome) -> None:
    suspects = [*lab.suspects.pop(outcome.unit, ()), *lab.suspects.pop("", ())]
    for suspect in lab.journal.by_ids(suspects):
        if suspect.config != lab.case.baseline:
            lab.ledger.requeue(suspect)
    lab.journal.save(known)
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
        raise DeviceError(
            f"{what}\nThe device or the machine is at fault, unless that configuration is itself "
            "unreliable. No candidate is blamed; run again to resume."
        )
