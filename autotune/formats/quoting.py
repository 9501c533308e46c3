"""Joins words into a line that its reader splits into the same words again."""

import re
import shlex
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from autotune.errors import AutotuneError, suggestion


class Reader(NamedTuple):
    name: str
    quote: Callable[[str], str]
    limits: dict[str, str]
    """A pattern for each kind of word that it cannot be given, with the reason."""


def _windows(word: str) -> str:
    """By the C runtime's rules, in which a backslash is special only in front of a quote.

    Quotes also hide the operators of cmd.exe, and an apostrophe from the BOINC applications that
    split the line themselves.
    """
    if word and not re.search(r"""[\s"'&|<>^]""", word):
        return word
    escaped = re.sub(r'(\\*)"', r'\1\1\\"', word)
    return '"' + re.sub(r"(\\+)\Z", r"\1\1", escaped) + '"'


def _boinc(word: str) -> str:
    """BOINC has no escapes, and takes a quote for one only at the start of a word."""
    if "'" not in word:
        return shlex.quote(word)
    return f'"{word}"' if '"' not in word else word


READERS = {
    "posix": Reader("a POSIX shell", shlex.quote, {}),
    "windows": Reader("Windows", _windows, {r"[\r\n]": "a line break would end the command"}),
    "boinc": Reader(
        "BOINC",
        _boinc,
        {
            r"\A\Z": "it has no way to write an empty word",
            r"""(?as)\A(?=.*')(?=.*")(['"]|.*\s)""": "the word needs quotes, and holds both kinds",
        },
    ),
    "plain": Reader(
        "a program that splits at white space",
        str,
        {r"\A\Z": "an empty word would be lost", r"\s": "it would become several words"},
    ),
}


def native() -> str:
    """The quoting of this machine's own command lines."""
    return "windows" if sys.platform == "win32" else "posix"


def check_quoting(quoting: str) -> None:
    if quoting not in READERS:
        raise AutotuneError(f"unknown quoting `{quoting}`; {suggestion(quoting, READERS)}")


def join(words: Sequence[str], quoting: str) -> str:
    """Refuses a word that would not arrive as it was measured."""
    reader = READERS[quoting]
    for word in words:
        for pattern, reason in reader.limits.items():
            if re.search(pattern, word):
                raise AutotuneError(
                    f"{reader.name} cannot be given the word {word!r}, because {reason}. Change "
                    "that word in the study, or choose another reader with --quoting"
                )
    return " ".join(map(reader.quote, words))


def for_prompt(words: Sequence[str]) -> str:
    """For a message, from which the user copies it to this machine's prompt. It never refuses."""
    return " ".join(map(READERS[native()].quote, words))


def is_changed_by_cmd(line: str) -> bool:
    """Whether cmd.exe would act on a part of the line. It knows no `\\"`, and counts each quote."""
    unquoted = "".join(line.split('"')[::2])
    return "%" in line or bool(re.search(r"[&|<>^]", unquoted))
