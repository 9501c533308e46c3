"""Leads a race: who enters it, who runs next, and when it ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from autotune.model import Status, Trial
from autotune.store.journal import Journal
from autotune.targets.capabilities import Capabilities
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.confirm.finalists import Finalists
from autotune.tuning.confirm.gaps import MIN_REPLICATES
from autotune.tuning.confirm.judge import Standing
from autotune.tuning.confirm.patience import Patience, Stop
from autotune.tuning.confirm.race import Racer
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.confirm.schedule import WAVE, RaceSchedule
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.recorder import Recorder
from autotune.tuning.validation import Validator

MAX_RUNS = 250_000
"""A race ends after this many runs, which bounds the memory and the database that it takes."""
LOOKS_APART = 8
"""Once the open gaps have this many replicates, the judge looks only as often as they grow by
one in this many."""
WAVES_APART = 5
"""A new wave of entrants waits for this many replicates, unless the race would end otherwise."""


@dataclass(frozen=True)
class Referee:
    capabilities: Capabilities
    racer: Racer
    finalists: Finalists
    schedule: RaceSchedule
    validator: Validator
    recorder: Recorder
    journal: Journal
    leaderboard: Leaderboard
    closing_s: Callable[[Trial], float]
    """The time that a trial would still need for its validation as the winner."""

    def run(self, rounds: Rounds, *, until_deadline: bool) -> Stop:
        """Adds replicates until nothing is worth another, or the search's leader drops out."""
        budget = self.schedule.budget
        allowance_s = budget.left_s if until_deadline else self.schedule.usual_s()
        patience, started = Patience(allowance_s, until_deadline), self._clocks()
        try:
            self._open(rounds)
            waited = 0
            while rounds.eligible and (rounds.race.compared or not rounds.overtaken):
                if not rounds.judged:
                    self._run_first_replicate(rounds)
                    continue
                standing, spent_s = rounds.standing(), self._since(started)
                is_full = sum(len(record.samples) for record in rounds.records.values()) > MAX_RUNS
                due = [] if is_full else patience.pursued(standing.open, rounds.baseline, spent_s)
                if not rounds.unjudged and not is_full and (not due or waited >= WAVES_APART):
                    waited = 0 if self._admit(rounds, due, patience, spent_s) else -rounds.count
                if due := [*due, *self._affordable(rounds, [standing.leader, *due])]:
                    waited += self._run_until_next_look(rounds, standing, due)
                elif not self._complete_runs(rounds, standing):
                    if rounds.unjudged:
                        return Stop.DEADLINE
                    return Stop.NOISE if is_full else patience.stop(spent_s)
        except OutOfTimeError:
            return Stop.DEADLINE
        return Stop.ALLOWANCE

    def _open(self, rounds: Rounds) -> None:
        """Validates the entrants of a new race, or completes the last round of a resumed one."""
        for id, trial in list(rounds.entrants.items()):
            if not rounds.records[id].rounds:
                rounds.enter(self.validator.validate(trial, alone=True))
        if rounds.count and not self.capabilities.shares_process:
            last = rounds.count - 1
            late = [id for id in rounds.unjudged if last not in rounds.records[id].rounds]
            self.racer.require_time(rounds, late)
            self.racer.run_round(rounds, late, last)

    def _run_first_replicate(self, rounds: Rounds) -> None:
        """The search's process is not used, if the entrants were chosen for their luck in it."""
        chosen = any(trial.id not in rounds.entrants for trial in self.leaderboard.ranked)
        new_process = bool(rounds.count) or (chosen and not rounds.race.compared)
        leader = self.leaderboard.leader
        needed = [id for id in rounds.unjudged if id in (rounds.baseline, leader and leader.id)]
        due = [*needed, *self._affordable(rounds, needed)] or rounds.unjudged[:1]
        self.racer.run_replicate(rounds, due, 0.0, new_process=new_process)

    def _affordable(self, rounds: Rounds, running: Sequence[int]) -> list[int]:
        """The other unjudged entrants, as far as the time can give them enough replicates."""
        joining: list[int] = []
        for id in (id for id in rounds.unjudged if id not in running):
            trials = [rounds.entrants[other] for other in (*running, *joining, id)]
            lacking = MIN_REPLICATES - rounds.records[id].replicates
            fits = lacking * self.racer.replicate_s(trials) < self.schedule.budget.left_s
            if fits or rounds.race.compared or len(trials) <= 2:
                joining.append(id)
        return joining

    def _run_until_next_look(self, rounds: Rounds, standing: Standing, due: list[int]) -> int:
        """Returns how many replicates were run."""
        open = [standing.open[id].gap.replicates if id in standing.open else 0 for id in due]
        count = 1 if self.capabilities.shares_process else max(1, min(open) // LOOKS_APART)
        keep_s = self.closing_s(rounds.entrants[standing.best])
        running = list(dict.fromkeys([standing.leader, *due]))
        for done in range(count):
            if any(rounds.entrants[id].status is not Status.OK for id in running) and done:
                return done
            self.racer.run_replicate(rounds, running, keep_s)
        return count

    def _admit(self, rounds: Rounds, due: Sequence[int], patience: Patience, spent_s: float) -> int:
        """Lets in the trials that the measured noise cannot rule out. Returns how many."""
        if rounds.race.compared:
            return 0
        room = WAVE
        if spent_s >= patience.allowance_s:  # One full wave is always worth its time.
            room = 0 if patience.until_deadline else WAVE + 1 - len(rounds.entrants)
        running = [rounds.entrants[id] for id in due]
        left_s = self.schedule.budget.left_s - MIN_REPLICATES * self.racer.replicate_s(running)
        waiting = self.finalists.left_out(rounds.entrants) if room > 0 else []
        if waiting:
            left_s -= (MIN_REPLICATES + 1) * self.schedule.replicate_s(waiting[0])  # for the leader
        newcomers = self.finalists.admit(waiting, room, left_s, alone=True)
        if newcomers:
            for trial in newcomers:
                rounds.enter(trial)
            rounds.race = replace(rounds.race, entrants=list(rounds.entrants))
            self.journal.save_race(rounds.race)
        return len(newcomers)

    def _complete_runs(self, rounds: Rounds, standing: Standing) -> bool:
        """Runs another round of the best and its equals, if they lack the runs of a winner."""
        equals = [standing.best, *standing.tied]
        if len(rounds.records[standing.best].samples) >= self.capabilities.winner_runs:
            return False
        self.racer.require_time(rounds, equals)
        self.racer.run_round(rounds, equals)
        return True

    def _clocks(self) -> tuple[float, float]:
        return self.schedule.budget.spent_s, self.recorder.spent_s

    def _since(self, started: tuple[float, float]) -> float:
        """Timings that are played back count for as long as they once took."""
        return max(now - then for now, then in zip(self._clocks(), started, strict=True))
