from pathlib import Path
from typing import Annotated

from typer import Option

from autotune.cli import options
from autotune.cli.export import say_written
from autotune.cli.printing import say


def report(
    study: options.Source,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FILE", help="By default <stem>.html beside the database."
        ),
    ] = None,
    device: options.Device = None,
    set_: options.Set = None,
    db: options.Db = None,
) -> None:
    """Explain the result in one HTML page that opens offline."""
    from autotune.api.reading import find
    from autotune.api.reporting import write_report
    from autotune.report.commands import Invocation
    from autotune.report.next_step import other_results

    findings = find(study, db, device, options.settings(set_))
    path = output or findings.db.with_suffix(".html")
    named = Invocation(study, db, device, set_ or ())
    say_written(path, write_report(findings, path, named))
    if note := other_results(findings, named):
        say(note)
