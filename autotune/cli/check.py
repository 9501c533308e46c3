from autotune.cli import options
from autotune.cli.printing import show


def check(
    study: options.Study,
    trials: options.Trials = None,
    time: options.Time = None,
    until: options.Until = None,
    device: options.Device = None,
    jobs: options.Jobs = None,
    set_: options.Set = None,
    db: options.Db = None,
) -> None:
    """Read a study, count its space, run the baseline and estimate the duration."""
    from autotune.api.checking import check_study
    from autotune.api.loading import load_study
    from autotune.api.options import Options

    chosen = Options(trials, time, until, None, device, jobs, options.settings(set_))
    show(str(check_study(load_study(study, db), chosen)))
