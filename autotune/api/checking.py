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
from autotune.tuning.health import VARYING_OUTPUT
from autotune.tuning.lab import Lab
from autotune.tuning.progress import Silent

ATTEMPTS = 12
SHORT_RUN_S = 60.0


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
        trial_s = lab.run_s(trial) * lab.effort.usual_runs + setup.build_s
        total_s = budget.deadline - budget.started if budget.is_timed else None
        return Estimate(setup.case, trial, trial_s, budget.trials, total_s, reserve_s(lab))


def _try_one(lab: Lab) -> Trial:
    vetting.establish_baseline(lab)
    if lab.ledger.baseline:
        _require_steady_output(lab, lab.ledger.baseline)
        return lab.ledger.baseline
    space, failures = lab.case.space, []
    for config in dict.fromkeys(
        map(space.config, space.sample(np.random.default_rng(0), ATTEMPTS))
    ):
        trial = vetting.vet(lab, vetting.screen(lab, config)[0])
        if trial.status is Status.OK:
            return trial
        failures.append(f"  {config}: {trial.status}: {trial.reason}")
    heading = f"none of {len(failures)} random configurations works:"
    advice = "If others do, name one of them in a [baseline] table."
    raise RunError("\n".join([heading, *failures, advice]))


def _require_steady_output(lab: Lab, baseline: Trial) -> None:
    """A baseline that is its own reference passes its first run whatever it prints."""
    if lab.case.spec.command and lab.case.trusts_baseline and lab.run_s(baseline) < SHORT_RUN_S:
        _, outcome = lab.measure(lab.requests.make(baseline.config))
        if outcome.status is not Status.OK:
            raise RunError(f"the baseline's second run failed: {outcome.reason}\n{VARYING_OUTPUT}")
