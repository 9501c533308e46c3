"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from autotune.errors import AutotuneError

Study = Annotated[str, Argument(metavar="STUDY", help="A study file, or a bundled study's name.")]


def _located(source: str) -> str:
    """A study of the user's own comes before the short name of Triton's default database."""
    if source != "triton" or Path(source).is_file() or Path("triton.toml").is_file():
        return source
    from autotune.api.triton.settings import default_database

    if not (path := default_database()).is_file():
        raise BadParameter(f"no Triton kernel has been tuned yet, so there is no {path}")
    return str(path)


Source = Annotated[
    str,
    Argument(
        metavar="STUDY",
        help="A study file, a bundled study's name, a database, or `triton`.",
        callback=_located,
    ),
]
Db = Annotated[
    Path | None,
    Option(metavar="PATH", help="The database; by default <stem>.sqlite beside the study."),
]
Device = Annotated[
    str | None, Option(metavar="cpu|gpu|INDEX|NAME", help="The device, as `devices` lists it.")
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A [problem] value; may repeat.")
]
Trials = Annotated[
    int | None, Option(metavar="N", help="Distinct configurations in all, counted across resumes.")
]
Time = Annotated[
    str | None, Option(metavar="8h", help="The most time for this run, confirmation included.")
]
Until = Annotated[str | None, Option(metavar="07:00", help="End by this time of day.")]
Seed = Annotated[int | None, Option(metavar="N", help="Seeds the search and the order of rounds.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Processes that build ahead.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def settings(assignments: list[str] | None) -> dict[str, str]:
    for text in assignments or ():
        if "=" not in text:
            raise AutotuneError(f"--set takes NAME=VALUE, not `{text}`")
    return {name.strip(): value for name, _, value in (a.partition("=") for a in assignments or ())}
