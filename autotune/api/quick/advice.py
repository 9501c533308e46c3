"""Words the engine's advice for a user who has typed flags, and has no study file to edit."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from autotune.api.quick import inputs
from autotune.api.quick.line import Line
from autotune.api.quick.tables import size_name
from autotune.errors import RunError, StudyError
from autotune.model import Status
from autotune.report.quick_wording import CHECK, for_quick
from autotune.study.load import Study
from autotune.targets.capabilities import Messages
from autotune.targets.registry import target_of

if TYPE_CHECKING:
    from autotune.report.findings import Findings

_FLAGS = {
    r"parameters\.": "-p ",
    r"problem\.": "--set ",
    r"baseline": "the first values, which are the baseline",
    r"constraints\..*": "--constraint",
    r"limits\..*": "--limit",
    r"search\.objective": "--objective",
    r"command\.(program|env).*": "the command",
}
_OPERATORS = ("|", "<", ">", ">>", "2>", "&&")
_OWN_FLAGS = (
    *("--check", "--output", "--stdin", "--file", "--constraint", "--limit", "--objective"),
    *("--save", "--trials", "--time", "--until", "--no-confirm", "--export", "--db", "--json"),
)
_BAD_CALL = re.compile(r"usage:|--help|(invalid|unknown|unrecognized) (option|arg|suffix)", re.I)


@contextmanager
def naming_flags() -> Iterator[None]:
    """An error names the flag that was typed, in place of a key of the study."""
    try:
        yield
    except StudyError as error:
        error.file, error.message = "", for_quick(error.message)
        for key, flag in _FLAGS.items():
            error.key = re.sub(f"^{key}", flag, error.key)
        raise


@contextmanager
def advising(line: Line, study: Study) -> Iterator[None]:
    try:
        yield
    except RunError as error:
        text, varying = str(error), target_of(study.spec).messages.varying_result
        if varying in text:
            text = text.replace(varying, _about_varying(line)).replace(
                Messages().wrong_baseline, ""
            )
        else:
            text = text.replace(Messages().wrong_baseline, _about_failure(text, line, study))
        raise RunError(text.strip()) from None


def with_advice(line: Line, findings: "Findings") -> "Findings":
    verdict, advice = findings.verdict, list(map(for_quick, findings.verdict.warnings))
    is_silent = verdict.best and verdict.best.measurements.get(size_name(line)) == 0
    if is_silent and not line.output and not any("--output" in one for one in advice):
        advice.append("If the command writes its result to a file, name that with --output FILE.")
    return replace(findings, verdict=replace(verdict, warnings=tuple(advice)))


def _about_varying(line: Line) -> str:
    if line.check:
        return (
            "The --check command gets the output on its stdin. It must succeed, and print the same "
            "for each run."
        )
    return (
        f"If the output differs from run to run, as a time or a date does, give --check {CHECK}, "
        "such as --check 'grep result'."
    )


def _about_failure(text: str, line: Line, study: Study) -> str:
    """A file that the program's own message names is probably the one that it lacks."""
    if f"is {Status.WRONG}:" in text:
        return "The result is read from stdout, or from the file that --output or `>` names."
    if cause := _misplaced_word(line, text):
        return cause
    copied = study.written_table.get("files", {})
    words = [[word.rstrip(".")] for word in re.findall(r"[\w./-]+", text.partition("\n")[2])]
    missing = [name for name in inputs.named_in(words) if name not in copied]
    flag = f"--file {shlex.quote(missing[0]) if missing else 'NAME'}"
    advice = "The first values must work, since they are the baseline."
    if re.search(r"exited with status \d+$", text.partition("\n")[0]):
        advice += " If a good run has this status, quote the command and end it with `; true`."
    if missing or not _BAD_CALL.search(text):
        advice += (
            f" A run has only the files that the command names; add another with {flag}, or the "
            "whole folder with `--file .`"
        )
    return advice


def _misplaced_word(line: Line, text: str) -> str | None:
    """A word that was meant for a shell or for autotune, and that the program complains of."""
    for word in line.command[1:]:
        name = word.partition("=")[0]
        if name in _OPERATORS and name in text.partition("\n")[2]:
            return (
                f"No shell reads the words after `--`, so the program got `{name}` as an argument. "
                "For a pipe or a redirection, put the whole command in one pair of quotes."
            )
        if name in _OWN_FLAGS and name in text:
            return f"The program got {name}. If it is meant for autotune, put it before the `--`."
    return None
