"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from autotune.errors import AutotuneError

Study = Annotated[str, Argument(metavar="STUDY", help="A study file, or a bundled study's name.")]
Source = Annotated[
    str, Argument(metavar="STUDY", help="A study file, a bundled study's name, or a database.")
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
