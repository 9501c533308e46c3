"""Chooses who enters the race."""

import math
from dataclasses import replace

from autotune.model import Status, Trial
from autotune.tuning.health import measure_again, question_device
from autotune.tuning.judge import MIN_ROUNDS
from autotune.tuning.lab import Lab
from autotune.tuning.statistics import summarize
from autotune.tuning.vetting import vet, vet_leader

MAX_CHALLENGERS = 7
MAX_CONTENDERS = 12
MAX_RESCREENED = 48
SAME_PACE = 1.1
UNEVENNESS = 0.25
"""A slowdown is not the same for all: after a fivefold one, a correction may be off by half."""
LONG_RUN_S = 10.0
MIN_RACE_S = 30.0


def contenders(lab: Lab) -> list[Trial]:
    """The trials near enough to the best that noise could have misplaced them."""
    ranked = lab.ledger.ranked[:MAX_CONTENDERS]
    if not ranked:
        return []
    # Short runs on a CPU are both the noisiest and the cheapest to repeat.
    noisy = lab.case.device.type != "gpu" or lab.case.spec.command
    reach = 1.3 if noisy and lab.run_s(ranked[0]) < LONG_RUN_S else 1.1
    costs = [lab.ledger.cost(trial) or math.inf for trial in ranked]
    return [trial for trial, cost in zip(ranked, costs, strict=True) if cost <= costs[0] * reach]


def heat_runs(lab: Lab, trial: Trial) -> int:
    """A finalist's runs in one round: enough to see a tail, and to resolve the timer's steps."""
    runs = lab.effort.tail_runs if lab.case.goal.minds_the_tail else lab.effort.heat_runs
    ticks = trial.summary["time_s"] / (lab.case.device.timer_resolution_s or 1e-12)
    return max(runs, min(math.ceil(1000 / ticks), 200))


def reserve_s(lab: Lab) -> float:
    """The part of a time budget that the search must leave for the race."""
    leader = lab.ledger.leader
    if not (lab.budget.is_timed and leader):
        return 0.0
    typical_s = (2 * lab.run_s(leader) + lab.run_s(lab.ledger.baseline or leader)) / 3
    overhead_s = lab.effort.race_overhead_s
    if overhead_s:  # setting up for the baseline has shown what a new process and a build cost
        overhead_s = max(overhead_s, 3 * lab.stopwatch.read().get("baseline", 0.0))
    overhead_s += typical_s * (len(lab.case.inputs) - 1)
    return lab.budget.reserve_s(typical_s * heat_runs(lab, leader), overhead_s)


def race_allowance_s(lab: Lab) -> float:
    """Without a deadline, a race may take half as long as the search's measuring did."""
    if lab.budget.is_timed:
        return lab.budget.left_s
    return max(MIN_RACE_S, lab.ledger.counts.total() * lab.run_s(lab.ledger.top) / 2)


def rescreen(lab: Lab) -> None:
    """Measures contenders again if builders disturbed them or the machine's pace has changed."""
    for _ in range(MAX_RESCREENED):
        trial = next((trial for trial in _doubtful(lab) if not trial.quiet), None)
        runs = lab.requests.screening_runs
        if (
            trial is None
            or lab.budget.left_s < 12 * runs * lab.run_s(trial) + lab.effort.race_overhead_s
        ):
            break
        request = lab.requests.make(trial.config, max_runs=runs, max_s=1.0, alone=True)
        trial, outcome = measure_again(lab, request)
        if outcome.status is not Status.OK:
            question_device(lab, lab.record(trial, outcome, "search"), outcome)
            continue
        pace = lab.pace(outcome.unit)
        summary = {**trial.summary, **summarize(outcome.samples, screening=True)}
        if pace == trial.pace:  # a disturbance only ever adds time
            summary["time_s"] = summary["min_s"] = min(summary["min_s"], trial.summary["min_s"])
        again = replace(trial, summary=summary, pace=pace, unit=outcome.unit, quiet=True)
        lab.record(trial, outcome, "search", again)
    vet_leader(lab)


def _doubtful(lab: Lab) -> list[Trial]:
    """The contenders of a kernel, and whatever a different pace may have misplaced."""

    def cost(trial: Trial) -> float:
        return lab.ledger.cost(trial) or math.inf

    ranked, now = lab.ledger.ranked, lab.pace(lab.evaluator.units()[0])
    near = contenders(lab)
    doubtful = list(near) if lab.effort.repeats > 1 else []
    doubt = UNEVENNESS + lab.case.goal.uncorrectable
    for trial in ranked:
        shift = max(trial.pace / now, now / trial.pace)
        if shift > SAME_PACE and (trial in near or cost(trial) <= cost(ranked[0]) * shift**doubt):
            doubtful.append(trial)
    return [trial for trial in doubtful if trial.config != lab.case.baseline]


def choose(lab: Lab) -> list[Trial]:
    """The baseline and as many of the best as the time allows, each past every check."""
    baseline = lab.ledger.baseline
    entrants = [baseline] if baseline else []
    considered = {trial.id for trial in entrants}
    allowance_s = race_allowance_s(lab) - lab.effort.race_overhead_s
    while len(entrants) < MAX_CHALLENGERS + bool(baseline):
        trial = next((trial for trial in contenders(lab) if trial.id not in considered), None)
        if trial is None:
            break
        considered.add(trial.id)
        round_s = sum(
            lab.run_s(entrant) * heat_runs(lab, entrant) for entrant in (*entrants, trial)
        )
        checks_s = 0 if lab.ledger.is_checked(trial) else lab.run_s(trial) * len(lab.case.inputs)
        if len(entrants) >= 2 and MIN_ROUNDS * round_s + checks_s > allowance_s:
            break
        if trial.config != lab.case.baseline and (trial := vet(lab, trial)).status is Status.OK:
            allowance_s -= checks_s
            entrants.append(trial)
    return entrants
