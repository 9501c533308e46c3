"""A dry run of a study of several problems: one configuration on each."""

from autotune.api.options import Options
from autotune.api.session import open_problems
from autotune.errors import RunError
from autotune.report.problems.estimate import ProblemsEstimate
from autotune.tuning.progress import Silent
from autotune.tuning.setup import Setup


def check_problems(setup: Setup, options: Options) -> ProblemsEstimate:
    with open_problems(setup, options.without_deadline(), Silent(), {}) as session:
        members = session.members
        members.open()
        session.open_problems()
        budget = options.budget(setup.case.spec.search, setup.case.device.type)
        trial_s, warnings = {}, dict.fromkeys(setup.case.warnings)
        for member in members.active:
            engine = member.engine
            try:
                trial = engine.leaderboard.top or engine.validator.find_one_that_works()
            except RunError as error:
                member.failure = error
                continue
            run_s = engine.runner.run_s(trial) * engine.capabilities.trial_runs
            trial_s[member.case] = run_s + setup.build_s
            warnings |= dict.fromkeys(engine.reporter.warnings)
        failures = {
            **members.cases.refused,
            **{m.problem: m.failure for m in members.all if m.failure},
        }
        if not trial_s:
            raise next(iter(failures.values()))
        for problem, failure in failures.items():
            warnings[
                f"{members.cases.label(problem)} is left out: {str(failure).splitlines()[0]}"
            ] = None
        return ProblemsEstimate(members.cases, trial_s, budget, list(warnings))
