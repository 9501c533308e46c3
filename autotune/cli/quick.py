import os
import stat
import sys
import time as clock
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from autotune.cli import options, run
from autotune.cli.export import Format, Quoting
from autotune.cli.printing import resumable, say


class QuickCommand(TyperCommand):
    """Shows where the `--` belongs."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["-p NAME=V1,V2", "[OPTIONS]", "-- COMMAND"]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_separated = "--" in args
        try:
            return super().parse_args(ctx, args)
        except Exception as error:  # Typer does not export the class for an unknown option.
            if hasattr(error, "option_name") and hasattr(error, "message") and not is_separated:
                error.message += ". If it is the program's own, put `--` before the program."
            raise


def quick(
    command: Annotated[
        list[str],
        Argument(
            metavar="-- COMMAND",
            help="With {NAME} for each parameter. In quotes, it may have pipes and redirections.",
        ),
    ],
    parameter: Annotated[
        list[str] | None,
        Option(
            "--parameter",
            "-p",
            metavar="NAME=V1,V2",
            help="Values to try, the baseline's first; 1..8 is a range. May repeat.",
        ),
    ] = None,
    check: Annotated[
        str | None,
        Option(
            metavar="COMMAND",
            help="Reads the output, and prints what must stay the same, such as 'zstd -d'.",
        ),
    ] = None,
    output: Annotated[
        str | None, Option(metavar="FILE", help="The result is in this file, and not on stdout.")
    ] = None,
    stdin: Annotated[str | None, Option(metavar="FILE", help="The command's input.")] = None,
    file: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="An input that the command does not name; may repeat."),
    ] = None,
    constraint: Annotated[
        list[str] | None,
        Option(metavar="EXPR", help="Try only values with, say, 'a * b <= 64'; may repeat."),
    ] = None,
    limit: Annotated[
        list[str] | None,
        Option(metavar="EXPR", help="The winner must keep, say, 'size < 2e6'; may repeat."),
    ] = None,
    objective: Annotated[
        str | None, Option(metavar="EXPR", help="Minimize this, such as size, in place of time.")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Also write the study file for this line.")
    ] = None,
    trials: options.Trials = None,
    time: options.Time = None,
    until: options.Until = None,
    strategy: run.Strategy = None,
    seed: options.Seed = None,
    device: run.Devices = None,
    scheduler: run.Scheduler = None,
    jobs: options.Jobs = None,
    set_: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A fixed value for {NAME}; may repeat."),
    ] = None,
    prior: run.Priors = None,
    no_confirm: run.NoConfirm = False,
    export: run.Export = None,
    format: Format = "cmdline",
    quoting: Quoting = None,
    db: Annotated[
        Path | None, Option(metavar="PATH", help="The database; by default in your state folder.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Tune a command without a study file. Run again, it resumes.

    For example: autotune quick -p n=1,2,4 -- sort --parallel={n} words.txt
    """
    started = clock.time()
    from autotune.api.options import Options
    from autotune.api.quick import advice
    from autotune.api.quick.line import Line, read_parameters, typed
    from autotune.api.quick.study import prepare
    from autotune.api.running import run_each
    from autotune.report.commands import Invocation

    chosen = Options(trials, time, until, seed, device, jobs, None, started, scheduler)
    run.refuse_bad_export(format, export, quoting)
    with advice.naming_flags():
        line = Line(
            command,
            read_parameters(parameter or ()),
            problem={name: typed(text) for name, text in options.settings(set_).items()},
            constraints=constraint or (),
            limits=limit or (),
            objective=objective,
            stdin=stdin or _redirected_input(),
            files=file or (),
            output=output,
            check=check,
        )
        chosen = replace(chosen, line=_resuming_line(None if stdin else line.stdin))
        study, notes = prepare(line, db, save, export)
        if not line.stdin and _has_piped_input():
            say("warning: A pipe cannot feed every run, so it is ignored; give --stdin FILE.")
        for note in notes:
            say(note)
        with resumable(), advice.advising(line, study):
            found = run_each(study, chosen, strategy, prior or (), not no_confirm, True)
            results = [advice.with_advice(line, findings) for findings in found]
    name, named_db = (save, db) if save else (study.database, None)
    run.conclude(results, Invocation(str(name), named_db), export, format, quoting, as_json)


def _resuming_line(redirected: str | None) -> str | None:
    """The line as it was typed, but without what would keep it from confirming a winner."""
    from autotune.formats.quoting import for_prompt

    words = sys.argv[1:]
    if words[:1] != ["quick"] or "--" not in words:
        return None
    flags, command = words[: words.index("--")], words[words.index("--") :]
    flags = [word for word in flags if word != "--no-confirm"]
    return for_prompt(
        ["autotune", *flags, *(["--stdin", redirected] if redirected else []), *command]
    )


def _redirected_input() -> str | None:
    """In `-- sort < words.txt`, the shell gives the file to autotune, but sort is meant."""
    import psutil

    for opened in psutil.Process().open_files():
        # A file that has been partly read is the script that started autotune, or its loop's list.
        if opened.fd == 0 and os.lseek(0, 0, os.SEEK_CUR) == 0:
            path = Path(opened.path)
            return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    return None


def _has_piped_input() -> bool:
    """Scripts often leave an idle pipe on stdin, so only one that holds data counts."""
    if sys.platform == "win32" or not (sys.stdin and stat.S_ISFIFO(os.fstat(0).st_mode)):
        return False
    import fcntl
    import termios

    return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
