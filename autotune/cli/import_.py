from pathlib import Path
from typing import Annotated

from typer import Argument

from autotune.cli import options
from autotune.cli.printing import show
from autotune.errors import AutotuneError
from autotune.report.units import plural

SHOWN_LINES = 12


def import_(
    study: options.Study,
    file: Annotated[
        Path, Argument(help="hyperfine's JSON, or lines of `flags : Elapsed N secs CPU N secs`.")
    ],
    db: options.Db = None,
) -> None:
    """Take earlier measurements as hints for the search."""
    from autotune.api.importing import import_log
    from autotune.api.loading import load_study

    log, new = import_log(load_study(study, db), file)
    if log.runs:
        configs = plural(len({run.config for run in log.runs}), "configuration")
        known = f", {len(log.runs) - new:,} already in the database" * (new < len(log.runs))
        wrong = sum(run.wrong for run in log.runs)
        show(f"Imported {plural(len(log.runs), 'run')} of {configs}: {wrong} marked wrong{known}.")
        show("They guide the search, and cannot win until they are measured here.")
    for reason, lines in log.skipped.items():
        listed = ", ".join(map(str, lines[:SHOWN_LINES])) + ", …" * (len(lines) > SHOWN_LINES)
        show(f"Skipped {plural(len(lines), log.entry)} ({listed}): {reason}")
    if not log.runs:
        raise AutotuneError(f"{file} has no run that this study could have made")
