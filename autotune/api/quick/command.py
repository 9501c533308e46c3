"""Reads a typed command: its variables, its words, and whether it needs a shell."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path

from autotune.api.quick.placeholders import Placeholders
from autotune.errors import StudyError

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=", re.ASCII)
_FOR_A_SHELL = re.compile(r"[|&;<>()$`*?\[~#\n]")
_INTERPRETER = re.compile(
    r"(python|pypy|perl|ruby|node|lua|php|julia|Rscript|java|(ba|da|k|z)?sh)[\d.]*(\.exe)?"
)
_PARENT_OR_QUOTED = re.compile(r"""(?<![^\s=<>|;(])(?=["']?\.\./)|"[^"]*"|'[^']*'""")


@dataclass(frozen=True)
class Command:
    """All of its texts are marked by `Placeholders`."""

    variables: dict[str, str]
    words: list[str]
    in_shell: bool = False

    @property
    def in_place(self) -> set[int]:
        """Which words are the program and its script. They may need the files beside them."""
        found = {0}
        for index, word in enumerate(self.words):
            if _INTERPRETER.fullmatch(Path(word).name) or word == "-jar":
                options = list(takewhile(lambda w: w.startswith("-"), self.words[index + 1 :]))
                script = index + 1 + len(options)
                if script < len(self.words) and os.path.isfile(self.words[script]):  # noqa: PTH113
                    found.add(script)
        return found

    @property
    def makes_here(self) -> bool:
        """Whether it runs `make` on the current folder, whose files it does not name."""
        words = tokens(self.words[-1]) if self.in_shell else self.words
        is_elsewhere = any(word.startswith(("-C", "--directory")) for word in words)
        has_makefile = any(Path(name).is_file() for name in ("Makefile", "makefile", "GNUmakefile"))
        return "make" in words and has_makefile and not is_elsewhere

    @property
    def redirected_to(self) -> str | None:
        """The file to which a shell sends the command's stdout."""
        # With a space in front of it, the 2 of `head -2 > out` is not taken for stderr's number.
        script = re.sub(r"(?<!\S)[02-9]>+", " < ", self.words[-1]) if self.in_shell else ""
        targets = [after for before, after in pairwise(tokens(script)) if before in (">", ">>")]
        return targets[-1] if targets else None


def read_command(typed: Sequence[str], placeholders: Placeholders) -> Command:
    """A single word is a whole command, and is split as a shell would split it."""
    words = [placeholders.mark(word) for word in typed]
    if len(words) == 1 and not os.path.isfile(typed[0]):  # noqa: PTH113 (takes any text)
        (script,) = words
        try:
            words = shlex.split(script)
        except ValueError:
            raise StudyError(f"a quote is not closed in `{typed[0]}`") from None
        marks = re.findall(r"\0\d+\0", script)
        values = [text for mark in marks for text in placeholders.fillings(mark)]
        if _FOR_A_SHELL.search(script) or any(shlex.quote(text) != text for text in values):
            return Command({}, ["sh", "-c", _from_here(script)], in_shell=True)
    assignments = list(takewhile(_ASSIGNMENT.match, words))
    if len(assignments) == len(words):
        raise StudyError("there is no command; give it after `--`, as in -- ./app -n {n}")
    variables = {name: text for name, _, text in (word.partition("=") for word in assignments)}
    variables = {name: _in_full(text) for name, text in variables.items()}
    return Command(variables, [_in_full(word) for word in words[len(assignments) :]])


def tokens(script: str) -> list[str]:
    """The words and operators that a shell would see, or none if it is not meant for a shell."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:
        return []


def _in_full(word: str) -> str:
    """A path that leaves the current folder cannot be copied into the run folder."""
    found = re.fullmatch(r"((?:-*[\w-]+=)?)\.\.(/.*)", word)
    return f"{found[1]}{Path.cwd().parent}{found[2]}" if found else word


def _from_here(script: str) -> str:
    """Like `_in_full`, for each word of a shell's script. The inside of quotes is left alone."""
    here = f"{shlex.quote(str(Path.cwd()))}/"
    return _PARENT_OR_QUOTED.sub(lambda found: found[0] or here, script)
