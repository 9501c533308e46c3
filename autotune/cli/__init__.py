"""The command line: one module for each command, holding its arguments and its printing.

A command imports what it needs when it runs, so that `--help` is instant.
"""

import gc
import sys

import typer

import autotune
from autotune.cli import (
    check,
    compare,
    convert,
    devices,
    export,
    import_,
    init,
    quick,
    report,
    run,
    schema,
    status,
    trials,
    verify,
)
from autotune.cli.printing import say
from autotune.errors import AutotuneError

INTERRUPTED = 130

app = typer.Typer(
    help="Tunes GPU kernels and command lines, and never lets a wrong answer win.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    devices.devices,
    quick.quick,
    init.init,
    check.check,
    run.run,
    status.status,
    trials.trials,
    compare.compare,
    verify.verify,
    export.export,
    report.report,
    import_.import_,
    convert.convert,
    schema.schema,
):
    kind = quick.QuickCommand if command is quick.quick else None
    app.command(command.__name__.rstrip("_"), cls=kind)(command)


@app.callback(invoke_without_command=True)
def _version(
    version: bool = typer.Option(False, "--version", help="Print the version."),
) -> None:
    if version:
        print(autotune.__version__)
        raise typer.Exit


def main() -> None:
    # Searching freshly imported modules for garbage, and again at exit, is slow and finds none.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        if sys.platform == "win32":  # Redirected output gets the same bytes as with `-o`.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        app(prog_name="autotune")
    except AutotuneError as error:
        say(f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        say(f"error: {error}")
        sys.exit(AutotuneError.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()
