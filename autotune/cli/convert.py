from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from autotune.cli.printing import say
from autotune.formats.quoting import for_prompt


def convert(
    file: Annotated[Path, Argument(metavar="FILE", help="A tuning problem in the T1 format.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="STUDY", help="By default <name>.toml, in this folder."),
    ] = None,
) -> None:
    """Turn a T1 file into a study file."""
    from autotune.api.converting import convert_t1

    study = output or Path(f"{file.name.lstrip('.').partition('.')[0]}.toml")
    written, notes = convert_t1(file, study)
    for note in notes:
        say(f"warning: {note}")
    names = " and ".join(map(str, written))
    say(f"Wrote {names}. Look it over, then: autotune check {for_prompt([str(study)])}")
