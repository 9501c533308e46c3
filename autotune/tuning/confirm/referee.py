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
MAX_ENTRANTS = 256
"""These two bound the memory, the database and the judging that a race takes."""
LOOKS_APART = 8
"""Once the open gaps have this many replicates, the judge looks only as often as they grow by
one in this many."""
PAIR_S = 30.0
"""The runs that only test the assumptions behind the speed-up stop at this much time in all."""
NARROWING_S = 10.0
"""Those that only narrow its interval stop at this much."""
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
        try:
            self._open(rounds)
            return self._lead(rounds, Patience(allowance_s, until_deadline))
        except OutOfTimeError:
            return Stop.DEADLINE

    def is_full(self, rounds: Rounds) -> bool:
        return sum(len(record.samples) for record in rounds.records.values()) > MAX_RUNS

    def _lead(self, rounds: Rounds, patience: Patience) -> Stop:
        started, replicates, next_wave = self._clocks(), 0, WAVES_APART
        while rounds.eligible and (rounds.race.compared or not rounds.overtaken):
            if not rounds.judged:
                self._run_first_replicate(rounds)
                continue
            if self.is_full(rounds):
                return Stop.FULL
            standing, spent_s = rounds.standing(), self._since(started)
            due = patience.pursued(standing.open, rounds.baseline, spent_s)
            refusal = None
            if not rounds.unjudged and (not due or replicates >= next_wave):
                refusal = self._admit(rounds, due, patience, spent_s)
                # Looking for newcomers takes time, so it is done ever more rarely if none come.
                next_wave = replicates + (WAVES_APART if rounds.unjudged else replicates)
            due += self._affordable(rounds, [standing.leader, *due])
            if due := [*due, *self._unproven_pair(rounds, standing, due)]:
                replicates += self._run_until_next_look(rounds, standing, due, patience)
            elif not self._complete_runs(rounds, standing):
                return Stop.DEADLINE if rounds.unjudged else refusal or patience.stop(spent_s)
        return Stop.OVERTAKEN

    def _open(self, rounds: Rounds) -> None:
        """Validates the entrants that have yet to run, and completes an interrupted round."""
        for id in rounds.unjudged:
            if not rounds.records[id].rounds:
                rounds.enter(self.validator.validate(rounds.entrants[id], alone=True))
        if rounds.count and not rounds.judged and not self.capabilities.shares_process:
            last = rounds.count - 1
            behind = [id for id in rounds.unjudged if len(rounds.records[id].rounds) == last]
            late = [id for id in behind if last not in rounds.records[id].rounds]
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

    def _unproven_pair(self, rounds: Rounds, standing: Standing, due: Sequence[int]) -> list[int]:
        """The baseline and its best challenger, while it is cheap to make surer of their gap.

        A kernel's replicate is a whole process, which is neither cheap nor a single run.
        """
        if self.capabilities.shares_process or not (pair := rounds.baseline_pair(standing.best)):
            return []
        if not (is_unproven := rounds.is_unproven(pair)) and not rounds.is_vague(pair):
            return []
        running = [rounds.entrants[id] for id in (*pair, standing.leader, *due)]
        pair_s = rounds.gap(*pair).replicates * self.racer.replicate_s(running[:2], recorded=True)
        left_s = self.schedule.budget.left_s - self.closing_s(rounds.entrants[standing.best])
        is_cheap = pair_s < (PAIR_S if is_unproven else NARROWING_S)
        return list(pair) if is_cheap and 2 * self.racer.replicate_s(running) < left_s else []

    def _run_until_next_look(
        self, rounds: Rounds, standing: Standing, due: list[int], patience: Patience
    ) -> int:
        """Returns how many replicates were run."""
        open = [rounds.gap(id, standing.leader).replicates for id in due if id != standing.leader]
        count = (
            1 if self.capabilities.shares_process else max(1, min(open, default=0) // LOOKS_APART)
        )
        keep_s = self.closing_s(rounds.entrants[standing.best])
        if standing.best == rounds.baseline and standing.best in standing.open:
            # More runs of what the user has today are worth less than knowing if it is beaten.
            keep_s = min(keep_s, patience.allowance_s / 2)
        running = list(dict.fromkeys([standing.leader, *due]))
        for done in range(count):
            if any(rounds.entrants[id].status is not Status.OK for id in running) and done:
                return done
            self.racer.run_replicate(rounds, running, keep_s)
        return count

    def _admit(
        self, rounds: Rounds, due: Sequence[int], patience: Patience, spent_s: float
    ) -> Stop | None:
        """Lets in trials that the measured noise cannot rule out. If none may enter, says why."""
        waiting = [] if rounds.race.compared else self.finalists.left_out(rounds.entrants)
        if not waiting:
            return None
        if (room := min(WAVE, MAX_ENTRANTS - len(rounds.entrants))) <= 0:
            return Stop.FULL
        if spent_s >= patience.allowance_s:  # Without a deadline, one full wave is always run.
            room = 0 if patience.until_deadline else WAVE + 1 - len(rounds.entrants)
            if room <= 0:
                return patience.stop(spent_s)
        running = [rounds.entrants[id] for id in due]
        left_s = self.schedule.budget.left_s - MIN_REPLICATES * self.racer.replicate_s(running)
        left_s -= (MIN_REPLICATES + 1) * self.schedule.replicate_s(waiting[0])  # for the leader
        if left_s <= MIN_REPLICATES * self.schedule.replicate_s(waiting[0]):
            return Stop.DEADLINE
        for trial in self.finalists.admit(waiting, room, left_s, alone=True):
            rounds.enter(trial)
        rounds.race = replace(rounds.race, entrants=list(rounds.entrants))
        self.journal.save_race(rounds.race)
        return None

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
