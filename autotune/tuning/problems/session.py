"""A run over several problems from top to bottom: the baselines, the search and the choice."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autotune.errors import DeviceError, RunError, StudyError
from autotune.model import FAULTS, Config, Observation, Status
from autotune.store.portfolios import Portfolio, portfolios, save_portfolio
from autotune.strategies import Brief, StrategyFactory
from autotune.strategies.joint import joint_strategy
from autotune.strategies.joint.base import JointBrief
from autotune.tuning.budget import OutOfTimeError
from autotune.tuning.confirm.schedule import FEWEST_ROUNDS
from autotune.tuning.problems.between import BetweenChecks
from autotune.tuning.problems.confirmation import Confirmation
from autotune.tuning.problems.members import Member, Members
from autotune.tuning.problems.queue import ProblemsQueue
from autotune.tuning.problems.races import Races
from autotune.tuning.problems.search import ProblemsSearch
from autotune.tuning.problems.verdict import Portfolios
from autotune.tuning.search.allowance import UNKNOWN_TRIALS
from autotune.tuning.search.priors import stored_priors
from autotune.tuning.winner import CHEAP_S

CLOSING_TRIALS = 8
"""After the search, each problem takes about this many more trials, and a race of three."""
_UNCONFIRMED = "The time ran out before confirmation. Run again to go on from here."


class ProblemsSession:
    def __init__(self, members: Members) -> None:
        self.members = members
        self._queue = ProblemsQueue(members)
        races, between = Races(members), BetweenChecks(members, self._queue)
        self._confirmation = Confirmation(members, self._queue, races, between)
        self._portfolios = Portfolios(members, races, between)

    def tune(
        self, factory: StrategyFactory, priors: Sequence[Sequence[Observation]], *, confirm: bool
    ) -> Portfolio:
        members = self.members
        members.open()
        stored = self._standing()
        save_portfolio(members.connection, stored)
        try:
            self.open_problems()
            if stored.kind == "none":  # A reader can now be told which problems are left out.
                save_portfolio(members.connection, self._portfolios.empty())
            with members.stopwatch.phase("choosing"):
                self._search(factory, priors)
                is_settled = stored.kind in ("winner", "baseline")
                is_settled &= stored.trials == members.trials
                choice = self._confirmation.run(race=confirm or is_settled, explore=not is_settled)
                result = self._portfolios.of(choice, confirmed=confirm or is_settled)
        except OutOfTimeError:
            self._queue.settle()
            choice = self._confirmation.unconfirmed()
            if (result := self._standing()).kind in ("none", "unconfirmed"):
                result = self._portfolios.of(choice, confirmed=False)
            result = replace(result, warnings=(*dict.fromkeys([_UNCONFIRMED, *result.warnings]),))
        save_portfolio(members.connection, result)
        return result

    def open_problems(self) -> None:
        """Runs one configuration on each. A problem that cannot be run is named and left out."""
        members = self.members
        for problem, error in members.cases.refused.items():
            members.observer.note(f"Leaving out {members.cases.label(problem)}: {error}")
        new = [m for m in members.all if not m.engine.leaderboard.counts[Status.OK]]
        self._queue.build_alone([(member, _first(member)) for member in new], with_checks=True)
        with members.stopwatch.phase("baseline"):
            for done, member in enumerate(members.all):
                members.progress("starting, problem", done + 1, len(members.all))
                self._open(member)
        members.update_faults()
        if not members.active:
            assert members.all[0].failure
            raise members.all[0].failure
        for member in (member for member in members.all if member.failure):
            why = str(member.failure).splitlines()[0]
            members.observer.note(f"Leaving out {members.cases.label(member.problem)}: {why}")

    def _open(self, member: Member) -> None:
        engine, case = member.engine, member.case
        try:
            if case.baseline:
                engine.validator.establish_baseline()
            elif not engine.leaderboard.counts[Status.OK]:
                engine.validator.screen(_first(member))
        except DeviceError:
            raise
        except (RunError, StudyError) as error:
            member.failure = error
            # A baseline that fails where others pass has a fault, which counts for every problem.
            is_suspect = engine.leaderboard.counts.keys() & FAULTS
            others = [config for config in _drawn(member, 4) if config != case.baseline]
            member.passes_any(others[:2] if is_suspect else [])

    def _standing(self) -> Portfolio:
        """The stored result holds during a run, if it is about the same searches and terms."""
        empty, barred = self._portfolios.empty(), self.members.barred

        def basis(one: Portfolio) -> object:
            return one.device, one.terms, {(e.search, e.judged_by) for e in one.problems}

        for stored in portfolios(self.members.connection):
            if basis(stored) == basis(empty) and not any(c.key in barred for c in stored.configs):
                return stored
        return empty

    def _search(self, factory: StrategyFactory, priors: Sequence[Sequence[Observation]]) -> None:
        members, budget = self.members, self.members.budget
        trials = budget.trials or (UNKNOWN_TRIALS if budget.is_timed else None)
        briefs = [
            Brief(
                member.case.space,
                members.seed,
                trials,
                [*priors, *stored_priors(member.engine.journal, member.case)],
            )
            for member in members.active
        ]
        problems, weights = zip(*((m.problem, m.weight) for m in members.active), strict=True)
        most, before = members.setup.case.spec.search.max_configs, members.trials
        strategy = joint_strategy(factory, JointBrief(briefs, problems, weights, most))
        ProblemsSearch(members, self._queue, strategy, self.reserve_s).run()
        if reason := getattr(strategy, "stop_reason", None):
            members.observer.note(reason)
        for member in members.active if members.trials > before else ():
            member.engine.first_runs.run()

    def reserve_s(self) -> float:
        """The part of a time budget that the search must leave."""
        budget, needed_s = self.members.budget, 0.0
        for engine in (member.engine for member in self.members.active):
            if top := engine.leaderboard.top:
                trial_s = engine.runner.run_s(top) * engine.capabilities.trial_runs
                needed_s += CLOSING_TRIALS * (trial_s + engine.setup.build_s)
                needed_s += 3 * FEWEST_ROUNDS * engine.schedule.replicate_s(top)
        capabilities = self.members.active[0].engine.capabilities
        needed_s += 3 * capabilities.race_overhead_s + CHEAP_S * capabilities.live
        total_s = budget.deadline - budget.started
        return min(total_s / 2, max(needed_s, total_s / 8))


def _first(member: Member) -> Config:
    return member.case.baseline or _drawn(member, 1)[0]


def _drawn(member: Member, count: int) -> list[Config]:
    space = member.case.space
    rng = np.random.default_rng([member.engine.racer.seed, member.evaluator.inputs[0]])
    points = space.varied(rng, count)
    return list(dict.fromkeys(map(space.config, points)))
