"""Finds the parts of a command that may name a file or a folder, and what each is for."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import takewhile
from pathlib import PurePath
from typing import NamedTuple

MAKE = frozenset({"make", "gmake", "mingw32-make"})
_COPIERS = frozenset({"cp", "rsync", "ln"})
_SHELLS = frozenset({"sh", "bash", "dash", "zsh"})
_ATTACHED = re.compile(r"(-isystem|-iquote|-[BCILSfo])(?=[^=]+$)")
_OUTPUT = re.compile(
    r"-o|-M[FT]|of|--?(out(put)?(-?(file|dir))?|build(-dir)?|install|prefix|emit|save|write)"
)
_PART = re.compile(r"[^=,:;@]+")


class Role(Enum):
    PROGRAM = auto()
    INPUT = auto()
    SEARCHED = auto()
    """A folder that is only read, as after `-I`."""
    WORKED_IN = auto()
    """A folder that the command changes to, as after `make -C`."""
    PROJECT = auto()
    """The source folder of `cmake`."""
    OUTPUT = auto()


class Argument(NamedTuple):
    word: int
    """The index of the word that it is in."""
    start: int
    name: str
    role: Role


def tool(words: Sequence[str]) -> str:
    return PurePath(words[0]).name.removesuffix(".exe") if words else ""


def arguments(words: Sequence[str]) -> Iterator[Argument]:
    if words and PurePath(words[0]).name != words[0]:
        yield Argument(0, 0, words[0], Role.PROGRAM)
    name = tool(words)
    for index, word in enumerate(words[1:], 1):
        option, start = _option(word, words[index - 1])
        if start == len(word):
            continue
        role = _role(name, option, is_last=index == len(words) - 1)
        if name in {*MAKE, "ninja"} and role is Role.INPUT and not start and option != "-f":
            continue  # It is a target, which a file of the same name would make look up to date.
        yield Argument(index, start, word[start:], role)
        for part in _PART.finditer(word, start):
            if part[0] != word[start:]:
                yield Argument(index, part.start(), part[0], role)


def first_command(words: Sequence[str]) -> list[str]:
    """The words of the first command of `sh -c SCRIPT`. It may make the files that others name."""
    if tool(words) in _SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
        lexer = shlex.shlex(words[2].strip().split("\n")[0], posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        with suppress(ValueError):
            return list(takewhile(lambda word: word[:1] not in "();<>|&", lexer))
    return []


def _option(word: str, before: str) -> tuple[str, int]:
    """The option that this word gives a value to, and where in the word that value starts."""
    if attached := _ATTACHED.match(word):
        return attached[1], attached.end()
    if assigned := re.match(r"([\w.-]+)=|(-W[al]),", word):
        return assigned[1] or assigned[2], assigned.end()
    if word.startswith("-"):
        return word, len(word)
    return before if before.startswith("-") else "", 0


def _role(tool: str, option: str, *, is_last: bool) -> Role:
    if tool in _COPIERS:
        return Role.OUTPUT if is_last else Role.SEARCHED
    if _OUTPUT.fullmatch(option) or (tool, option) == ("cmake", "-B"):
        return Role.OUTPUT
    if option in ("-I", "-L", "-isystem", "-iquote"):
        return Role.SEARCHED
    if option in ("-C", "--directory", "--chdir") and tool != "tar":
        return Role.WORKED_IN
    return Role.PROJECT if tool == "cmake" else Role.INPUT
