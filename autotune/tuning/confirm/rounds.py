"""The rounds of one race so far, and where they leave each entrant."""

import math
from collections.abc import Sequence

from autotune.model import Config, Sample
from autotune.store.queries import Queries
from autotune.store.records import Race, RoundResult
from autotune.study.case import Case
from autotune.tuning.confirm.judge import Judge, Standing
from autotune.tuning.confirm.statistics import summarize
from autotune.tuning.leaderboard import Leaderboard


class Rounds:
    """These start with whatever the database holds of the race, so that a race can be resumed."""

    def __init__(self, race: Race, case: Case, stored: Queries, leaderboard: Leaderboard) -> None:
        self._case = case
        self._stored = stored
        self._leaderboard = leaderboard
        self._requeued_before = set(leaderboard.requeued)
        self.race = race
        self.finished = False
        self.entrants = {trial.id: trial for trial in stored.by_ids(race.entrants)}
        self.baseline = next(
            (id for id, trial in self.entrants.items() if trial.config == case.baseline), None
        )
        self.results: list[RoundResult] = []
        self._costs: dict[int, dict[int, float]] = {id: {} for id in self.entrants}
        for result in stored.round_results(race.id):
            self.add(result)

    @property
    def count(self) -> int:
        return max((result.round + 1 for result in self.results), default=0)

    @property
    def eligible(self) -> list[int]:
        """The entrants that can still win."""
        return [id for id, trial in self.entrants.items() if self._leaderboard.cost(trial)]

    @property
    def overtaken(self) -> bool:
        """Whether rejections have left the lead, or a chance at it, to a trial outside the race."""
        leader = self._leaderboard.leader
        waiting = not self._leaderboard.requeued <= self._requeued_before
        return waiting or leader is None or leader.id not in self.entrants

    def add(self, result: RoundResult) -> None:
        config = self.entrants[result.trial_id].config
        cost = self._case.goal.cost(config, summarize(result.samples, screening=False))
        self._costs[result.trial_id][result.round] = math.log(cost)
        self.results.append(result)

    def reload_entrants(self) -> None:
        self.entrants = {trial.id: trial for trial in self._stored.by_ids(self.race.entrants)}

    def has_run(self, entrant: int, round: int) -> bool:
        return round in self._costs[entrant]

    def samples(self, entrant: int, before: float = math.inf) -> list[Sample]:
        own = [r for r in self.results if r.trial_id == entrant and r.round < before]
        return [sample for result in own for sample in result.samples]

    def judge(self, entrants: Sequence[int], before: float = math.inf) -> Judge:
        costs = {id: {r: c for r, c in self._costs[id].items() if r < before} for id in entrants}
        baseline = self.baseline if self.baseline in costs else None
        return Judge(costs, baseline, self._case.goal.margin)

    def standing(self, before: float = math.inf) -> Standing:
        origin = self._case.baseline or Config({})
        distances = {
            id: sum(origin.get(name, value) != value for name, value in trial.config.items())
            for id, trial in self.entrants.items()
        }
        return self.judge(self.eligible, before).standing(distances)
