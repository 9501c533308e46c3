"""What a configuration must get right before it may lead: other inputs, and many launches."""

from dataclasses import replace

from autotune.model import REPEATED, Config, Outcome, Status, Trial
from autotune.tuning.health import question_device
from autotune.tuning.lab import Lab

SECOND_OPINIONS = 2
CHECK_S = 0.2
REPEAT_S = 0.01
"""A new leader is launched again for this long; it is the race that insists on the full count."""


def establish_baseline(lab: Lab) -> None:
    """Measures and checks the baseline first: it may be what says which results are right."""
    config, trial = lab.case.baseline, lab.ledger.baseline
    if config is None:
        return
    if trial and trial.status is Status.WRONG:
        raise lab.baseline_failed(Outcome(trial.status, reason=trial.reason))
    if not trial or lab.ledger.is_unmeasured(trial):
        trial, outcome = screen(lab, config)
        if trial.status is not Status.OK:
            raise lab.baseline_failed(outcome)
    vet(lab, trial)


def screen(lab: Lab, config: Config) -> tuple[Trial, Outcome]:
    """Measures a configuration now, outside the search's queue, and never cuts it off."""
    request = replace(lab.requests.screening(config), settle=True)
    trial, outcome = lab.measure(request)
    # With several units, a baseline that fails may only have met a broken one.
    for _ in range(SECOND_OPINIONS * (config == lab.case.baseline)):
        why = f"the baseline is {outcome.status} there: {outcome.reason}"
        if outcome.status is not Status.OK and lab.evaluator.retire(outcome.unit, why):
            trial, outcome = lab.measure(request)
    return lab.record_screening(trial, outcome, request), outcome


def vet_leader(lab: Lab) -> None:
    """At once, so that the search does not circle a wrong optimum."""
    while (top := lab.ledger.top) and _lacks(lab, top):
        with lab.stopwatch.phase("checking"):
            vet(lab, top)


def vet(lab: Lab, trial: Trial, *, alone: bool = False) -> Trial:
    """With `alone`, a kernel is checked again as it would be exported, not from a shared build."""
    again = alone and lab.case.spec.opencl is not None
    for input, check in enumerate(lab.case.inputs):
        if input and (again or check.key not in trial.checks) and trial.status is Status.OK:
            effort = {"max_runs": lab.effort.repeats, "max_s": CHECK_S, "alone": alone}
            trial, outcome = lab.measure(
                lab.requests.make(trial.config, input, **effort), lab.run_s(trial)
            )
            if outcome.status is not Status.OK:
                outcome = replace(outcome, reason=f"with {check.label}: {outcome.reason}")
                # Not stored, since the check may be the mistake and could then never be undone.
                if trial.config == lab.case.baseline:
                    raise lab.baseline_failed(outcome)
            checked = replace(trial, checks=trial.checks | {check.key})
            trial = lab.record(trial, outcome, "check", checked, input)
            _question_device(lab, trial, outcome)
    if trial.status is Status.OK and _lacks(lab, trial):
        trial = repeat(lab, trial, REPEAT_S, alone=alone)
    return trial


def repeat(lab: Lab, trial: Trial, max_s: float, *, alone: bool) -> Trial:
    request = lab.requests.make(
        trial.config, max_runs=lab.effort.winner_runs, max_s=max_s, alone=alone
    )
    trial, outcome = lab.measure(request, 2 * lab.run_s(trial))
    trial = lab.record(trial, outcome, "repeat", replace(trial, checks=trial.checks | {REPEATED}))
    if trial.status is not Status.OK and trial.config == lab.case.baseline:
        raise lab.baseline_failed(outcome)
    _question_device(lab, trial, outcome)
    return trial


def _question_device(lab: Lab, trial: Trial, outcome: Outcome) -> None:
    """A second opinion is too dear for a program; there, the watch or the race gives it later."""
    if lab.case.spec.opencl:
        question_device(lab, trial, outcome)


def _lacks(lab: Lab, trial: Trial) -> bool:
    unrepeated = lab.effort.winner_runs > 1 and REPEATED not in trial.checks
    return unrepeated or not lab.ledger.is_checked(trial)
