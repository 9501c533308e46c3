"""Confirmation: measures the finalists afresh, in shuffled rounds, until the judge has decided."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

from autotune.model import Config, Sample, Status
from autotune.store.records import Heat, Race
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.finalists import heat_runs, race_allowance_s
from autotune.tuning.health import measure_again, question_device
from autotune.tuning.judge import MAX_ROUNDS, MIN_ROUNDS, Judge, Standing
from autotune.tuning.lab import Lab
from autotune.tuning.statistics import summarize
from autotune.tuning.vetting import vet

NEW_PROCESS_BEFORE = (2, 20)
"""The rounds that start in a new process: before anyone can be dropped, and in a long race."""
STEADY_ROUNDS = 6
"""Where rounds are cheap the baseline stays for this many, to narrow the speed-up's interval."""


class Racing:
    """A race goes on from whatever rounds the database holds of it."""

    def __init__(self, lab: Lab, race: Race, seed: int) -> None:
        self._lab = lab
        self._seed = seed
        self.race = race
        self.entrants = {trial.id: trial for trial in lab.journal.by_ids(race.entrants)}
        self.baseline = next(
            (i for i, t in self.entrants.items() if t.config == lab.case.baseline), None
        )
        self.heats = lab.journal.heats(race.id)
        self.finished = race.finished
        self.out_of_time = False
        self._costs: dict[int, dict[int, float]] = {id: {} for id in self.entrants}
        for heat in self.heats:
            self._score(heat)
        self._settled: set[int] = set()
        self._waited = set(lab.ledger.requeued)

    @property
    def rounds(self) -> int:
        return max((heat.round + 1 for heat in self.heats), default=0)

    @property
    def eligible(self) -> list[int]:
        return [id for id, trial in self.entrants.items() if self._lab.ledger.cost(trial)]

    def samples(self, entrant: int) -> list[Sample]:
        return [s for heat in self.heats if heat.trial_id == entrant for s in heat.samples]

    def judge(self, entrants: Sequence[int], before: float = math.inf) -> Judge:
        costs = {id: {r: c for r, c in self._costs[id].items() if r < before} for id in entrants}
        baseline = self.baseline if self.baseline in costs else None
        return Judge(costs, baseline, self._lab.case.goal.margin)

    def standing(self, before: float = math.inf) -> Standing:
        origin = self._lab.case.baseline or Config({})
        distances = {
            id: sum(origin.get(name, value) != value for name, value in trial.config.items())
            for id, trial in self.entrants.items()
        }
        return self.judge(self.eligible, before).standing(distances)

    def run(self) -> None:
        """Ends when it is decided, when time is up, or when the search's leader has dropped out."""
        lab = self._lab
        if self.finished:
            return
        until_s = lab.spent_s + race_allowance_s(lab)
        if not self.heats:
            for id, trial in self.entrants.items():
                self.entrants[id] = vet(lab, trial, alone=True)
        round = max(self.rounds - 1, 0)
        while self.eligible and (self.race.compared or not self.overtaken()):
            due = [
                id for id in self._due(round, lab.spent_s < until_s) if round not in self._costs[id]
            ]
            if not due and round >= self.rounds:
                self.finished = True
                lab.journal.finish_race(self.race)
                return
            if sum(self._heat_s(id) for id in due) >= lab.budget.left_s:
                raise OutOfTimeError
            self._run_round(round, due)
            round += 1

    def overtaken(self) -> bool:
        """Whether rejections have left the lead, or a chance at it, to a trial outside the race."""
        ledger = self._lab.ledger
        waiting = any(config not in self._waited for config in ledger.requeued)
        return waiting or ledger.leader is None or ledger.leader.id not in self.entrants

    def _due(self, round: int, may_go_on: bool) -> list[int]:
        lab = self._lab
        everyone = [id for id, trial in self.entrants.items() if trial.status is Status.OK]
        everyone = [id for id in everyone if id in self.eligible or id == self.baseline]
        if round < MIN_ROUNDS:
            return everyone
        standing = self.standing(before=round)
        due = list(standing.open) if round < MAX_ROUNDS and may_go_on else []
        if lab.effort.heat_runs > 1 and may_go_on and round < STEADY_ROUNDS:
            due += [standing.best, *(id for id in everyone if id == self.baseline)]
        passed = sum(
            len(h.samples) for h in self.heats if h.trial_id == standing.best and h.round < round
        )
        if passed < lab.effort.winner_runs:
            due += [standing.best, *standing.tied]
        return list(dict.fromkeys(due))

    def _heat_s(self, entrant: int) -> float:
        trial = self.entrants[entrant]
        return self._lab.run_s(trial) * heat_runs(self._lab, trial)

    def _run_round(self, round: int, due: list[int]) -> None:
        lab = self._lab
        if round in NEW_PROCESS_BEFORE and due and lab.budget.left_s > lab.effort.race_overhead_s:
            lab.evaluator.rotate()
            self._settled.clear()
        random.Random(f"{self._seed} {self.race.id} {round}").shuffle(due)
        for id in due:
            self.entrants = {t.id: t for t in lab.journal.by_ids(self.race.entrants)}
            if self.entrants[id].status is not Status.OK:  # it has failed as a witness
                continue
            lab.report(f"confirming ({len(due)} in the race), round", round + 1, None)
            trial = self.entrants[id]
            runs = heat_runs(lab, trial)
            effort = {"min_runs": runs, "max_runs": runs, "settle": id not in self._settled}
            trial, outcome = measure_again(
                lab, lab.requests.make(trial.config, alone=True, **effort)
            )
            self._settled.add(id)
            changed = trial
            if outcome.status is Status.OK:
                self.heats.append(Heat(id, round, outcome.worker, outcome.samples))
                self._score(self.heats[-1])
                summary = summarize(self.samples(id), screening=False)
                if round + 1 >= MIN_ROUNDS and lab.case.goal.broken_limit(trial.config, summary):
                    changed = replace(trial, summary={**trial.summary, **summary}, quiet=True)
            heat = self.race.id, round
            self.entrants[id] = lab.record(trial, outcome, "confirm", changed, heat=heat)
            question_device(lab, self.entrants[id], outcome)

    def _score(self, heat: Heat) -> None:
        config = self.entrants[heat.trial_id].config
        cost = self._lab.case.goal.cost(config, summarize(heat.samples, screening=False))
        self._costs[heat.trial_id][heat.round] = math.log(cost)
