"""Runs or resumes the race for a front, validates each point, and stores the verdict."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from autotune.model import FrontPoint, Verdict
from autotune.store.journal import Journal
from autotune.store.records import Race
from autotune.study.case import Case
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.confirm.verdict import Verdicts
from autotune.tuning.front.judge import FrontJudge
from autotune.tuning.front.race import FrontRace
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.progress import Stopwatch
from autotune.tuning.winner import WinnerValidator

NOTABLE_LEAD = 0.05
"""An unproven lead is pointed out if it is larger than this."""


@dataclass(frozen=True)
class FrontConfirmation:
    case: Case
    journal: Journal
    leaderboard: Leaderboard
    race: FrontRace
    winner: WinnerValidator
    verdicts: Verdicts
    stopwatch: Stopwatch

    def confirm(self) -> bool:
        """Returns False if a rejection means that the front must be found again."""
        race, stored = self._standing_race(), self.leaderboard.verdict
        if race.finished and stored.race == race.id:
            return self._announce(stored)
        self.journal.save_race(race := replace(race, finished=False))
        rounds, finished = self._rounds(race), True
        with self.stopwatch.phase("confirming"):
            try:
                self.race.run(rounds)
            except OutOfTimeError:
                finished = False
            if finished and rounds.overtaken:
                return False
            verdict = self._conclude(rounds, finished)
        if verdict is None:
            raise OutOfTimeError
        if not self._announce(verdict):
            return False
        self.journal.save_race(replace(rounds.race, finished=not verdict.undecided))
        self.journal.commit()
        return True

    def _standing_race(self) -> Race:
        """The last race goes on unless there have been more trials since."""
        race, tried = self.journal.last_race(compared=False), self.leaderboard.counts.total()
        if race and (race.terms, race.trials) == (self.case.terms, tried):
            return race
        return self.journal.add_race(self.case.terms, [], tried, False)

    def _rounds(self, race: Race) -> Rounds:
        shared = self.race.racer.capabilities.shares_process
        return Rounds(race, self.case, self.journal, self.leaderboard, shares_process=shared)

    def _conclude(self, rounds: Rounds, finished: bool) -> Verdict | None:
        """Returns None if too few rounds were run to say anything."""
        goal, leader = self.case.goal, self.leaderboard.leader
        judge = FrontJudge(rounds, goal)
        if not leader or leader.id not in judge.judged:
            return None
        figures = dict(zip(judge.judged, self.verdicts.figures(rounds, judge.judged), strict=True))
        order = sorted(
            figures, key=lambda id: goal.costs(figures[id].config, figures[id].measurements)
        )
        front = [id for id in order if id in judge.front]
        # A short race may not prove that the baseline is ahead, and yet its own interval shows it.
        if rounds.baseline in figures and (figures[front[0]].speedup_interval or (1, 1))[1] < 1:
            front = [id for id in order if id in (*front, rounds.baseline)]
        best, tied = front[0], judge.tied_with(front[0])
        listed = {*front, *tied, leader.id, rounds.baseline}
        kind: Literal["winner", "tie"] = "tie" if tied else "winner"
        warnings, (lead, unproven) = [], judge.unproven()
        if not finished:
            warnings.append(
                "The time ran out while the front was being confirmed, so it may lack points. "
                "Run again to go on."
            )
        elif left_out := self.race.left_out(judge):
            warnings.append(
                f"The race had no time or no room for {left_out[0].config}, which may be on the "
                "front too. Give it more time, or narrow the front with [limits]."
            )
        undecided = not finished or bool(warnings and self.race.racer.schedule.budget.is_timed)
        if lead > NOTABLE_LEAD:
            warnings.append(
                f"{figures[unproven].config} looked {math.expm1(lead):.0%} better than a point of "
                "the front by one objective, but the noise left that unproven."
            )
        return Verdict(
            "baseline" if best == rounds.baseline else kind,
            figures[best],
            tied=tuple(figures[id].config for id in tied),
            finalists=tuple(figures[id] for id in dict.fromkeys([best, *order]) if id in listed),
            warnings=tuple(warnings),
            terms=self.case.terms,
            race=rounds.race.id,
            undecided=undecided,
            front=tuple(FrontPoint(figures[id]) for id in front),
        )

    def _announce(self, verdict: Verdict) -> bool:
        """Stores the verdict if each point passes all that a winner must."""
        alone = [
            replace(verdict, best=p.finalist, checked_runs=p.checked_runs) for p in verdict.front
        ]
        # Every point has its turn on each input before any is given its many runs.
        for many_runs in (False, True):
            if not all(self.winner.passes(one, many_runs=many_runs) for one in alone):
                return False
        trials = (self.leaderboard.find(point.finalist.config) for point in verdict.front)
        if not all(trial and self.leaderboard.cost(trial) for trial in trials):
            return False  # One has failed since its turn, as the control.
        front = tuple(
            FrontPoint(point.finalist, one.checked_runs, one.last_run_warnings)
            for point, one in zip(verdict.front, map(self.winner.annotate, alone), strict=True)
        )
        self.leaderboard.announce(self.winner.annotate(replace(verdict, front=front)))
        return True
