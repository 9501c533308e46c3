"""A race on each problem. They run side by side, so that one new process serves them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

from autotune.model import Config, Finalist
from autotune.study.fingerprint import digest
from autotune.tuning.confirm import intervals
from autotune.tuning.confirm.gaps import Error, Gap, combined
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.confirm.statistics import Spread
from autotune.tuning.problems.members import Member, Members
from autotune.tuning.winner import CHEAP_S

MAX_REPLICATES = 12
MAX_PROCESSES = 5
"""Where a replicate is a new process, which must set up every problem again, this is the most."""
LEAST_S, SHARE_OF_RUN = 5.0, 0.25
"""Replicates beyond the fewest may take this long, or this share of the run so far."""
UNRACED = 1.02
"""A screening tends to be lucky, so it must be this far ahead to count against fresh runs."""


class Races:
    def __init__(self, members: Members) -> None:
        self._members = members
        setup = members.setup
        self._shares_process = setup.target.capabilities(setup.case.device).shares_process
        self._until_s: float | None = None

    def rounds(self, member: Member, entrants: Sequence[Config] = ()) -> Rounds | None:
        """What the problem's race has shown so far. Any `entrants` join it."""
        engine, terms = member.engine, digest([member.case.terms, "problems"])
        journal, ids = engine.journal, [t.id for c in entrants if (t := engine.journal.find(c))]
        if not (race := journal.last_race(compared=False)) or race.terms != terms:
            race = journal.add_race(terms, ids, 0, compared=False) if ids else None
        elif not set(ids) <= set(race.entrants):
            journal.save_race(
                race := replace(race, entrants=[*dict.fromkeys([*race.entrants, *ids])])
            )
        if race is None:
            return None
        board = engine.leaderboard
        return Rounds(race, member.case, journal, board, shares_process=self._shares_process)

    def corrected(self, member: Member, screened: Mapping[Config, float]) -> dict[Config, float]:
        """The costs with those of the race in place, and the others on the same scale."""
        if not (rounds := self.rounds(member)) or not rounds.judged:
            return dict(screened)
        standing = rounds.standing()
        raced = {
            rounds.entrants[id].config: _cost(rounds, id, standing.leader) for id in rounds.judged
        }
        raced = {config: cost for config, cost in raced.items() if config in screened}
        scale = UNRACED * median([cost / screened[c] for c, cost in raced.items()] or [1.0])
        if member.case.spec.search.max_configs is None and raced:
            # Each problem has its own winner, so a tie and the baseline are treated as ever.
            raced[rounds.entrants[standing.best].config] = min(raced.values()) * (1 - 1e-9)
        return {config: cost * scale for config, cost in screened.items()} | raced

    def is_due(self, member: Member, entrants: Sequence[Config]) -> bool:
        rounds = self.rounds(member, entrants)
        return bool(rounds and _lacking(rounds, entrants))

    def run(self, entrants: Mapping[Member, Sequence[Config]]) -> None:
        """Gives each entrant the fewest replicates, and more where they are cheap and may help."""
        members, budget = self._members, self._members.budget
        races = {m: r for m, own in entrants.items() if (r := self.rounds(m, own))}
        while due := {m: ids for m, r in races.items() if (ids := self._due(r, entrants[m]))}:
            members.setup.evaluator.rotate()
            for done, (member, ids) in enumerate(due.items()):
                rounds, racer = races[member], member.engine.racer
                members.progress(f"confirming, round {rounds.count + 1}, problem", done, len(due))
                racer.require_time(rounds, ids)
                racer.forget_warm_ups()
                racer.run_round(rounds, ids)
            if self._until_s is None and not any(
                _lacking(r, entrants[m]) for m, r in races.items()
            ):
                self._until_s = budget.spent_s + max(LEAST_S, SHARE_OF_RUN * budget.spent_s)

    def figures(self, member: Member, config: Config) -> Finalist | None:
        rounds, trial = self.rounds(member), member.passed(config)
        if rounds and trial and trial.id in rounds.judged:
            return member.engine.verdicts.figures(rounds, [trial.id])[0]
        return None

    def gain(self, serving: Mapping[Member, Config]) -> tuple[float, float] | None:
        """The interval of the weighted speed-up, if every problem has raced its baseline."""
        total, center, errors = sum(m.weight for m in serving), 0.0, []
        for member, config in serving.items():
            rounds, trial = self.rounds(member), member.passed(config)
            if not (rounds and trial and rounds.baseline and trial.id in rounds.judged):
                return None
            if not (gap := rounds.gap(rounds.baseline, trial.id)).is_known:
                return None
            center += gap.center * member.weight / total
            errors.append(Error(gap.errors[0].size * member.weight / total, gap.errors[0].degrees))
        return intervals.speedup(Gap(center, 0, (combined(errors),)), 1) if serving else None

    def _due(self, rounds: Rounds, entrants: Sequence[Config]) -> list[int]:
        """A newcomer runs beside the leader, because only runs of the same round compare."""
        running = {*rounds.judged, *rounds.unjudged, rounds.baseline}
        ids = [id for id, t in rounds.entrants.items() if t.config in entrants and id in running]
        if rounds.judged:
            ids = list(dict.fromkeys([*ids, rounds.standing().leader]))
        if _lacking(rounds, entrants):
            return ids
        budget = self._members.budget
        is_cheap = self._until_s is None or budget.spent_s < self._until_s
        has_time = not budget.is_timed or budget.left_s > max(CHEAP_S, budget.spent_s / 20)
        most = MAX_PROCESSES if self._shares_process else MAX_REPLICATES
        is_open = bool(rounds.judged) and not rounds.standing().open.keys().isdisjoint(ids)
        is_short = min((rounds.records[id].replicates for id in ids), default=most) < most
        return ids if is_open and is_short and is_cheap and has_time else []


def _lacking(rounds: Rounds, entrants: Sequence[Config]) -> bool:
    return any(rounds.entrants[id].config in entrants for id in rounds.unjudged)


def _cost(rounds: Rounds, id: int, leader: int) -> float:
    """The gap to the leader is free of the machine's drift, if they have run side by side."""
    gap = rounds.gap(id, leader)
    level = Spread.of(rounds.records[leader if gap.is_known else id].costs.logs).center
    return math.exp(level + gap.center)
