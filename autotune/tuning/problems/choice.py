"""Which configurations to keep, by all that has been measured so far."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from autotune.dispatch import FAILED, Dispatcher, Row, Selection, Validity, fit, select
from autotune.model import Config, Status, Trial
from autotune.study.between import distance
from autotune.tuning.problems.members import Member, Members
from autotune.tuning.problems.queue import Job
from autotune.tuning.problems.races import Races

EVERYWHERE = 8
"""Up to this many kept configurations each run on every problem."""
NEIGHBOURS = 4
"""Of more, a problem runs only this many, which are those that serve the nearest problems."""
CLOSE = 1.04
"""A configuration, or a whole choice, that is within this factor of the best enters the race."""
MAX_RIVALS = 2


@dataclass(frozen=True)
class Choice:
    members: Sequence[Member]
    rows: Sequence[Row]
    max_configs: int | None

    @classmethod
    def of(
        cls, members: Members, races: Races, may_serve: Callable[[Member, Trial], bool]
    ) -> "Choice":
        members.update_faults()
        rows = [_row(members, races, member, may_serve) for member in members.active]
        return cls(members.active, rows, members.setup.case.spec.search.max_configs)

    @cached_property
    def selection(self) -> Selection:
        return select(self.rows, self.max_configs)

    @cached_property
    def serving(self) -> dict[Member, Config]:
        return dict(self._jobs(self.selection))

    def only(self, config: Config) -> "Choice":
        rows = [_without(row, lambda other: other != config) for row in self.rows]
        return Choice(self.members, rows, self.max_configs)

    def dispatcher(self, others: Sequence[Row] = ()) -> Dispatcher:
        """`others` are the sizes and problems on which something has failed."""
        case = self.members[0].case
        return fit(
            [*self.rows, *others], self.selection.configs, Validity.of(case), case.device.name
        )

    def near(self, problem: Config) -> list[Config]:
        """The kept configurations that a dispatcher could send to this problem or beside it."""
        if len(self.selection.configs) <= EVERYWHERE:
            return list(self.selection.configs)
        nearest = sorted(self.serving, key=lambda member: distance(problem, member.case.problem))
        return list(dict.fromkeys(self.serving[member] for member in nearest))[:NEIGHBOURS]

    def unmeasured(self) -> list[Job]:
        return [
            (member, config)
            for member, row in zip(self.members, self.rows, strict=True)
            for config in self.near(member.problem)
            if config not in row.costs and member.allows(config)
        ]

    def entrants(self, *, with_rivals: bool) -> dict[Member, list[Config]]:
        """For each problem: the baseline, what serves it, and what noise may have kept out."""
        entrants = {m: [*filter(None, [m.case.baseline]), c] for m, c in self.serving.items()}
        for member, row in zip(self.members, self.rows, strict=True):
            if with_rivals and member in entrants:
                able = self.selection.configs if self.max_configs else row.costs
                limit = CLOSE * row.costs[self.serving[member]]
                close = (config for config in able if row.costs.get(config, FAILED) <= limit)
                entrants[member] += sorted(close, key=row.costs.__getitem__)[: 1 + MAX_RIVALS]
        for member, config in self._runners_up() if with_rivals and self.max_configs else ():
            entrants.get(member, []).append(config)
        return {member: list(dict.fromkeys(own)) for member, own in entrants.items()}

    def _runners_up(self) -> list[Job]:
        """The choices that would be made without one of the kept configurations, if close."""
        best = self.selection
        others = (
            select([_without(row, config.__eq__) for row in self.rows], self.max_configs)
            for config in best.configs[:EVERYWHERE]
        )
        limit = self._log_cost(best) + math.log(CLOSE)
        close = (o for o in others if o.uncovered == best.uncovered and self._log_cost(o) < limit)
        return [job for other in close for job in self._jobs(other)]

    def _log_cost(self, selection: Selection) -> float:
        pairs = zip(self.rows, selection.serving, strict=True)
        total = sum(row.weight * math.log(row.costs[config]) for row, config in pairs if config)
        return total / sum(row.weight for row in self.rows)

    def _jobs(self, selection: Selection) -> list[Job]:
        pairs = zip(self.members, selection.serving, strict=True)
        return [(member, config) for member, config in pairs if config is not None]


def _row(
    members: Members, races: Races, member: Member, may_serve: Callable[[Member, Trial], bool]
) -> Row:
    """A trial that was cut off has no cost yet, since a run in full may still be wanted."""
    passed, failed = {}, {}
    for trial in member.engine.journal.finished_trials():
        if trial.config.key in members.barred or trial.status is Status.CUT_OFF:
            continue
        if (cost := member.engine.leaderboard.cost(trial)) is None:
            failed[trial.config] = FAILED
        elif member.allows(trial.config) and may_serve(member, trial):
            passed[trial.config] = cost
    return Row(member.problem, races.corrected(member, passed) | failed, member.weight)


def _without(row: Row, is_out: Callable[[Config], bool]) -> Row:
    return Row(row.problem, {c: x for c, x in row.costs.items() if not is_out(c)}, row.weight)
