"""Decides which race to run or resume, runs it, and stores its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from autotune.model import Trial, Verdict
from autotune.store.journal import Journal
from autotune.store.records import Race
from autotune.study.case import Case
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.confirm.patience import Stop
from autotune.tuning.confirm.referee import Referee
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.confirm.verdict import Verdicts
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.monitor.telemetry import OtherLoad
from autotune.tuning.progress import Stopwatch
from autotune.tuning.winner import WinnerValidator


@dataclass(frozen=True)
class Confirmation:
    case: Case
    journal: Journal
    leaderboard: Leaderboard
    referee: Referee
    winner: WinnerValidator
    verdicts: Verdicts
    stopwatch: Stopwatch
    local: bool
    """Whether the measuring is done on this machine, so that its load matters."""

    def standing_race(self) -> Race | None:
        """The last race, if nothing was tried since it and all its entrants are as they were."""
        race, leader = self._last_race(), self.leaderboard.leader
        if not race or not leader or race.trials != self.leaderboard.counts.total():
            return None
        raced = self.journal.by_ids(race.entrants)
        return race if all(trial.status for trial in raced) and leader.id in race.entrants else None

    def race_of(self, finalists: Sequence[Trial]) -> Race:
        """New finalists join the last race, so that what it has shown is never lost."""
        ids, race = [trial.id for trial in finalists], self._last_race()
        if race is None or self.referee.is_full(self._rounds(race)):
            return self._new_race(ids, compared=False)
        entrants = list(dict.fromkeys([*race.entrants, *ids]))
        tried = self.leaderboard.counts.total()
        return replace(race, entrants=entrants, trials=tried, finished=False)

    def confirm(self, race: Race, *, before_search: bool = False) -> bool:
        """Returns False if a rejection means that the finalists must be chosen again.

        A race that ended undecided goes on if it is given time, or if a deadline had stopped it.
        """
        stored, is_timed = self.leaderboard.verdict, self._is_timed and not before_search
        is_current = race.finished and stored.race == race.id
        if is_current and not (stored.undecided and is_timed):
            return self.winner.passes(stored)
        rounds, verdict, stop = self._run(race, until_deadline=is_timed)
        if verdict and not rounds.overtaken:
            if not self.winner.passes(verdict):
                return False
            self.leaderboard.announce(self.winner.annotate(verdict))
        if stop is Stop.DEADLINE:
            raise OutOfTimeError
        return not rounds.overtaken

    def compare(self, entrants: Sequence[Trial]) -> Verdict | None:
        """Races the user's own list, and stores no verdict."""
        ids = [trial.id for trial in entrants]
        race = self.journal.last_race(compared=True)
        if not race or (race.terms, race.entrants) != (self.case.terms, ids) or self._is_over(race):
            race = self._new_race(ids, compared=True)
        while True:
            _, verdict, stop = self._run(race, until_deadline=self._is_timed)
            if stop is Stop.DEADLINE and not verdict:
                raise OutOfTimeError
            if verdict is None or self.winner.passes(verdict):
                return verdict and self.winner.annotate(verdict)

    @property
    def _is_timed(self) -> bool:
        return self.referee.schedule.budget.is_timed

    def _last_race(self) -> Race | None:
        race = self.journal.last_race(compared=False)
        return race if race and race.terms == self.case.terms else None

    def _is_over(self, race: Race) -> bool:
        if not race.finished or not self._is_timed:
            return race.finished
        rounds = self._rounds(race)
        return not (rounds.judged and rounds.standing().open)

    def _new_race(self, ids: Sequence[int], *, compared: bool) -> Race:
        tried = self.leaderboard.counts.total()
        return self.journal.add_race(self.case.terms, ids, tried, compared)

    def _rounds(self, race: Race) -> Rounds:
        shared = self.referee.capabilities.shares_process
        return Rounds(race, self.case, self.journal, self.leaderboard, shares_process=shared)

    def _run(self, race: Race, *, until_deadline: bool) -> tuple[Rounds, Verdict | None, Stop]:
        """A race that had finished goes on if its winner has dropped out and the rest are open."""
        self.journal.save_race(race := replace(race, finished=False))
        with self.stopwatch.phase("confirming"):
            load, rounds = OtherLoad(), self._rounds(race)
            stop = self.referee.run(rounds, until_deadline=until_deadline)
            finished = stop is not Stop.DEADLINE and (race.compared or not rounds.overtaken)
            self.journal.save_race(replace(rounds.race, finished=finished))
            verdict = self.verdicts.conclude(rounds, stop, load.cores() if self.local else 0.0)
        return rounds, verdict, stop
