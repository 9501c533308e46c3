"""Makes each piece of the engine, and hands it only the other pieces that it needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from autotune.model import Observation, Status
from autotune.store.journal import Journal
from autotune.strategies import Brief, StrategyFactory
from autotune.strategies.front import toward_front
from autotune.tuning.budget import Budget
from autotune.tuning.confirm.caveats import Caveats, Continuation
from autotune.tuning.confirm.confirmation import Confirmation
from autotune.tuning.confirm.contenders import Contenders
from autotune.tuning.confirm.finalists import Finalists
from autotune.tuning.confirm.race import Racer
from autotune.tuning.confirm.referee import Referee
from autotune.tuning.confirm.schedule import RaceSchedule
from autotune.tuning.confirm.verdict import Verdicts
from autotune.tuning.duplicates import Duplicates
from autotune.tuning.first_runs.evidence import Evidence
from autotune.tuning.first_runs.planning import FirstRunPlanner
from autotune.tuning.first_runs.recognition import FirstRunRecognizer
from autotune.tuning.first_runs.review import FirstRunReview
from autotune.tuning.front.candidates import Candidates
from autotune.tuning.front.confirmation import FrontConfirmation
from autotune.tuning.front.race import FrontRace
from autotune.tuning.identity import Identity
from autotune.tuning.leaderboard import Leaderboard
from autotune.tuning.limits import Limits
from autotune.tuning.monitor.drift import DriftMonitor
from autotune.tuning.monitor.failures import RecentFailures
from autotune.tuning.monitor.files import FileMonitor
from autotune.tuning.monitor.health import HealthCheck
from autotune.tuning.monitor.shifts import Shifts
from autotune.tuning.monitor.slowdowns import Slowdowns
from autotune.tuning.progress import Observer, Reporter, Stopwatch
from autotune.tuning.recorder import Recorder
from autotune.tuning.runner import TrialRunner
from autotune.tuning.search.allowance import Allowance
from autotune.tuning.search.loop import SearchLoop
from autotune.tuning.search.proposals import Proposals
from autotune.tuning.search.screening import Screening
from autotune.tuning.setup import Setup
from autotune.tuning.validation import Validator
from autotune.tuning.verification import Verifier
from autotune.tuning.winner import WinnerValidator


class Engine:
    def __init__(
        self,
        setup: Setup,
        journal: Journal,
        budget: Budget,
        seed: int,
        observer: Observer,
        stopwatch: Stopwatch,
        sensors: Callable[[], Mapping[str, float]],
        continuation: Continuation,
    ) -> None:
        identity = Identity(setup.case, setup.target, merges=setup.problems == 1)
        self.duplicates = Duplicates(setup.case, identity, journal)
        self.duplicates.adopt_trials()
        self.count = identity.count
        """The size of the space, in which configurations that do the same count once."""
        journal.set_count(self.count)
        setup = replace(setup, case=setup.case.with_representatives(self.duplicates.representative))
        self.setup, self.journal, self.budget, self.stopwatch = setup, journal, budget, stopwatch
        self._seed = seed
        case, evaluator, messages = setup.case, setup.evaluator, setup.target.messages
        self.capabilities = capabilities = setup.target.capabilities(case.device)

        # Each fact that changes during a run has one of these as its owner.
        self.leaderboard = board = Leaderboard(journal, case)
        self.reporter = reporter = Reporter(observer, case, board, budget)
        self.slowdowns = slowdowns = Slowdowns(journal.readings())
        failures, files = RecentFailures(), FileMonitor(case, journal, setup.local)
        self.limits = limits = Limits(case, capabilities, journal.expected())
        for trial in journal.finished_trials() if capabilities.live else ():
            if trial.status is Status.OK:
                limits.passed_earlier(0, trial.summary["run_s"])
        evidence = Evidence(journal if capabilities.warmup_runs is None else None)
        planner = FirstRunPlanner(case, capabilities, budget, board, evidence)
        recognizer = FirstRunRecognizer(journal, board, planner, reporter)

        self.recorder = recorder = Recorder(
            case, journal, board, limits, recognizer, slowdowns, failures, files, reporter, sensors
        )
        self.runner = runner = TrialRunner(
            evaluator,
            journal,
            recorder,
            limits,
            planner,
            slowdowns,
            budget,
            stopwatch,
            capabilities.live,
        )
        health = HealthCheck(
            case.baseline, messages, evaluator, runner, recorder, journal, board, failures, reporter
        )
        self.validator = validator = Validator(
            case,
            capabilities,
            messages,
            evaluator,
            runner,
            recorder,
            board,
            health,
            reporter,
            stopwatch,
        )
        self.first_runs = FirstRunReview(journal, board, recognizer, runner, recorder, validator)
        shifts = Shifts(case, journal, board, slowdowns)
        self.drift = DriftMonitor(
            capabilities,
            evaluator,
            runner,
            recorder,
            journal,
            board,
            slowdowns,
            shifts,
            failures,
            health,
            reporter,
            stopwatch,
        )

        contenders = Contenders(case, capabilities, journal, board, slowdowns)
        self.schedule = schedule = RaceSchedule(
            case, capabilities, budget, runner, board, contenders, stopwatch
        )
        self.finalists = Finalists(
            case,
            capabilities,
            evaluator,
            runner,
            recorder,
            board,
            validator,
            health,
            slowdowns,
            schedule,
            contenders,
        )
        self.racer = racer = Racer(
            case.goal,
            capabilities,
            evaluator,
            recorder,
            journal,
            board,
            health,
            schedule,
            reporter,
            seed,
        )
        self.winner = WinnerValidator(
            case,
            capabilities,
            runner,
            recorder,
            journal,
            board,
            validator,
            health,
            reporter,
            stopwatch,
            setup.problems,
        )
        self.verifier = Verifier(
            case, runner, recorder, board, validator, self.winner, schedule, reporter
        )
        referee = Referee(
            capabilities,
            racer,
            self.finalists,
            schedule,
            validator,
            recorder,
            journal,
            board,
            self.winner.lacking_s,
        )
        caveats = Caveats(board, racer, continuation, self.count.valid)
        self.verdicts = Verdicts(case, journal, board, self.finalists, caveats)
        self.confirmation = Confirmation(
            case, journal, board, referee, self.winner, self.verdicts, stopwatch, setup.local
        )
        front_race = FrontRace(
            case.goal,
            Candidates(case, journal, board),
            racer,
            validator,
            self.winner,
            journal,
            board,
        )
        self.front = FrontConfirmation(
            case, journal, board, front_race, self.winner, self.verdicts, stopwatch
        )

    def search_loop(
        self, factory: StrategyFactory, priors: Sequence[Sequence[Observation]], *, confirm: bool
    ) -> SearchLoop:
        """With a deadline, call this after the baseline has run: the strategy plans by its time."""
        case, board, evaluator = self.setup.case, self.leaderboard, self.setup.evaluator
        reserve_s = self.schedule.reserve_s
        if case.goal.has_front:
            factory, reserve_s = toward_front(factory), self.front.race.reserve_s
        allowance = Allowance(
            self.budget, self.runner, board, reserve_s if confirm else lambda: 0.0
        )
        trial_s = (
            self.runner.run_s(board.leader) * self.capabilities.trial_runs + self.setup.build_s
        )
        valid = self.count.valid
        expected = allowance.expected_trials(trial_s / len(evaluator.units()), valid)
        brief = Brief(case.space, self._seed, expected, priors, valid)
        history = map(board.observe, self.journal.finished_trials())
        return SearchLoop(
            proposals=Proposals(
                factory,
                brief,
                history,
                board,
                self.stopwatch,
                case.conditions,
                self.duplicates,
                allowance.has_time,
            ),
            allowance=allowance,
            screening=Screening(case, self.capabilities),
            queue=evaluator,
            runner=self.runner,
            leaderboard=board,
            validator=self.validator,
            finalists=self.finalists,
            drift=self.drift,
            slowdowns=self.slowdowns,
            reporter=self.reporter,
            stopwatch=self.stopwatch,
            valid=valid,
            expected_trials=expected,
            suspects=self.journal.suspects(),
        )
