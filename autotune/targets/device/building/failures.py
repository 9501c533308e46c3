"""Adds the likely cause to a compiler's message, where that lies outside the user's files."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.device.building.compilations import Compilation
from autotune.targets.device.building.line_numbers import places
from autotune.targets.device.building.sources import encoded
from autotune.targets.device.building.text import declares_variable
from autotune.targets.device.effects.doubles import double_macros, remedy


def explained(failure: Rejection, compilation: Compilation, programs: int) -> Rejection:
    """`programs` counts the sources that the study builds apart from each other."""
    remarks = "".join(f" ({remark})" for remark in _remarks(failure, compilation, programs))
    if not remarks:
        return failure
    reason = encoded(f"{failure}{remarks}").decode(errors="replace")
    return Rejection(Status.BUILD_FAILED, reason, failure.outcome.log)


def _remarks(failure: Rejection, compilation: Compilation, programs: int) -> Iterator[str]:
    message, source = str(failure), compilation.source
    if place := re.search(r"(<[^<>]+:\w+>)[:(](\d+)", message):  # No file holds generated text.
        wanted = (place[1], int(place[2]))
        lines = [text for file, number, text in places(source) if (file, number) == wanted]
        yield from (f"that line is `{line.strip()[:160]}`" for line in lines[:1])
    for name, _ in compilation.macros:
        if declares_variable(source, name):
            yield f"{name} is a #define, so no variable may share its name"
            break
    if re.search(r"' file not found|(cannot|could not) open source file", message):
        yield "name its folder with -I in `options`, or supply an empty one if it is not needed"
    if programs > 1 and re.search("undeclared|undefined|unknown type|implicit decl", message):
        yield "each source is built by itself; if one needs another, use `join`"
    if re.search("ambiguous|double|overloaded|no matching|greater rank", message):
        yield from [remedy(*macro) for macro in double_macros(compilation).items()][:1]


def refuse_stray_words(options: Sequence[str]) -> None:
    """No compiler takes one, and Oclgrind's hangs."""
    for option, word in pairwise(options):
        if option.startswith(("-D", "-I")) and not word.startswith("-"):
            whole = f"{option[:2]} '{option[2:]} {word}'"
            reason = f"`{word}` is not an option; if it belongs to the one before, write {whole}"
            raise Rejection(Status.BUILD_FAILED, reason)
