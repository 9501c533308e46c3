import time as clock
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from autotune.cli import options
from autotune.cli.export import Format, Quoting, save
from autotune.cli.printing import resumable, show_verdicts


def run(
    study: options.Study,
    trials: options.Trials = None,
    time: options.Time = None,
    until: options.Until = None,
    strategy: Annotated[
        str | None, Option(metavar="auto|exhaustive|random|tpe", help="How to search.")
    ] = None,
    seed: options.Seed = None,
    device: Annotated[
        list[str] | None,
        Option(metavar="cpu|gpu|INDEX|NAME|all", help="As `devices` lists them; may repeat."),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Measure on this Dask cluster's workers.")
    ] = None,
    jobs: options.Jobs = None,
    set_: options.Set = None,
    prior: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A database or recording to learn from.")
    ] = None,
    no_confirm: Annotated[bool, Option("--no-confirm", help="Stop after the search.")] = False,
    export: Annotated[Path | None, Option(metavar="FILE", help="Export the winner here.")] = None,
    format: Format = "cmdline",
    quoting: Quoting = None,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Search, confirm the winner and print the verdict. Run again, it resumes."""
    started = clock.time()
    from autotune.api.loading import load_study
    from autotune.api.options import Options
    from autotune.api.running import run_each

    settings = options.settings(set_)
    chosen = Options(trials, time, until, seed, device, jobs, settings, started, scheduler)
    loaded = load_study(study, db)
    if export:
        from autotune.api.exporting import check_export

        check_export(format, export, quoting)
    with resumable():
        results = list(run_each(loaded, chosen, strategy, prior or (), not no_confirm, True))
    valid = [findings for findings in results if findings.verdict.best]
    try:  # the files first: the terminal may have gone during the night
        for findings in valid if export else ():
            assert export
            index = findings.search.device.index
            several = export.with_name(f"{export.stem}.device{index}{export.suffix}")
            save(findings, format, several if len(results) > 1 else export, quoting)
    finally:
        show_verdicts(results, study, db, as_json)
    if not valid:
        raise Exit(1)
