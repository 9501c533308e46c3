import gc
import time as clock
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from autotune.cli import options
from autotune.cli.export import Format, save
from autotune.cli.printing import resumable, show_verdict


def run(
    study: options.Study,
    trials: options.Trials = None,
    time: options.Time = None,
    until: options.Until = None,
    strategy: Annotated[
        str | None, Option(metavar="auto|exhaustive|random|tpe", help="How to search.")
    ] = None,
    seed: options.Seed = None,
    device: options.Device = None,
    jobs: options.Jobs = None,
    set_: options.Set = None,
    prior: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A database or recording to learn from.")
    ] = None,
    no_confirm: Annotated[bool, Option("--no-confirm", help="Stop after the search.")] = False,
    export: Annotated[Path | None, Option(metavar="FILE", help="Export the winner here.")] = None,
    format: Format = "cmdline",
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Search, confirm the winner and print the verdict. Run again, it resumes."""
    started = clock.time()
    from autotune.api.options import Options
    from autotune.api.running import run_study
    from autotune.study.load import load_study

    chosen = Options(trials, time, until, seed, device, jobs, options.settings(set_), started)
    loaded = load_study(study, db)
    if export:
        from autotune.api.result import check_export

        check_export(format, export)
    with resumable():
        findings = run_study(loaded, chosen, strategy, prior or (), not no_confirm, progress=True)
    gc.freeze()  # or Python spends a fifth of a second on collecting before it exits
    try:  # the file first: the terminal may have gone during the night
        if export and findings.verdict.best:
            save(findings, format, export)
    finally:
        show_verdict(findings, study, db, as_json)
    if findings.verdict.best is None:
        raise Exit(1)
