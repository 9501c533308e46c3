"""The rounds of one race so far, and where they leave each entrant.

A replicate is a part of the race that is independent of the rest. Each round is one, unless runs
share a process: an entrant's code and data then keep their places, and with them a speed of their
own, so all the rounds in one process make one replicate.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from statistics import median

from autotune.model import Config, Sample, Status, Trial
from autotune.store.queries import Queries
from autotune.store.records import Race, RoundResult
from autotune.study.case import Case
from autotune.tuning.confirm.assumptions import needs_more
from autotune.tuning.confirm.gaps import MIN_REPLICATES, Gap, Look, shared
from autotune.tuning.confirm.intervals import needs_narrowing
from autotune.tuning.confirm.judge import Judge, Standing
from autotune.tuning.confirm.statistics import Spread, summarize
from autotune.tuning.leaderboard import Leaderboard

MAX_SAMPLED = 16


@dataclass
class Series:
    """One figure of one entrant, as a log, by replicate."""

    figures: dict[Hashable, float] = field(default_factory=dict)
    _rounds: dict[Hashable, list[float]] = field(default_factory=dict)

    @property
    def logs(self) -> list[float]:
        return list(self.figures.values())

    def add(self, replicate: Hashable, figure: float) -> None:
        own = self._rounds.setdefault(replicate, [])
        own.append(math.log(figure))
        self.figures[replicate] = Spread.of(own).center if own[1:] else own[0]


@dataclass
class Record:
    """What one entrant has done in the race."""

    costs: Series = field(default_factory=Series)
    by_objective: dict[int, Series] = field(default_factory=lambda: defaultdict(Series))
    """With several objectives, the costs by each."""
    times: Series = field(default_factory=Series)
    samples: list[Sample] = field(default_factory=list)
    rounds: set[int] = field(default_factory=set)

    @property
    def replicates(self) -> int:
        return len(self.costs.figures)


class Rounds:
    """These start with whatever the database holds of the race, so that a race can be resumed."""

    def __init__(
        self,
        race: Race,
        case: Case,
        stored: Queries,
        leaderboard: Leaderboard,
        *,
        shares_process: bool,
    ) -> None:
        self._case = case
        self._leaderboard = leaderboard
        self.shares_process = shares_process
        self._requeued_before = set(leaderboard.requeued)
        self._gaps: dict[tuple[int, int], tuple[int, Gap]] = {}
        self._admitted: dict[int, bool] = {}
        self._can_win: dict[int, bool] = {}
        self.race = race
        self.count = 0
        self.entrants: dict[int, Trial] = {}
        self.records: dict[int, Record] = {}
        for trial in stored.by_ids(race.entrants):
            self.enter(trial)
        self.baseline = next(
            (id for id, trial in self.entrants.items() if trial.config == case.baseline), None
        )
        for result in stored.round_results(race.id):
            self.add(result)

    @property
    def eligible(self) -> list[int]:
        """The entrants that can still win."""
        return [id for id in self.entrants if self._can_win[id]]

    @property
    def judged(self) -> list[int]:
        """The eligible entrants that have run often enough to be compared."""
        return [id for id in self.eligible if self.records[id].replicates >= MIN_REPLICATES]

    @property
    def unjudged(self) -> list[int]:
        """Those that have not. A baseline that breaks a limit is among them, for the speed-up."""
        return [
            id
            for id, trial in self.entrants.items()
            if self.records[id].replicates < MIN_REPLICATES
            and (self._can_win[id] or (id == self.baseline and trial.status is Status.OK))
        ]

    @property
    def overtaken(self) -> bool:
        """Whether rejections have left the lead, or a chance at it, to a trial outside the race."""
        leader = self._leaderboard.leader
        waiting = not self._leaderboard.requeued <= self._requeued_before
        return waiting or leader is None or leader.id not in self.entrants

    def enter(self, trial: Trial) -> None:
        """Adds an entrant, or takes in its new state."""
        self.entrants[trial.id] = trial
        if trial.id not in self._admitted:  # The study may have been narrowed since it entered.
            self._admitted[trial.id] = self.race.compared or self._case.admits(trial.config)
        self._can_win[trial.id] = self._admitted[trial.id] and bool(self._leaderboard.cost(trial))
        self.records.setdefault(trial.id, Record())

    def add(self, result: RoundResult) -> None:
        record, summary = self.records[result.trial_id], summarize(result.samples, screening=False)
        replicate = result.worker if self.shares_process else result.round
        goal, config = self._case.goal, self._config(result.trial_id)
        record.costs.add(replicate, goal.cost(config, summary))
        for objective, cost in enumerate(goal.costs(config, summary) if goal.has_front else ()):
            record.by_objective[objective].add(replicate, cost)
        record.times.add(replicate, max(summary["time_s"], 1e-12))
        record.samples += result.samples
        record.rounds.add(result.round)
        self.count = max(self.count, result.round + 1)

    def gap(self, behind: int, ahead: int) -> Gap:
        """The gap as it was measured, from the replicates that the two have shared."""
        ours, theirs = self.records[behind], self.records[ahead]
        version, known = len(ours.rounds) + len(theirs.rounds), self._gaps.get((behind, ahead))
        if known and known[0] == version:
            return known[1]
        gap = Gap.between(ours.costs.figures, theirs.costs.figures)
        self._gaps |= {(ahead, behind): (version, gap.reversed()), (behind, ahead): (version, gap)}
        return gap

    def usual_noise(self) -> float:
        """How much a typical entrant's log time differs from one replicate to another."""
        spreads = (Spread.of(self.records[id].times.logs) for id in self.judged[:MAX_SAMPLED])
        return math.sqrt(median(spread.variance for spread in spreads))

    def longest_pair(self) -> list[tuple[float, float]]:
        """The log times, side by side, of the two entrants that have run most."""
        records = sorted(self.records.values(), key=lambda record: record.replicates)[-2:]
        return shared(*(record.times.figures for record in records)) if records[1:] else []

    def judge(self) -> Judge:
        return Judge(self.judged, self.gap, self.baseline, self._case.goal.margin)

    def standing(self) -> Standing:
        """Call this only once some entrant is `judged`."""

        def scatter(id: int) -> float:
            return Spread.of(self.records[id].costs.logs).variance

        return self.judge().standing(self._distances(), scatter)

    def baseline_pair(self, best: int) -> tuple[int, int] | None:
        """The baseline and its best challenger."""
        baseline, challengers = self.baseline, [id for id in self.judged if id != self.baseline]
        if baseline is None or baseline not in self.judged or not challengers:
            return None
        if best == baseline:
            best = max(challengers, key=lambda id: self.gap(baseline, id).center)
        return baseline, best

    def is_unproven(self, pair: tuple[int, int]) -> bool:
        """Whether the gap between these rests on untested assumptions."""
        look = Look(self.gap(*pair), math.log1p(self._case.goal.margin))
        return needs_more(look, *(self.records[id].costs.figures for id in pair))

    def is_vague(self, pair: tuple[int, int]) -> bool:
        return needs_narrowing(self.gap(*pair), *(self.records[id].costs.figures for id in pair))

    def _config(self, id: int) -> Config:
        return self.entrants[id].config

    def _distances(self) -> Mapping[int, int]:
        """In how many parameters each entrant differs from the baseline."""
        origin = self._case.baseline or Config({})
        return {
            id: sum(origin.get(name, value) != value for name, value in self._config(id).items())
            for id in self.entrants
        }
