"""Which trials could be the best, given how uncertain their screening is."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile

from autotune.model import Trial
from autotune.store.queries import Queries
from autotune.store.records import StoredRun
from autotune.study.case import Case
from autotune.targets.capabilities import Capabilities
from autotune.tuning.confirm.noise import ASSUMED, ASSUMED_IF_SHORT, Noise
from autotune.tuning.confirm.statistics import Spread, summarize
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.monitor.slowdowns import Slowdowns

SAMPLED_TRIALS = 8
RECENT_RUNS = 120
LONG_RUN_S = 10.0
LUCKIEST = 3.0
"""The leader's screening figure is at most this many standard deviations below its true cost."""


@dataclass
class Contenders:
    case: Case
    capabilities: Capabilities
    stored: Queries
    leaderboard: Leaderboard
    slowdowns: Slowdowns
    noise: Noise = field(default_factory=Noise, init=False)
    """As of the last `update`."""
    _best: float = field(default=math.inf, init=False)
    """The lowest log cost that repeated runs have shown."""
    _leaders_noise: float = field(default=0.0, init=False)
    """A trial that is noisier than the rest may lead for that very reason."""
    _updated_at: int = field(default=-1, init=False)

    def update_if_stale(self) -> bool:
        """Updates if the trials have grown by a tenth since the last time, and says if it did."""
        if is_stale := self.leaderboard.counts.total() > 1.1 * self._updated_at:
            self.update()
        return is_stale

    def update(self) -> None:
        """Measures the noise again, from the latest runs of the baseline and the best trials."""
        board = self.leaderboard
        self._updated_at = board.counts.total()
        repeated = sorted(board.ranked, key=lambda trial: -trial.runs)[:SAMPLED_TRIALS]
        trials = {t.id: t for t in (*filter(None, [board.baseline]), *board.ranked[:1], *repeated)}
        series, repeats, raced = [], [self._readings()], {}
        for trial in filter(board.cost, trials.values()):
            runs = self._recent_runs(trial)
            series.append(costs := self._costs(trial, runs))
            repeats += self._by_process(trial, runs)
            if trial.id == board.ranked[0].id:
                self._leaders_noise = Noise.of([costs], [], assumed=0.0).run
            if len(costs) > 2 and any(run.stage == "confirm" for run in runs):
                slowdown = self.slowdowns.of(runs[-1].unit) ** self.case.goal.follows_time
                raced[trial.id] = Spread.of(costs).center - math.log(slowdown)
        # How differently the finalists have fared since their screening shows any slow drift.
        changes = [cost - self._screened(trials[id]) for id, cost in raced.items()]
        is_short = bool(board.top and board.top.summary["run_s"] < LONG_RUN_S)
        assumed = ASSUMED_IF_SHORT if is_short and self.capabilities.noisy else ASSUMED
        self.noise = Noise.of(series, [*repeats, (changes, 1)], assumed)
        self._best = min(raced.values(), default=math.inf)

    def within_reach(self, widening: float = 1.0, *, most: int = 0) -> list[Trial]:
        """The trials that their screening cannot rule out as the best or its equal, best first.

        It looks at those that the leaderboard keeps in memory or, if need be, at the best `most`.
        """
        ranked = self.leaderboard.ranked
        if not ranked:
            return []
        # The leader was picked for a low figure, so its true cost is likely to be higher.
        lowest = self._screened(ranked[0])
        has_raced = self._best < math.inf
        luck = max(self.noise.run, self._leaders_noise) * (LUCKIEST if has_raced else 1)
        limit = max(lowest, min(self._best, lowest + luck)) + math.log1p(self.case.goal.margin)

        reach = cache(self.noise.reach)

        def is_within(trial: Trial, runs: int) -> bool:
            return self._screened(trial) <= limit + widening * reach(runs)

        near = list(takewhile(lambda trial: is_within(trial, 1), ranked))
        if len(near) == len(ranked) < most:
            further = self.leaderboard.ranked_further(most)
            near = list(takewhile(lambda trial: is_within(trial, 1), further))
        if self.capabilities.screening_runs == 1 or not self.case.goal.is_time:
            return near
        counts = self.stored.screening_runs([trial.id for trial in near])
        return [trial for trial in near if is_within(trial, counts.get(trial.id, 1))]

    def _screened(self, trial: Trial) -> float:
        return math.log(self.leaderboard.cost(trial) or math.inf)

    def _recent_runs(self, trial: Trial) -> list[StoredRun]:
        """A screening of a single run may have been a cold start, and so is left out."""
        runs = self.stored.recent_runs(trial.id, RECENT_RUNS * self._figure_runs)
        return [r for r in runs if r.stage != "search" or self.capabilities.screening_runs > 1]

    @property
    def _figure_runs(self) -> int:
        return self.capabilities.tail_runs if self.case.goal.uses_tail else 1

    def _costs(self, trial: Trial, runs: Sequence[StoredRun]) -> list[float]:
        goal, size, samples = self.case.goal, self._figure_runs, [run.sample for run in runs]
        if goal.is_time:
            return [math.log(max(sample.time_s, 1e-12)) for sample in samples]
        starts = range(0, len(samples) - size + 1, size)
        summaries = (summarize(samples[start : start + size], screening=False) for start in starts)
        return [math.log(goal.cost(trial.config, s)) for s in summaries if goal.uses <= s.keys()]

    def _by_process(self, trial: Trial, runs: Sequence[StoredRun]) -> list[tuple[list[float], int]]:
        workers: dict[str, list[StoredRun]] = defaultdict(list)
        for run in runs if self.capabilities.shares_process else ():
            workers[run.worker] += [run] * (run.stage == "confirm")
        groups = [costs for own in workers.values() if (costs := self._costs(trial, own))]
        return [([Spread.of(g).center for g in groups], min(map(len, groups)))] if groups else []

    def _readings(self) -> tuple[list[float], int]:
        """The control's times show the drift that was too small to be corrected."""
        readings = self.stored.readings()[-RECENT_RUNS:] if self.case.goal.follows_time else []
        return [math.log(max(r.time_s / r.slowdown, 1e-12)) for r in readings], 1
