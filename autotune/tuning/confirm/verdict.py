"""Turns a race into a verdict."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from autotune.model import Config, Finalist, Status, Verdict
from autotune.store.queries import Queries
from autotune.study.case import Case
from autotune.tuning.confirm import intervals
from autotune.tuning.confirm.advice import Observed, advise
from autotune.tuning.confirm.caveats import Caveats
from autotune.tuning.confirm.effects import Equivalence
from autotune.tuning.confirm.finalists import Finalists
from autotune.tuning.confirm.gaps import Gap
from autotune.tuning.confirm.judge import Judge, Standing
from autotune.tuning.confirm.patience import Stop
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.confirm.statistics import summarize
from autotune.tuning.leaderboard import Leaderboard

MAX_LISTED = 16
"""Of a long race, a verdict lists this many entrants, and any others that it speaks of."""


@dataclass(frozen=True)
class Verdicts:
    case: Case
    stored: Queries
    leaderboard: Leaderboard
    finalists: Finalists
    caveats: Caveats

    def conclude(self, rounds: Rounds, stop: Stop, other_cores: float) -> Verdict | None:
        """Returns None if too few rounds were run to say anything."""
        leader, judged = self.leaderboard.leader, rounds.judged
        needed = (
            rounds.entrants if rounds.race.compared else [rounds.baseline, leader and leader.id]
        )
        if not judged or any(id in needed for id in rounds.unjudged):
            return None
        standing, judge = rounds.standing(), rounds.judge()
        left_out = [] if rounds.race.compared else self.finalists.left_out(judged)
        order = sorted(
            judged, key=lambda id: (id != standing.best, judge.gap(id, standing.best).center)
        )
        listed = {*order[:MAX_LISTED], *standing.tied, *needed}
        finalists = self._figures(rounds, judge, standing, [id for id in order if id in listed])
        noise = self.finalists.contenders.noise
        idle = Equivalence(self.case, self.leaderboard, rounds, noise).no_effect(standing.best)
        observed = Observed(
            best=finalists[0],
            samples=rounds.records[standing.best].samples,
            device=self.case.device,
            parameters={}
            if rounds.race.compared
            else {n: v for n, v in self.case.parameters.items() if n not in idle},
            telemetry=[sensors for _, sensors in self.stored.telemetry()],
            slowdowns=self._slowdowns(),
            other_cores=other_cores,
            ratios=self._ratios(rounds, judge, standing.best),
        )
        kind: Literal["winner", "tie"] = "tie" if standing.tied or left_out else "winner"
        return Verdict(
            kind if standing.beats_baseline else "baseline",
            finalists[0],
            tied=tuple(rounds.entrants[id].config for id in standing.tied),
            finalists=tuple(finalists),
            no_effect=tuple(idle),
            warnings=(*self.caveats.of(rounds, standing, left_out, stop), *advise(observed)),
            terms=self.case.terms,
            race=rounds.race.id,
            compared=rounds.race.compared,
            undecided=bool(standing.open or left_out),
        )

    def figures(self, rounds: Rounds, ids: Sequence[int]) -> list[Finalist]:
        return self._figures(rounds, rounds.judge(), rounds.standing(), ids)

    def _figures(
        self, rounds: Rounds, judge: Judge, standing: Standing, ids: Sequence[int]
    ) -> list[Finalist]:
        # Single runs can agree by luck. A process's replicate is the average of many.
        least = 0.0 if rounds.shares_process else rounds.usual_noise()
        noises = least, intervals.wander(rounds.longest_pair())
        return [self._finalist(rounds, judge, standing, noises, id) for id in ids]

    def why_none(self) -> list[str]:
        """For each kind of rejection, how many trials met it and why the first of them did."""
        counts: Counter[str] = Counter()
        first: dict[str, str] = {}
        for trial in self.stored.finished_trials():
            observed, reason = self.leaderboard.observe(trial), self.leaderboard.why_out(trial)
            kind = "over a limit" if observed.status is Status.OK else str(observed.status)
            if reason:
                counts[kind] += 1
                first.setdefault(kind, f"{trial.config}: {reason}")
        return [f"{count:,} {kind}, such as {first[kind]}" for kind, count in counts.most_common()]

    def _ratios(self, rounds: Rounds, judge: Judge, best: int) -> dict[Config, float]:
        """Each leading trial's cost over the best's. The race overrules a trial's screening."""
        cost, ratios = self.leaderboard.cost, {}
        if least := cost(rounds.entrants[best]):
            ranked = self.leaderboard.ranked
            ratios = {trial.config: (cost(trial) or math.inf) / least for trial in ranked}
        for id in rounds.judged:
            if (gap := judge.gap(id, best)).is_known:
                ratios[rounds.entrants[id].config] = math.exp(gap.center)
        return ratios

    def _slowdowns(self) -> list[list[float]]:
        readings = self.stored.readings()
        # The unit on which the control was first measured starts at 1, without a reading.
        slowdowns = defaultdict(list)
        for control in self.stored.by_ids([reading.trial_id for reading in readings[:1]]):
            slowdowns[control.unit].append(1.0)
        for reading in readings:
            slowdowns[reading.unit].append(reading.slowdown)
        return list(slowdowns.values())

    def _finalist(
        self, rounds: Rounds, judge: Judge, standing: Standing, noises: tuple[float, float], id: int
    ) -> Finalist:
        config, record = rounds.entrants[id].config, rounds.records[id]
        picked_from = 1 + len(standing.tied) if id in (standing.best, *standing.tied) else 1
        tick_s = self.case.device.timer_resolution_s
        time_s, (low, high) = intervals.time(record.times.logs, picked_from, *noises)
        summary = summarize(record.samples, screening=False) | {"time_s": time_s}
        # Each kernel's median need not add up to the whole, so they are given as shares of it.
        parts = {name: part for name, part in summary.items() if name.startswith("kernel:")}
        summary |= {
            name: time_s * part / (sum(parts.values()) or 1) for name, part in parts.items()
        }
        if (first := self.stored.first_sample(id)) and first.warmup:
            summary["cold_s"] = first.time_s
        gap = _gain(rounds, judge, id)
        return Finalist(
            config,
            time_s,
            interval_s=(max(low - tick_s / 2, 0.0), high + tick_s / 2),
            speedup=math.exp(gap.center) if gap else None,
            speedup_interval=intervals.speedup(gap, picked_from) if gap else None,
            measurements=summary | self.case.goal.metrics(config, summary),
            rounds=len(record.rounds),
        )


def _gain(rounds: Rounds, judge: Judge, id: int) -> Gap | None:
    """How far the baseline is behind an entrant, if that is known."""
    if rounds.baseline is None:
        return None
    measured = rounds.gap(rounds.baseline, id)
    gap = (
        measured if rounds.shares_process and measured.is_known else judge.gap(rounds.baseline, id)
    )
    return gap if gap.is_known else None
