"""Leads the race for a front: who enters it, who runs next, and when it ends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from autotune.model import Status, Trial
from autotune.store.journal import Journal
from autotune.study.goal import Goal
from autotune.tuning.confirm.gaps import MIN_REPLICATES
from autotune.tuning.confirm.race import Racer
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.confirm.schedule import FEWEST_ROUNDS
from autotune.tuning.front.candidates import Candidates
from autotune.tuning.front.judge import FrontJudge
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.validation import Validator
from autotune.tuning.winner import WinnerValidator

WAVE, MAX_ENTRANTS = 24, 48
"""At most this many enter at once, and in all. Those that have failed do not count."""
USUAL_REPLICATES = 8
"""An entrant whose place is open gets this many, even after the race has used its time."""
MOST_REPLICATES = 40
"""An entrant that this many replicates cannot tell from a point counts as its equal."""
LOOKS_APART = 4
"""The judge is slow, so it looks only as often as the replicates grow by one in this many."""


@dataclass
class FrontRace:
    goal: Goal
    candidates: Candidates
    racer: Racer
    validator: Validator
    winner: WinnerValidator
    journal: Journal
    leaderboard: Leaderboard
    _reserved: tuple[int, float] = field(default=(-1, 0.0), init=False)
    """The time that the search's front needed, and after how many trials that was worked out."""

    def reserve_s(self) -> float:
        """The part of a time budget that the search must leave. It is at most half."""
        schedule, tried = self.racer.schedule, self.leaderboard.counts.total()
        if tried > 1.1 * self._reserved[0]:
            front = self.candidates.waiting(WAVE)
            rounds_s = 2 * USUAL_REPLICATES * self.racer.replicate_s(front)
            self._reserved = tried, rounds_s + sum(map(self.winner.lacking_s, front))
        total_s = schedule.budget.deadline - schedule.budget.started
        return min(total_s / 2, schedule.reserve_s() + self._reserved[1])

    def run(self, rounds: Rounds) -> None:
        """Adds replicates until nothing is worth another. Raises `OutOfTimeError` at a deadline."""
        budget = self.racer.schedule.budget
        until_s = budget.spent_s + self.racer.schedule.allowance_s()
        while self.leaderboard.leader:
            judge = FrontJudge(rounds, self.goal)
            if not rounds.unjudged:
                self._admit(rounds, judge)
            if due := rounds.unjudged:
                lacking = MIN_REPLICATES - max(rounds.records[id].replicates for id in due)
                self._replicate(rounds, [*judge.front, *due], lacking, 0.0)
                continue
            has_time = budget.spent_s < until_s
            most = MOST_REPLICATES if has_time else USUAL_REPLICATES
            met = {
                id: min(rounds.gap(id, point).replicates for point in points)
                for id, points in judge.open.items()
            }
            if not (due := [id for id in met if met[id] < most]):
                return
            front = [rounds.entrants[id] for id in judge.front]
            # The winners' many runs may take up to half of the time that is left.
            keep_s = min(sum(map(self.winner.lacking_s, front)), budget.left_s / 2)
            count = max(1, min(met[id] for id in due) // LOOKS_APART)
            due += [point for id in due for point in judge.open[id]]
            self._replicate(rounds, due, count, keep_s)

    def left_out(self, judge: FrontJudge) -> list[Trial]:
        """The trials that were not judged, though their screening puts them on the front."""
        confirmed = {id: judge.costs(id) for id in judge.front}
        return self.candidates.waiting(1, judge.judged, confirmed, [-r for r in judge.reach()])

    def _replicate(self, rounds: Rounds, due: Sequence[int], count: int, keep_s: float) -> None:
        for _ in range(count):
            self.racer.run_replicate(rounds, list(dict.fromkeys(due)), keep_s)
            if any(rounds.entrants[id].status is not Status.OK for id in due):
                return

    def _admit(self, rounds: Rounds, judge: FrontJudge) -> None:
        """The leader and the baseline always enter, and the others as far as the time goes."""
        needed = [self.leaderboard.baseline, self.leaderboard.leader]
        room = min(WAVE, MAX_ENTRANTS - len(rounds.eligible))
        confirmed = {id: judge.costs(id) for id in judge.front}
        waiting = self.candidates.waiting(room, rounds.entrants, confirmed, judge.reach() or [0.0])
        running = [rounds.entrants[id] for id in judge.front]
        for trial in (*filter(None, needed), *waiting):
            need_s = FEWEST_ROUNDS * self.racer.replicate_s([*running, trial])
            left_s = math.inf if trial in needed else self.racer.schedule.budget.left_s
            if trial.id in rounds.entrants or need_s >= left_s:
                continue
            # Validating an earlier one may have used this one as the control, and rejected it.
            trial = self.validator.validate(
                self.leaderboard.find(trial.config) or trial, alone=True
            )
            running += [trial] * (trial.status is Status.OK)
            rounds.enter(trial)
            if trial.config == self.candidates.case.baseline:
                rounds.baseline = trial.id
            rounds.race = replace(rounds.race, entrants=list(rounds.entrants))
            self.journal.save_race(rounds.race)
        if not rounds.unjudged and any(trial.id in rounds.entrants for trial in waiting):
            self._admit(rounds, judge)  # They all failed, so those behind them have their turn.
