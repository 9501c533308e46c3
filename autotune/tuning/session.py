"""A whole run from top to bottom: the baseline, the search and the race."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module

from autotune.model import FAULTS, Config, Observation, Status, Trial, Verdict
from autotune.strategies import StrategyFactory
from autotune.study.space import Count
from autotune.tuning.budget import Budget, OutOfTimeError
from autotune.tuning.resume import recover
from autotune.tuning.search.loop import SearchLoop
from autotune.tuning.search.priors import stored_priors
from autotune.tuning.verification import Verified
from autotune.tuning.wiring import Engine

_UNCONFIRMED = "The time ran out before confirmation. Run again to go on from here."


@dataclass(frozen=True)
class TryOut:
    trial: Trial
    trial_s: float
    """What one trial is likely to take, with its share of building."""
    reserve_s: float
    """The part of the budget that would be kept for confirmation."""
    warnings: Sequence[str]
    count: Count
    """The size of the space, in which configurations that do the same count once."""


class Session:
    """Each public method is one command. It starts from whatever the last run left."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._case = engine.setup.case
        self._queue = engine.setup.evaluator
        self._leaderboard = engine.leaderboard
        self._reporter = engine.reporter

    @property
    def fingerprint(self) -> str:
        """The key of the search that this session adds to."""
        return self._engine.journal.fingerprint

    @property
    def warnings(self) -> list[str]:
        return self._reporter.warnings

    def tune(
        self, strategy: StrategyFactory, priors: Sequence[Sequence[Observation]], *, confirm: bool
    ) -> None:
        engine, reporter = self._engine, self._reporter
        priors = [*priors, *stored_priors(engine.journal, self._case)]
        if confirm:
            _preload_statistics()
        for warning in self._case.warnings:
            reporter.warn(warning)
        recover(self._case, engine.journal, self._leaderboard, reporter)
        make_search = cache(partial(engine.search_loop, strategy, priors, confirm=confirm))
        try:
            self._measure_baseline(make_search)
            if confirm and not self._case.goal.has_front:
                self._finish_interrupted_race()
            search = make_search()
            while not self._search_and_confirm(search, confirm):
                pass
            search.proposals.tell()
            if search.proposals.has_only_duplicates_left:
                tried = min(self._leaderboard.counts.total(), engine.count.valid)
                engine.journal.set_count(Count(tried, exact=True))
            if reason := search.proposals.stop_reason:
                reporter.note(reason)
        except OutOfTimeError:
            self._settle([])
            while not engine.winner.passes(self._leaderboard.verdict):
                pass  # Each failure makes the leaderboard put another in its place.
            if confirm and self._leaderboard.verdict.kind == "unconfirmed":
                reporter.warn_at_end(_UNCONFIRMED)
            elif self._leaderboard.verdict.kind == "none":
                reporter.warn_at_end("The time ran out before any configuration had passed.")
        self._store_warnings()

    def compare(self, configs: Sequence[Config]) -> Verdict:
        """Races the user's list. The stored verdict is replaced only if its winner took part."""
        engine, case, leaderboard = self._engine, self._case, self._leaderboard
        _preload_statistics()
        leaderboard.keep_verdict()
        recover(case, engine.journal, leaderboard, self._reporter)
        configs, verdict = list(map(self._entrant, configs)), None
        try:
            engine.validator.establish_baseline()
            others = dict.fromkeys(config for config in configs if config != case.baseline)
            entrants = [*filter(None, [leaderboard.baseline]), *map(self._enter, others)]
            verdict = engine.confirmation.compare([t for t in entrants if t.status is Status.OK])
        except OutOfTimeError:
            self._reporter.warn_at_end(_UNCONFIRMED)
        for config in configs:
            if (trial := leaderboard.find(config)) and trial.status and not leaderboard.cost(trial):
                status, why = leaderboard.observe(trial).status, leaderboard.why_out(trial)
                self._reporter.warn_at_end(f"{config} ({status}) cannot win: {why}")
        verdict = verdict or Verdict(terms=case.terms, compared=True)
        verdict = replace(verdict, warnings=(*self._reporter.warnings, *verdict.warnings))
        stored = leaderboard.verdict
        overrules = not stored.best or stored.best.config in (*configs, case.baseline)
        # A comparison goes by the first objective alone, and so cannot stand in for a front.
        leaderboard.announce(verdict if verdict.best and overrules and not stored.front else stored)
        return verdict

    def verify(
        self, config: Config, limit_s: float | None, expected: Mapping[str, bytes]
    ) -> Verified:
        """`expected` holds the stored results of the reference, if they are about today's files."""
        case = self._case
        for number, input in enumerate(case.inputs):
            if input.key in expected:
                self._engine.limits.expect(number, expected[input.key])
        unknown = any(input.key not in expected for input in case.inputs)
        needs_baseline = case.spec.target_table.trusts_baseline and unknown
        return self._engine.verifier.verify(config, limit_s, needs_baseline=needs_baseline)

    def try_out(self, budget: Budget) -> TryOut:
        """Runs one configuration, to see what a run within `budget` would be like."""
        engine = self._engine
        for warning in self._case.warnings:
            self._reporter.warn(warning)
        trial = engine.validator.find_one_that_works()
        now = time.time()
        afresh = Budget(budget.trials, now + budget.deadline - budget.started, now)
        run_s = engine.runner.run_s(trial) * engine.capabilities.trial_runs
        reserve_s = replace(engine.schedule, budget=afresh).reserve_s()
        trial_s = run_s + engine.setup.build_s
        return TryOut(trial, trial_s, reserve_s, self._reporter.warnings, engine.count)

    def _measure_baseline(self, make_search: Callable[[], SearchLoop]) -> None:
        engine, case = self._engine, self._case
        with engine.stopwatch.phase("baseline"):
            self._reporter.progress(
                "measuring the baseline" if case.baseline else "starting", 0, None
            )
            if not self._leaderboard.counts.total():  # The builders can start meanwhile.
                valid = engine.count.valid
                self._queue.submit([], min(valid, engine.budget.trials or valid) - 1)
                if case.baseline and engine.setup.overlaps and not engine.budget.is_timed:
                    make_search().start_building(case.baseline)
            engine.validator.establish_baseline()

    def _finish_interrupted_race(self) -> None:
        """A race that has no verdict yet comes first, unless more trials have been asked for."""
        confirmation = self._engine.confirmation
        race, allowed = confirmation.standing_race(), self._engine.budget.trials
        if race and self._leaderboard.verdict.race != race.id and (allowed or 0) <= race.trials:
            confirmation.confirm(race, before_search=True)

    def _search_and_confirm(self, search: SearchLoop, confirm: bool) -> bool:
        """Returns False if a leader has proved wrong, so that there is more to measure or race."""
        engine, leaderboard = self._engine, self._leaderboard
        spent_s = engine.recorder.spent_s
        search.run()
        with engine.stopwatch.phase("building finalists"):
            engine.finalists.contenders.update()  # These same trials are screened again below.
            near = [t.config for t in engine.finalists.likely() if not t.remeasured]
            self._settle(near if confirm and engine.recorder.spent_s > spent_s else [])
        waiting = set(leaderboard.requeued)
        if engine.recorder.spent_s > spent_s:
            engine.drift.read_after_search()
        with engine.stopwatch.phase("confirming"):
            engine.first_runs.run()
            if not confirm:
                engine.validator.validate_without_race()
                passed = engine.winner.passes(leaderboard.verdict)
                return passed and leaderboard.requeued <= waiting
            engine.finalists.rescreen()
            race = engine.confirmation.standing_race()
            finalists = [] if race or self._case.goal.has_front else engine.finalists.choose()
        if not leaderboard.requeued <= waiting:
            return False
        if leaderboard.leader is None:
            return True
        if self._case.goal.has_front:
            return engine.front.confirm()
        return engine.confirmation.confirm(race or engine.confirmation.race_of(finalists))

    def _settle(self, contenders: Sequence[Config]) -> None:
        for finished in self._queue.settle(contenders):
            self._engine.runner.finish_queued(finished)

    def _entrant(self, config: Config) -> Config:
        if str(entrant := self._engine.duplicates.claim(config)) != str(config):
            self._reporter.warn(f"{config} gives the same command as {entrant}, and races as that.")
        return entrant

    def _enter(self, config: Config) -> Trial:
        """Measures and validates a configuration of the user's list, as far as it still needs."""
        trial = self._leaderboard.find(config)
        is_final = trial and trial.status in FAULTS
        if not trial or (not is_final and self._leaderboard.is_unmeasured(trial)):
            trial, _ = self._engine.validator.screen(config)
        return self._engine.validator.validate(trial)

    def _store_warnings(self) -> None:
        verdict = self._engine.winner.annotate(self._leaderboard.verdict)
        reasons = [] if verdict.best else self._engine.verdicts.why_none()
        warnings = dict.fromkeys((*self._reporter.warnings, *reasons, *verdict.warnings))
        self._leaderboard.announce(replace(verdict, warnings=tuple(warnings)))


def _preload_statistics() -> None:
    """scipy takes up to a second to import, so that is done in the background during the search."""
    timer = threading.Timer(0.5, import_module, ["scipy.special"])
    timer.daemon = True
    timer.start()
