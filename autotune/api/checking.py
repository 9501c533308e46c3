"""A dry run: reads a study, runs one configuration, and estimates what the whole would take."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from autotune.api.options import Options
from autotune.api.session import open_lab
from autotune.api.setup import set_up
from autotune.errors import RunError
from autotune.model import Status, Trial
from autotune.report.estimate import Estimate
from autotune.study.load import Study
from autotune.tuning import vetting
from autotune.tuning.budget import Budget
from autotune.tuning.finalists import reserve_s
from autotune.tuning.lab import Lab
from autotune.tuning.progress import Silent

ATTEMPTS = 5


def check_study(study: Study, options: Options) -> Estimate:
    """Works in a database of its own, so that trying out an edit leaves the real one as it is."""
    with (
        tempfile.TemporaryDirectory(prefix="autotune-") as folder,
        set_up(
            replace(study, database=Path(folder) / "check.sqlite"),
            replace(options, trials=1),
            Silent(),
        ) as setup,
        open_lab(setup, options, Silent(), {}) as lab,
    ):
        budget, lab.budget = lab.budget, Budget()
        trial = _try_one(lab)
        now = time.time()
        lab.budget = Budget(budget.trials, now + budget.deadline - budget.started, now)
        trial_s = lab.run_s(trial) * min(lab.effort.repeats, 4) + setup.build_s
        total_s = budget.deadline - budget.started if budget.is_timed else None
        return Estimate(setup.case, trial, trial_s, budget.trials, total_s, reserve_s(lab))


def _try_one(lab: Lab) -> Trial:
    vetting.establish_baseline(lab)
    if lab.ledger.baseline:
        return lab.ledger.baseline
    space, failures = lab.case.space, []
    for config in dict.fromkeys(
        map(space.config, space.sample(np.random.default_rng(0), ATTEMPTS))
    ):
        trial = vetting.vet(lab, vetting.screen(lab, config)[0])
        if trial.status is Status.OK:
            return trial
        failures.append(f"  {config}: {trial.status}: {trial.reason}")
    raise RunError("\n".join(["none of the configurations that were tried works:", *failures]))
