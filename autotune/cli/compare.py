from typing import Annotated

from typer import Argument, Exit

from autotune.cli import options
from autotune.cli.printing import resumable, show_verdicts


def compare(
    study: options.Study,
    configs: Annotated[
        list[str],
        Argument(
            metavar="CONFIG...", help="Such as wg=64,unroll=4; the rest is as in the baseline."
        ),
    ],
    time: options.Time = None,
    until: options.Until = None,
    seed: options.Seed = None,
    device: options.Device = None,
    set_: options.Set = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Race your own short list of configurations against the baseline."""
    from autotune.api.loading import load_study
    from autotune.api.options import Options
    from autotune.api.running import compare_in
    from autotune.report.commands import Invocation

    chosen = Options(None, time, until, seed, device, None, options.settings(set_))
    with resumable():
        findings = compare_in(load_study(study, db), configs, chosen, progress=True)
    show_verdicts([findings], Invocation(study, db, None, set_ or ()), as_json)
    if findings.verdict.best is None:
        raise Exit(1)
