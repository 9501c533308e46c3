"""The search loop: asks a strategy, keeps the evaluator busy, and stops when the budget says."""

import math
from collections.abc import Sequence
from contextlib import suppress

from autotune.errors import AutotuneError
from autotune.model import Config, Observation, Outcome, Request, Status, Trial
from autotune.strategies import Brief, Strategy, StrategyFactory
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.finalists import contenders, reserve_s
from autotune.tuning.lab import Lab
from autotune.tuning.ledger import observe
from autotune.tuning.vetting import vet_leader
from autotune.tuning.watch import Watch

WAIT_S = 0.2
MAX_USELESS_ANSWERS = 100
UNKNOWN_TRIALS = 200
CAUTION = 1.5
"""Most trials are slower than the leader, and an exhaustive search must not be cut short."""


class Search:
    def __init__(
        self,
        lab: Lab,
        watch: Watch,
        factory: StrategyFactory,
        seed: int,
        priors: Sequence[Sequence[Observation]],
        build_s: float,
        confirms: bool,
    ) -> None:
        """`build_s` is a guess at what building adds to each trial."""
        self._lab = lab
        self._watch = watch
        self._build_s = build_s
        self._confirms = confirms
        self._pending: set[Config] = set()
        self._started: dict[Config, tuple[Trial, Request]] = {}
        self._resumed = lab.ledger.counts.total() > 1
        self._allowed = self._trials_allowed()
        with lab.stopwatch.phase("choosing"):
            self.strategy: Strategy = factory(Brief(lab.case.space, seed, self._allowed, priors))
            for trial in lab.journal.finished_trials():
                self.strategy.tell(observe(lab.case.goal, trial))
        lab.ledger.listener = self.strategy.tell
        lab.evaluator.deliver_to(self._record)

    def run(self) -> None:
        """Returns when the strategy, the trials or the search's share of the time is used up."""
        lab = self._lab
        self._started.clear()
        try:
            vet_leader(lab)
            while (self._has_time() and self._submit()) or self._started:
                lab.report("searching", lab.ledger.counts.total(), self._total())
                if self._resumed:  # the machine may have changed since the last run
                    self._resumed = False
                    self._watch.read()
                self._watch.tick()
                if self._pending:
                    self._collect()
                vet_leader(lab)
        except OutOfTimeError:
            pass
        finally:
            self._pending.clear()

    def _collect(self) -> None:
        lab = self._lab
        with lab.stopwatch.phase("waiting for builds"):
            collected = lab.evaluator.collect(self._plan, WAIT_S)
        if collected is None:
            return
        config, outcome = collected
        if outcome is None:
            self._pending.remove(config)
            return
        lab.stopwatch.move(outcome.elapsed_s * lab.effort.real, "waiting for builds", "measuring")
        self._record(config, outcome)

    def _record(self, config: Config, outcome: Outcome) -> None:
        lab = self._lab
        self._pending.discard(config)
        trial, request = self._started.pop(config, (None, None))
        with lab.stopwatch.phase("recording"), suppress(OutOfTimeError):
            outcome, trial = lab.unless_late(outcome), trial or lab.journal.start(config)
            self._watch.notice(lab.record_screening(trial, outcome, request))

    def _plan(self, config: Config) -> Request | None:
        lab = self._lab
        if not self._has_time():
            return None
        pace = max(lab.paces.values(), default=1.0)
        self._started[config] = lab.begin(
            lab.requests.screening(config, lab.ledger.leader, pace), 0.0
        )
        return self._started[config][1]

    def _submit(self) -> bool:
        """Tops up the queue; False if it is empty and will stay so."""
        lab, ledger = self._lab, self._lab.ledger
        room = lab.evaluator.room()
        batch = [config for config in ledger.requeued if config not in self._pending][
            : max(room, 0)
        ]
        taken = ledger.counts.total() + len(self._pending | ledger.requeued.keys())
        left = math.inf if lab.budget.trials is None else lab.budget.trials - taken
        self._pending.update(batch)
        if (count := int(min(room - len(batch), left))) > 0:
            batch += self._ask(count)
        if batch:
            lab.evaluator.submit(
                batch, max(0, (self._total() or UNKNOWN_TRIALS) - taken - len(batch))
            )
        elif left <= 0 or taken >= lab.case.space.count.valid:
            lab.evaluator.wind_down([trial.config for trial in contenders(lab)])
        return bool(self._pending)

    def _ask(self, count: int) -> list[Config]:
        """Holds any strategy to its promise of valid, new configurations."""
        lab, space = self._lab, self._lab.case.space
        for _ in range(MAX_USELESS_ANSWERS):
            with lab.stopwatch.phase("choosing"):
                answer = [Config(values) for values in self.strategy.ask(count)]
                fresh = []
                for config in answer[:count]:
                    if config not in space:
                        raise AutotuneError(f"the strategy proposed {config}, which is not valid")
                    if config not in self._pending and not lab.journal.find(config):
                        fresh.append(Config({name: config[name] for name in space.names}))
                        self._pending.add(config)
            if fresh or not answer:
                return fresh
        return []

    def _total(self) -> int | None:
        count, allowed = self._lab.case.space.count, self._lab.budget.trials or self._allowed
        open_ended = allowed is None and hasattr(self.strategy, "stop_reason")
        return None if open_ended else min(count.valid, allowed or count.valid)

    def _search_s(self) -> float:
        """The time that is left for searching."""
        return self._lab.budget.left_s - self._confirms * reserve_s(self._lab)

    def _has_time(self) -> bool:
        lab = self._lab
        if not lab.budget.is_timed:
            return True
        usual = lab.ledger.leader or lab.ledger.baseline
        usual_s = lab.run_s(usual if usual and usual.status is Status.OK else None)
        return self._search_s() > usual_s and lab.budget.left_s > 1.5 * usual_s

    def _trials_allowed(self) -> int | None:
        lab = self._lab
        if not lab.budget.is_timed:
            return lab.budget.trials
        trial_s = lab.run_s(lab.ledger.leader) * lab.effort.usual_runs + self._build_s
        trial_s /= len(lab.evaluator.units())
        if trial_s:
            estimate = lab.ledger.counts.total() + max(1, int(self._search_s() / trial_s / CAUTION))
        else:  # nothing has run yet, so do not count on trying everything
            estimate = max(1, min(UNKNOWN_TRIALS, lab.case.space.count.valid - 1))
        return min(estimate, lab.budget.trials or estimate)
