"""Measures the finalists afresh, in shuffled rounds, until the judge has decided."""

import random
from dataclasses import dataclass, replace

from autotune.model import Request, Status
from autotune.store.journal import Journal
from autotune.store.records import RoundResult
from autotune.study.goal import Goal
from autotune.targets.capabilities import Capabilities
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.confirm.judge import MAX_ROUNDS, MIN_ROUNDS
from autotune.tuning.confirm.rounds import Rounds
from autotune.tuning.confirm.schedule import RaceSchedule
from autotune.tuning.confirm.statistics import summarize
from autotune.tuning.monitor.health import HealthCheck
from autotune.tuning.progress import Reporter
from autotune.tuning.recorder import Recorder
from autotune.tuning.validation import Validator
from autotune.workers.evaluator import Measurer

NEW_PROCESS_BEFORE = (2, 20)
"""These rounds start in a new process: one before anyone can be dropped, and one in a long race."""
STEADY_ROUNDS = 6
"""If rounds are cheap, the baseline stays for this many, which narrows the speed-up's interval."""


@dataclass
class Racer:
    goal: Goal
    capabilities: Capabilities
    measurer: Measurer
    recorder: Recorder
    journal: Journal
    validator: Validator
    health: HealthCheck
    schedule: RaceSchedule
    reporter: Reporter
    seed: int

    def run(self, rounds: Rounds) -> None:
        """Adds rounds until the race is decided, time is up, or the search's leader drops out."""
        until_s = self.recorder.spent_s + self.schedule.allowance_s()
        if not rounds.results:
            for id, trial in rounds.entrants.items():
                rounds.entrants[id] = self.validator.validate(trial, alone=True)
        warmed: set[int] = set()
        round = max(rounds.count - 1, 0)
        while rounds.eligible and (rounds.race.compared or not rounds.overtaken):
            due = self._due(rounds, round, may_go_on=self.recorder.spent_s < until_s)
            due = [id for id in due if not rounds.has_run(id, round)]
            if not due and round >= rounds.count:
                rounds.finished = True
                self.journal.set_finished(rounds.race, True)
                return
            left_s = self.schedule.budget.left_s
            if sum(self.schedule.round_s(rounds.entrants[id]) for id in due) >= left_s:
                raise OutOfTimeError
            if round in NEW_PROCESS_BEFORE and due and left_s > self.capabilities.race_overhead_s:
                self.measurer.rotate()
                warmed.clear()
            random.Random(f"{self.seed} {rounds.race.id} {round}").shuffle(due)
            for id in due:
                rounds.reload_entrants()  # An entrant may have failed in a control run.
                if rounds.entrants[id].status is Status.OK:
                    phase = f"confirming ({len(due)} in the race), round"
                    self.reporter.progress(phase, round + 1, None)
                    self._run_entrant(rounds, id, round, settle=id not in warmed)
                    warmed.add(id)
            round += 1

    def _due(self, rounds: Rounds, round: int, may_go_on: bool) -> list[int]:
        """The entrants that must run in this round."""
        everyone = [id for id, trial in rounds.entrants.items() if trial.status is Status.OK]
        everyone = [id for id in everyone if id in rounds.eligible or id == rounds.baseline]
        if round < MIN_ROUNDS:
            return everyone
        standing = rounds.standing(before=round)
        due = list(standing.open) if round < MAX_ROUNDS and may_go_on else []
        if self.capabilities.round_runs > 1 and may_go_on and round < STEADY_ROUNDS:
            due += [standing.best, *(id for id in everyone if id == rounds.baseline)]
        if len(rounds.samples(standing.best, before=round)) < self.capabilities.winner_runs:
            due += [standing.best, *standing.tied]
        return list(dict.fromkeys(due))

    def _run_entrant(self, rounds: Rounds, id: int, round: int, *, settle: bool) -> None:
        trial = rounds.entrants[id]
        runs = self.schedule.round_runs(trial)
        request = Request(trial.config, min_runs=runs, max_runs=runs, settle=settle, alone=True)
        trial, outcome = self.health.measure_again(request)
        changed = trial
        if outcome.status is Status.OK:
            rounds.add(RoundResult(id, round, outcome.worker, outcome.samples))
            summary = summarize(rounds.samples(id), screening=False)
            if round + 1 >= MIN_ROUNDS and self.goal.broken_limit(trial.config, summary):
                changed = replace(trial, summary={**trial.summary, **summary}, remeasured=True)
        rounds.entrants[id] = self.recorder.record(
            trial, outcome, "confirm", changed, race_round=(rounds.race.id, round)
        )
        self.health.run_control(rounds.entrants[id], outcome)
