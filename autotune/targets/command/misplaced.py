"""Refuses the tuner's own placeholders where a command could not be given their values."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from autotune.errors import StudyError
from autotune.targets.command.argv import FLAGS

if TYPE_CHECKING:
    from autotune.targets.command.table import CommandTable


def refuse_misplaced(table: "CommandTable", own_names: Collection[str]) -> None:
    """`own_names` are the study's parameters and problem values."""
    commands = {"program": table.program, "build": table.build or (), **table.steps}
    for key, words in commands.items():
        for word in words:
            if "flags" in word.names and "flags" not in own_names and word.text != FLAGS:
                raise StudyError(
                    f"in `{word}`, `{FLAGS}` is a part of a word, but it stands for several "
                    "words. Make it a word of its own, or put the parameters in its place",
                    f"command.{key}",
                )
    built = {name for word in commands["build"] for name in word.names}
    if any(word.text == FLAGS for word in commands["build"]):
        built |= {name for flag in table.flags for name in flag.names}
    if late := built & table.run_names:
        raise StudyError(
            f"`{{{min(late)}}}` is chosen anew for each run, so a build cannot use it. Give it to "
            "the service when that starts, or set a fixed one in [problem]",
            "command.build",
        )
