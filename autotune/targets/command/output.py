"""Finds a pattern in what a program wrote, in bounded memory."""

import re
from collections.abc import Iterator
from pathlib import Path

from autotune.formats.numbers import COLOUR
from autotune.model import Status
from autotune.targets.backend import Rejection

BLOCK_CHARACTERS = 8 * 2**20
MAX_MATCHES = 100_000


def blocks(path: Path) -> Iterator[str]:
    """The file's text. A match cannot span two blocks of a huge file."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while block := file.read(BLOCK_CHARACTERS) + file.readline(BLOCK_CHARACTERS):
            yield block


def without_colour(text: str, pattern: re.Pattern[str]) -> str:
    """Drops the colour escapes, unless the pattern needs them to match."""
    if "\x1b" in text and pattern.search(plain := COLOUR.sub("", text)):
        return plain
    return text


def last_match(pattern: re.Pattern[str], path: Path) -> re.Match[str] | None:
    last = None
    for block in blocks(path):
        for last in pattern.finditer(without_colour(block, pattern)):  # noqa: B007
            pass
    return last


def spans(match: re.Match[str]) -> list[tuple[int, int]]:
    """Where the groups that hold any text are or, if the pattern has none, the whole match."""
    groups = range(1, match.re.groups + 1) or [0]
    return [match.span(group) for group in groups if match[group]]


def captured(match: re.Match[str]) -> str:
    return " ".join(match.string[start:end] for start, end in spans(match))


def unmatched(pattern: re.Pattern[str], origin: str) -> Rejection:
    return Rejection(Status.WRONG, f"the pattern '{pattern.pattern}' matches nothing in {origin}")
