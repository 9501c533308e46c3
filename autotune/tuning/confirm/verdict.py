"""Turns a race into a verdict."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from autotune.model import Finalist, Status, Verdict
from autotune.store.queries import Queries
from autotune.study.case import Case
from autotune.targets.capabilities import Capabilities
from autotune.tuning.confirm.advice import Observed, advise
from autotune.tuning.confirm.effects import no_effect
from autotune.tuning.confirm.judge import ALPHA_PER_LOOK, MIN_ROUNDS, Judge, Standing
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.confirm.statistics import Spread, summarize
from autotune.tuning.leaderboard import Leaderboard


@dataclass(frozen=True)
class Verdicts:
    case: Case
    capabilities: Capabilities
    stored: Queries
    leaderboard: Leaderboard

    def conclude(self, rounds: Rounds, other_cores: float) -> Verdict | None:
        """Returns None if too few rounds were run to say anything."""
        counts = {
            id: sum(result.trial_id == id for result in rounds.results) for id in rounds.entrants
        }
        if not rounds.eligible or min(counts[id] for id in rounds.eligible) < MIN_ROUNDS:
            return None
        standing = rounds.standing()
        judge = rounds.judge(
            [id for id in counts if id in rounds.eligible or id == rounds.baseline]
        )
        finalists = {id: self._finalist(rounds, judge, id) for id in rounds.eligible}
        best = finalists[standing.best]
        kind: Literal["winner", "tie", "baseline"] = "tie" if standing.tied else "winner"
        idle = no_effect(self.case, self.leaderboard, rounds.entrants, judge, standing.best)
        observed = Observed(
            best=best,
            samples=rounds.samples(standing.best),
            device=self.case.device,
            parameters={}
            if rounds.race.compared
            else {n: v for n, v in self.case.parameters.items() if n not in idle},
            telemetry=[sensors for _, sensors in self.stored.telemetry()],
            slowdowns=self._slowdowns(),
            other_cores=other_cores,
        )
        order = sorted(
            finalists, key=lambda id: (id != standing.best, judge.gap(id, standing.best).center)
        )
        return Verdict(
            kind if standing.beats_baseline else "baseline",
            best,
            tied=tuple(rounds.entrants[id].config for id in standing.tied),
            finalists=tuple(finalists[id] for id in order),
            no_effect=tuple(idle),
            warnings=(*self._caveats(rounds, judge, standing), *advise(observed)),
            terms=self.case.terms,
            race=rounds.race.id,
            compared=rounds.race.compared,
        )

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

    def _slowdowns(self) -> list[list[float]]:
        readings = self.stored.readings()
        # The unit on which the control was first measured starts at 1, without a reading.
        slowdowns = defaultdict(list)
        for control in self.stored.by_ids([reading.trial_id for reading in readings[:1]]):
            slowdowns[control.unit].append(1.0)
        for reading in readings:
            slowdowns[reading.unit].append(reading.slowdown)
        return list(slowdowns.values())

    def _finalist(self, rounds: Rounds, judge: Judge, id: int) -> Finalist:
        config = rounds.entrants[id].config
        by_worker = defaultdict(list)
        for result in rounds.results:
            if result.trial_id == id:
                by_worker[result.worker].append(
                    math.log(summarize(result.samples, screening=False)["time_s"])
                )
        times = [time for own in by_worker.values() for time in own]
        spread = Spread.of(times)
        # Rounds in one process share its memory layout, so they vary less than processes do. The
        # interval is widened by how far the processes disagree, and by the timer's step.
        apart = max(abs(Spread.of(own).center - spread.center) for own in by_worker.values())
        radius = spread.radius(ALPHA_PER_LOOK if self.capabilities.round_runs > 1 else 0.05)
        radius += apart if self.capabilities.shares_process else 0.0
        time_s, tick_s = math.exp(spread.center), self.case.device.timer_resolution_s
        low, high = _interval(spread.center, radius)
        summary = summarize(rounds.samples(id), screening=False) | {"time_s": time_s}
        # Each kernel's median need not add up to the whole, so they are given as shares of it.
        parts = {name: part for name, part in summary.items() if name.startswith("kernel:")}
        summary |= {
            name: time_s * part / (sum(parts.values()) or 1) for name, part in parts.items()
        }
        if (first := self.stored.first_sample(id)) and first.warmup:
            summary["cold_s"] = first.time_s
        gap = None if rounds.baseline is None else judge.gap(rounds.baseline, id)
        return Finalist(
            config,
            time_s,
            interval_s=(max(low - tick_s / 2, 0.0), high + tick_s / 2),
            speedup=math.exp(gap.center) if gap else None,
            speedup_interval=_interval(gap.center, gap.radius) if gap else None,
            measurements=summary | self.case.goal.metrics(config, summary),
            rounds=len(times),
        )

    def _caveats(self, rounds: Rounds, judge: Judge, standing: Standing) -> list[str]:
        caveats = []
        if standing.open:
            leader, *rivals = standing.open
            resolution = math.expm1(
                min(fmean(judge.gap(rival, leader).radius for rival in rivals), 20)
            )
            more = (
                "A quieter machine would sharpen that."
                if rounds.finished
                else "Run again to go on."
            )
            caveats.append(
                f"Confirmation ended after {rounds.count} rounds. They can show a difference of "
                f"about {resolution:.1%} or more, and cannot order finalists that are closer. "
                f"{more}"
            )
            if standing.best == rounds.baseline != leader:
                ahead = math.expm1(judge.gap(standing.best, leader).center)
                config = rounds.entrants[leader].config
                caveats.append(
                    f"{config} looked {ahead:.1%} better than the baseline round by round, "
                    "unproven."
                )
        baseline = self.leaderboard.baseline
        if baseline and (why := self.leaderboard.why_out(baseline)):
            caveats.append(f"The baseline cannot win: it {why.removeprefix('it ')}.")
        return caveats


def _interval(center: float, radius: float) -> tuple[float, float]:
    return math.exp(center - min(radius, 20)), math.exp(center + min(radius, 20))
