"""A portfolio, read with the search of each of its problems."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from autotune.model import FAULTS, Config, Finalist, Status, Value, Verdict
from autotune.report.findings import Findings, finalist_json
from autotune.store import database
from autotune.store.portfolios import Entry, Portfolio
from autotune.store.queries import Queries
from autotune.study.problems import varying


@dataclass(frozen=True, kw_only=True)
class Overview(Findings):
    """As `Findings`, it has the first problem's search, and the figures of all together."""

    portfolio: Portfolio
    members: Mapping[Config, Findings]
    """By the problem, for those that have a search."""
    peers: Sequence["Overview"] = ()
    """The results for the same problems on other devices."""

    @classmethod
    def of(cls, portfolio: Portfolio, members: Mapping[Config, Findings]) -> "Overview":
        first = next(iter(members.values()))
        counts = sum((Counter(own.counts) for own in members.values()), Counter[Status]())
        last_run = max((own.last_run for own in members.values()), key=lambda run: run.id)
        parts = first.db, first.search, _overall(portfolio), counts, last_run
        return cls(*parts, portfolio=portfolio, members=members)

    @property
    def configs(self) -> tuple[Config, ...]:
        """There are none if the result no longer holds."""
        served = {entry.served.config for entry in self.portfolio.problems if entry.served}
        return tuple(c for c in self.portfolio.configs if c in served and self.verdict.best)

    @cached_property
    def names(self) -> list[str]:
        """The values that tell the problems apart."""
        problems = [entry.problem for entry in self.portfolio.problems]
        return varying(problems) or list(problems[0])

    @cached_property
    def untried(self) -> int:
        """Pairs of a configuration and a served problem. A fault settles all of its pairs."""
        served = [self.members[entry.problem] for entry in self.portfolio.problems if entry.served]
        untried = 0
        with database.reading(self.db) as connection:
            stored = {
                m.search.id: Queries(connection, m.search.id, ()) for m in self.members.values()
            }
            barred = {Config(one) for own in stored.values() for one in own.finished_values(FAULTS)}
            for own in served:
                settled = barred.union(map(Config, stored[own.search.id].finished_values()))
                untried += max(own.search.space["valid"] - len(own.listing.among(list(settled))), 0)
        return untried

    @cached_property
    def over_limit(self) -> int:
        return sum(own.over_limit for own in self.members.values())

    @property
    def trials_spent(self) -> int:
        return math.ceil(super().trials_spent / len(self.members))

    def label(self, problem: Mapping[str, Value]) -> str:
        return str(Config({name: problem[name] for name in self.names}))

    def served(self, entry: Entry) -> Finalist | None:
        return entry.served if self.verdict.best else None

    def with_winner(self, config: Config) -> list[Findings]:
        """Each problem that is served, as the result of a study that this configuration has won."""
        best = Verdict(self.verdict.kind, Finalist(config, 0.0))
        served = (entry.problem for entry in self.portfolio.problems if entry.served)
        return [replace(self.members[problem], verdict=best) for problem in served]

    @property
    def gains(self) -> list[tuple[int, float]]:
        """Other numbers of configurations, each with how many times better it would be."""
        shares = dict(self.portfolio.shares if self.configs else ())
        own = shares.get(len(self.portfolio.configs), max(shares.values(), default=1.0))
        return [(count, share / own) for count, share in shares.items()]

    @property
    def warnings(self) -> list[str]:
        failed = [entry for entry in self.portfolio.problems if entry.failure]
        left_out = [f"Left out {self.label(entry.problem)}: {entry.failure}" for entry in failed]
        return [*super().warnings, *left_out]

    def as_json(self) -> dict[str, Any]:
        """`best` is there only if one configuration serves all problems."""
        data, best = super().as_json(), self.verdict.best
        checked = [entry for entry in self.portfolio.entries if not entry.weight]
        return data | {
            "best": data["best"] if len(self.configs) == 1 else None,
            "problem": {n: v for n, v in self.search.problem.items() if n not in self.names},
            "speedup": best and best.speedup,
            "speedup_interval": best and best.speedup_interval and list(best.speedup_interval),
            "configs": list(map(dict, self.configs)),
            "gains": [{"configs": count, "gain": gain} for count, gain in self.gains],
            "problems": list(map(self._problem_json, self.portfolio.problems)),
            "checked_between": [dict(entry.problem) for entry in checked],
        }

    def _problem_json(self, entry: Entry) -> dict[str, Any]:
        served, own = self.served(entry), self.members.get(entry.problem)
        return {
            "problem": dict(entry.problem),
            "weight": entry.weight,
            "config": served and dict(served.config),
            "best": served and finalist_json(served),
            "counts": {status.value: count for status, count in own.counts.items()} if own else {},
            "failure": entry.failure,
        }


def _overall(portfolio: Portfolio) -> Verdict:
    """Its time is the weighted geometric mean, and its configuration the one that serves most."""
    served = [(entry.weight, entry.served) for entry in portfolio.problems if entry.served]
    if not served:
        return Verdict(warnings=portfolio.warnings)
    total = sum(weight * math.log(max(one.time_s, 1e-12)) for weight, one in served)
    time_s = math.exp(total / sum(weight for weight, _ in served))
    config = next(c for c in portfolio.configs if any(one.config == c for _, one in served))
    best = Finalist(config, time_s, None, portfolio.speedup, portfolio.speedup_interval)
    return Verdict(portfolio.kind, best, warnings=portfolio.warnings)
