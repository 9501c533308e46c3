import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from autotune.cli import options
from autotune.cli.printing import say
from autotune.formats.quoting import READERS, for_prompt

if TYPE_CHECKING:
    from autotune.report.findings import Findings

# Listed here too, because importing the exporters would make --help and completion slow.
WINNER = ("cmdline", "env", "header", "json", "boinc", "files", "dispatch-python", "dispatch-c")
DATA = ("csv", "t4", "kernel-tuner", "optuna")

Format = Annotated[
    str,
    Option(
        metavar="F",
        help=f"The winner: {', '.join(WINNER)}. The data: {', '.join(DATA)}.",
        autocompletion=lambda: [*WINNER, *DATA],
    ),
]
Quoting = Annotated[
    str | None,
    Option(
        metavar="|".join(READERS),
        help="Who reads the exported line; by default, this machine's shell or BOINC client.",
        autocompletion=lambda: list(READERS),
    ),
]


def export(
    study: options.Source,
    format: Format = "cmdline",
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="By default, stdout. For `files`, a folder."),
    ] = None,
    quoting: Quoting = None,
    where: Annotated[
        str | None,
        Option(
            metavar="EXPR",
            help="With several objectives, the best point of the front for which this holds.",
        ),
    ] = None,
    device: options.Device = None,
    set_: options.Set = None,
    db: options.Db = None,
) -> None:
    """Write the winner, or the data."""
    from autotune.api.exporting import check_export
    from autotune.api.reading import find

    check_export(format, output, quoting)
    save(find(study, db, device, options.settings(set_)), format, output, quoting, where)


def save(
    findings: "Findings",
    format: str,
    path: Path | None,
    quoting: str | None = None,
    where: str | None = None,
) -> None:
    from autotune.api import exporting

    done = exporting.export(findings, format, path, quoting, where)
    if path is None:
        sys.stdout.write(done.text)
    elif format == "optuna":
        say(f"Wrote {path}. To browse it: optuna-dashboard {for_prompt([done.text])}")
    elif done.files:
        for file, backup in done.files.items():
            say_written(file, backup)
    else:
        say_written(path, done.backup)
    for warning in done.warnings:
        say(f"warning: {warning}")


def say_written(path: Path, backup: Path | None) -> None:
    say(f"Wrote {path}; what it held before is in {backup.name}." if backup else f"Wrote {path}.")
