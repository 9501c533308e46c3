import time as clock
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from autotune.cli import options
from autotune.cli.export import Format, Quoting, save
from autotune.cli.printing import resumable, show_verdicts

if TYPE_CHECKING:
    from autotune.report.commands import Invocation
    from autotune.report.findings import Findings

Strategy = Annotated[
    str | None, Option(metavar="auto|exhaustive|random|tpe", help="How to search.")
]
Devices = Annotated[
    list[str] | None,
    Option(metavar="cpu|gpu|INDEX|NAME|all", help="As `devices` lists them; may repeat."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Measure on this Dask cluster's workers.")
]
Priors = Annotated[
    list[Path] | None, Option(metavar="FILE", help="A database or recording to learn from.")
]
NoConfirm = Annotated[bool, Option("--no-confirm", help="Stop after the search.")]
Export = Annotated[Path | None, Option(metavar="FILE", help="Export the winner here.")]


def run(
    study: options.Study,
    trials: options.Trials = None,
    time: options.Time = None,
    until: options.Until = None,
    strategy: Strategy = None,
    seed: options.Seed = None,
    device: Devices = None,
    scheduler: Scheduler = None,
    jobs: options.Jobs = None,
    set_: options.Set = None,
    prior: Priors = None,
    no_confirm: NoConfirm = False,
    export: Export = None,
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
    from autotune.report.commands import Invocation

    settings = options.settings(set_)
    chosen = Options(trials, time, until, seed, device, jobs, settings, started, scheduler)
    loaded = load_study(study, db)
    refuse_bad_export(format, export, quoting)
    with resumable():
        results = list(run_each(loaded, chosen, strategy, prior or (), not no_confirm, True))
    conclude(results, Invocation(study, db, None, set_ or ()), export, format, quoting, as_json)


def refuse_bad_export(format: str, export: Path | None, quoting: str | None) -> None:
    if export:
        from autotune.api.exporting import check_export

        check_export(format, export, quoting)


def conclude(
    results: Sequence["Findings"],
    study: "Invocation",
    export: Path | None,
    format: str,
    quoting: str | None,
    as_json: bool,
) -> None:
    """Exports the winners, prints the verdicts, and fails if there is no valid one."""
    valid = [findings for findings in results if findings.verdict.best]
    try:  # the files first: the terminal may have gone during the night
        for findings in valid if export else ():
            assert export
            index = findings.search.device.index
            several = export.with_name(f"{export.stem}.device{index}{export.suffix}")
            save(findings, format, several if len(results) > 1 else export, quoting)
    finally:
        show_verdicts(results, study, as_json)
    if not valid:
        raise Exit(1)
