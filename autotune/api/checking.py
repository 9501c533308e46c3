"""A dry run: reads a study, runs one configuration, and estimates what the whole would take."""

import tempfile
from dataclasses import replace
from pathlib import Path

from autotune.api.options import Options
from autotune.api.problems.checking import check_problems
from autotune.api.session import open_session
from autotune.api.setup import set_up
from autotune.report.estimate import Estimate
from autotune.report.problems.estimate import ProblemsEstimate
from autotune.study.load import Study
from autotune.tuning.progress import Silent


def check_study(study: Study, options: Options) -> Estimate | ProblemsEstimate:
    """Works in a database of its own, so that trying out an edit leaves the real one as it is."""
    with (
        tempfile.TemporaryDirectory(prefix="autotune-") as folder,
        set_up(
            replace(study, scratch=Path(folder) / "check.sqlite"),
            replace(options, trials=1),
            Silent(),
        ) as setup,
    ):
        if setup.cases:
            return check_problems(setup, options)
        budget = options.budget(study.spec.search, setup.case.device.type)
        total_s = budget.deadline - budget.started if budget.is_timed else None
        with open_session(setup, options.without_deadline(), Silent(), {}) as session:
            return Estimate(setup.case, session.try_out(budget), budget.trials, total_s)
