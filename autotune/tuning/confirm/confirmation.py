"""Decides which race to run or resume, runs it, and stores its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

from autotune.model import Trial, Verdict
from autotune.store.journal import Journal
from autotune.store.records import Race
from autotune.study.case import Case
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.confirm.race import Racer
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
    racer: Racer
    winner: WinnerValidator
    verdicts: Verdicts
    stopwatch: Stopwatch
    local: bool
    """Whether the measuring is done on this machine, so that its load matters."""

    def standing_race(self, entrants: Sequence[int] = ()) -> Race | None:
        """The last race, if nothing was tried since it or if it had all of these entrants."""
        race, leader = self.journal.last_race(compared=False), self.leaderboard.leader
        if not race or race.terms != self.case.terms or not leader:
            return None
        if entrants:
            same = set(entrants) <= set(race.entrants)
        else:
            same = race.trials == self.leaderboard.counts.total()
        raced = self.journal.by_ids(race.entrants)
        fit = all(trial.status and self.case.admits(trial.config) for trial in raced)
        return race if same and fit and leader.id in race.entrants else None

    def race_of(self, finalists: Sequence[Trial]) -> Race:
        ids = [trial.id for trial in finalists]
        return self.standing_race(ids) or self._new_race(ids, compared=False)

    def confirm(self, race: Race) -> bool:
        """Returns False if a rejection means that the finalists must be chosen again."""
        if race.finished and self.leaderboard.verdict.race == race.id:
            return self.winner.passes(self.leaderboard.verdict)
        rounds, verdict, out_of_time = self._run(race)
        if verdict and not rounds.overtaken:
            if not self.winner.passes(verdict):
                return False
            self.leaderboard.announce(self.winner.annotate(verdict))
        if out_of_time:
            raise OutOfTimeError
        return rounds.finished

    def compare(self, entrants: Sequence[Trial]) -> Verdict | None:
        """Races the user's own list, and stores no verdict."""
        ids = [trial.id for trial in entrants]
        race = self.journal.last_race(compared=True)
        if not race or race.finished or (race.terms, race.entrants) != (self.case.terms, ids):
            race = self._new_race(ids, compared=True)
        while True:
            _, verdict, out_of_time = self._run(race)
            if out_of_time and not verdict:
                raise OutOfTimeError
            if verdict is None or self.winner.passes(verdict):
                return verdict and self.winner.annotate(verdict)

    def _new_race(self, ids: Sequence[int], *, compared: bool) -> Race:
        tried = self.leaderboard.counts.total()
        return self.journal.add_race(self.case.terms, ids, tried, compared)

    def _run(self, race: Race) -> tuple[Rounds, Verdict | None, bool]:
        """Returns the rounds, what they show, and whether the time ran out.

        A race that had finished goes on if its winner has dropped out and the rest are undecided.
        """
        self.journal.set_finished(race, False)
        with self.stopwatch.phase("confirming"):
            load, out_of_time = OtherLoad(), False
            rounds = Rounds(race, self.case, self.journal, self.leaderboard)
            try:
                self.racer.run(rounds)
            except OutOfTimeError:
                out_of_time = True
            verdict = self.verdicts.conclude(rounds, load.cores() if self.local else 0.0)
        return rounds, verdict, out_of_time
