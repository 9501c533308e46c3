"""The tables of the study file that a line stands for."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from autotune.api.quick import inputs
from autotune.api.quick.command import Command, read_command
from autotune.api.quick.line import Line
from autotune.api.quick.placeholders import Placeholders, literal
from autotune.errors import StudyError
from autotune.model import Value

MAX_LISTED = 10
"""More whole numbers than this are written as a range, if they are one."""


def size_name(line: Line) -> str:
    """What limits and the objective call the output's size in bytes."""
    return "output_size" if "size" in {*line.parameters, *line.problem} else "size"


def study_tables(line: Line, here: Path, own: Collection[Path]) -> tuple[dict[str, Any], list[str]]:
    """Also returns warnings. `here` is the current folder, as the study's own folder reaches it."""
    if not line.parameters:
        raise StudyError(
            "there is nothing to tune; give a parameter, as in -p n=1,2,4 -- ./app {n}"
        )
    placeholders = Placeholders({**{n: [v] for n, v in line.problem.items()}, **line.parameters})
    command = read_command(line.command, placeholders)
    for name, text in command.variables.items():
        if name in line.parameters and "\0" not in text:
            raise StudyError(f"separate the values by commas only: -p {name}=1,2,4", f"-p {name}")
    warnings = placeholders.check([*command.variables.values(), *command.words], line.parameters)
    warnings += [
        f"-p {name} has only one value, `{values[0]}`. A list is {name}=1,2,4, and a range is "
        f"{name}=1..9."
        for name, values in line.parameters.items()
        if len(values) == 1 and re.search(r"\w[-:;|\s]+\w", str(values[0]))
    ]
    tables = {
        "parameters": {name: _listed(values) for name, values in line.parameters.items()},
        "baseline": {name: values[0] for name, values in line.parameters.items()},
        "problem": dict(line.problem),
        "constraints": {f"rule{n}": text for n, text in enumerate(line.constraints, 1)},
        "limits": {f"limit{n}": text for n, text in enumerate(line.limits, 1)},
        "search": {"objective": line.objective} if line.objective else {},
        "command": _command_table(line, command, placeholders, here, own),
    }
    return {key: table for key, table in tables.items() if table}, warnings


def _listed(values: Sequence[Value]) -> list[Value] | dict[str, int]:
    numbers = sorted(value for value in values if type(value) is int)
    if len(numbers) == len(values) > MAX_LISTED:
        low, high, step = numbers[0], numbers[-1], numbers[1] - numbers[0]
        if all(after - before == step for before, after in pairwise(numbers)):
            return {"min": low, "max": high} | ({"step": step} if step > 1 else {})
    return list(values)


def _command_table(
    line: Line, command: Command, placeholders: Placeholders, here: Path, own: Collection[Path]
) -> dict[str, Any]:
    output, in_place = _output(line, command), command.in_place
    arguments = [word for index, word in enumerate(command.words) if index not in in_place]
    texts = [placeholders.fillings(word) for word in (*command.variables.values(), *arguments)]
    programs = placeholders.fillings(command.words[0]) if "\0" in command.words[0] else []
    named = inputs.named_in([*texts, [p for p in programs if "/" in p], [line.check or ""]])
    if line.stdin and not Path(line.stdin).is_file():
        raise StudyError("there is no such file", f"--stdin {line.stdin}")
    if line.stdin:  # With its input on stdin, a command's dot is no folder, as in `jq .`.
        named = [name for name in named if name != "."]
    given = [*line.files, *["."] * command.makes_here]

    def located(index: int, word: str) -> str:
        is_path = index in in_place and (index or "/" in word) and "\0" not in word
        return str(here / word) if is_path and here != Path() else word

    origin = {"from": output or "stdout"}
    table = {
        "program": [placeholders.template(located(*pair)) for pair in enumerate(command.words)],
        "env": {name: placeholders.template(text) for name, text in command.variables.items()},
        "stdin": line.stdin and literal(str(here / line.stdin)),
        "files": {n: literal(str(here / n)) for n in inputs.copies(named, given, output, own)},
        "measure": {size_name(line): origin},
        "expect": [origin | ({"compare": _comparison(line.check, output)} if line.check else {})],
    }
    return {key: value for key, value in table.items() if value}


def _output(line: Line, command: Command) -> str | None:
    """The file that holds the result, unless that is on stdout."""
    if line.output is None:
        target = command.redirected_to
        return target if target and "\0" not in target and inputs.is_inside(target) else None
    if not inputs.is_inside(line.output) or any(f"{{{n}}}" in line.output for n in line.parameters):
        raise StudyError(
            "each run has a folder of its own, so let the command write one plain name there, such "
            "as out.bin, and give that",
            f"--output {line.output}",
        )
    return Path(line.output).as_posix()


def _comparison(check: str, output: str | None) -> Sequence[str]:
    """Passes a run if the check succeeds, and prints what it prints for the baseline's output."""
    if output:
        # By its name, the check would read this run's output both times, and always pass.
        name = rf"""(?<![^\s=<(])(["']?)(\./)?{re.escape(output)}\1(?![^\s;|&)>])"""
        check = re.sub(name, '"$1"', check)
    script = (
        f"check() ( {check.strip()} ); "
        'check "$1" < "$1" > .got && check "$2" < "$2" > .expected && cmp .got .expected'
    )
    return ["sh", "-c", literal(script), "sh", "{actual}", "{expected}"]
