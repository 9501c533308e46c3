import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from autotune.cli import options
from autotune.cli.printing import say

if TYPE_CHECKING:
    from autotune.report.findings import Findings

Format = Annotated[str, Option(metavar="F", help="cmdline, env, header, json or boinc.")]


def export(
    study: options.Source,
    format: Format = "cmdline",
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default, stdout.")
    ] = None,
    device: options.Device = None,
    set_: options.Set = None,
    db: options.Db = None,
) -> None:
    """Write the winner, or the data."""
    from autotune.api.reading import find
    from autotune.api.result import check_export

    check_export(format, output)
    save(find(study, db, device, options.settings(set_)), format, output)


def save(findings: "Findings", format: str, path: Path | None) -> None:
    from autotune.api.result import render
    from autotune.formats.files import write_file
    from autotune.report.winner import export_warnings

    text = render(findings, format)
    if path is None:
        sys.stdout.write(text)
    elif backup := write_file(path, text):
        say(f"Wrote {path}; what it held before is in {backup.name}.")
    else:
        say(f"Wrote {path}.")
    for warning in export_warnings(findings, format):
        say(f"warning: {warning}")
