"""Turns a race into a verdict."""

import math
from collections import Counter, defaultdict
from statistics import fmean
from typing import Literal

from autotune.model import Finalist, Verdict
from autotune.tuning.advice import Evidence, advise
from autotune.tuning.effects import no_effect
from autotune.tuning.judge import ALPHA_PER_LOOK, MIN_ROUNDS, Judge, Standing
from autotune.tuning.lab import Lab
from autotune.tuning.race import Racing
from autotune.tuning.statistics import Spread, summarize


def conclude(lab: Lab, racing: Racing, other_cores: float) -> Verdict | None:
    """None if too few rounds were run to say anything."""
    rounds = {id: sum(heat.trial_id == id for heat in racing.heats) for id in racing.entrants}
    if not racing.eligible or min(rounds[id] for id in racing.eligible) < MIN_ROUNDS:
        return None
    standing = racing.standing()
    judge = racing.judge([id for id in rounds if id in racing.eligible or id == racing.baseline])
    finalists = {id: _finalist(lab, racing, judge, id) for id in racing.eligible}
    best = finalists[standing.best]
    kind: Literal["winner", "tie", "baseline"] = "tie" if standing.tied else "winner"
    idle = no_effect(lab, racing.entrants, judge, standing.best)
    evidence = Evidence(
        best=best,
        samples=racing.samples(standing.best),
        device=lab.case.device,
        parameters={}
        if racing.race.compared
        else {n: v for n, v in lab.case.parameters.items() if n not in idle},
        telemetry=[sensors for _, sensors in lab.journal.telemetry()],
        paces=_paces(lab),
        other_cores=other_cores,
    )
    order = sorted(
        finalists, key=lambda id: (id != standing.best, judge.gap(id, standing.best).center)
    )
    return Verdict(
        kind if standing.beats_baseline else "baseline",
        best,
        tied=tuple(racing.entrants[id].config for id in standing.tied),
        finalists=tuple(finalists[id] for id in order),
        no_effect=tuple(idle),
        warnings=(*_caveats(lab, racing, judge, standing), *advise(evidence)),
        terms=lab.case.terms,
        race=racing.race.id,
        compared=racing.race.compared,
    )


def why_none(lab: Lab) -> list[str]:
    """For each kind of rejection, how many trials met it and why the first of them did."""
    counts: Counter[str] = Counter()
    first: dict[str, str] = {}
    for trial in lab.journal.finished_trials():
        kind, reason = str(trial.status), trial.reason
        if not lab.ledger.is_unmeasured(trial):
            kind, reason = "over a limit", lab.case.goal.broken_limit(trial.config, trial.summary)
        if reason:
            counts[kind] += 1
            first.setdefault(kind, f"{trial.config}: {reason}")
    return [f"{count:,} {kind}, such as {first[kind]}" for kind, count in counts.most_common()]


def _paces(lab: Lab) -> list[list[float]]:
    readings = lab.journal.readings()
    # The unit on which the known configuration was first measured starts at 1, without a reading.
    paces = defaultdict(list)
    for known in lab.journal.by_ids([reading.trial_id for reading in readings[:1]]):
        paces[known.unit].append(1.0)
    for reading in readings:
        paces[reading.unit].append(reading.pace)
    return list(paces.values())


def _finalist(lab: Lab, racing: Racing, judge: Judge, id: int) -> Finalist:
    config = racing.entrants[id].config
    by_worker = defaultdict(list)
    for heat in racing.heats:
        if heat.trial_id == id:
            by_worker[heat.worker].append(
                math.log(summarize(heat.samples, screening=False)["time_s"])
            )
    times = [time for own in by_worker.values() for time in own]
    spread = Spread.of(times)
    # Rounds within one process share its memory layout, so they understate what another would
    # see: the interval is widened by how far the processes disagree, and by the timer's step.
    apart = max(abs(Spread.of(own).center - spread.center) for own in by_worker.values())
    radius = spread.radius(ALPHA_PER_LOOK if lab.effort.heat_runs > 1 else 0.05)
    radius += apart if lab.case.spec.opencl else 0.0
    time_s, tick_s = math.exp(spread.center), lab.case.device.timer_resolution_s
    low, high = _interval(spread.center, radius)
    summary = summarize(racing.samples(id), screening=False) | {"time_s": time_s}
    # Each kernel's median need not add up to the whole, so they are given as shares of it.
    parts = {name: part for name, part in summary.items() if name.startswith("kernel:")}
    summary |= {name: time_s * part / (sum(parts.values()) or 1) for name, part in parts.items()}
    if (first := lab.journal.first_sample(id)) and first.warmup:
        summary["cold_s"] = first.time_s
    gap = None if racing.baseline is None else judge.gap(racing.baseline, id)
    return Finalist(
        config,
        time_s,
        interval_s=(max(low - tick_s / 2, 0.0), high + tick_s / 2),
        speedup=math.exp(gap.center) if gap else None,
        speedup_interval=_interval(gap.center, gap.radius) if gap else None,
        measurements=summary | lab.case.goal.metrics(config, summary),
        rounds=len(times),
    )


def _interval(center: float, radius: float) -> tuple[float, float]:
    return math.exp(center - min(radius, 20)), math.exp(center + min(radius, 20))


def _caveats(lab: Lab, racing: Racing, judge: Judge, standing: Standing) -> list[str]:
    caveats = []
    if standing.open:
        leader, *rivals = standing.open
        resolution = math.expm1(min(fmean(judge.gap(rival, leader).radius for rival in rivals), 20))
        more = "A quieter machine would sharpen that." if racing.finished else "Run again to go on."
        caveats.append(
            f"Confirmation ended after {racing.rounds} rounds. They can show a difference of about "
            f"{resolution:.1%} or more, and cannot order finalists that are closer. {more}"
        )
        if standing.best == racing.baseline != leader:
            ahead = math.expm1(judge.gap(standing.best, leader).center)
            config = racing.entrants[leader].config
            caveats.append(
                f"{config} looked {ahead:.1%} better than the baseline round by round, unproven."
            )
    passed = len(racing.samples(standing.best))
    if passed < lab.effort.winner_runs:
        caveats.append(
            f"The time allowed {passed} of the usual {lab.effort.winner_runs} checked launches of "
            "the winner, so a rare race condition could have been missed. Run again to go on."
        )
    baseline = lab.ledger.baseline
    if baseline and (broken := lab.case.goal.broken_limit(baseline.config, baseline.summary)):
        caveats.append(f"The baseline cannot win: it {broken}.")
    return caveats
