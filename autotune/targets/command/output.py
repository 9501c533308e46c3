"""Finds patterns and numbers in what a program wrote, in bounded memory."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.command.table import MeasureTable

BLOCK_CHARACTERS = 8 * 2**20
MAX_MATCHES = 100_000


def matches(pattern: re.Pattern[str], path: Path) -> Iterator[str]:
    """Each match's groups, or all of it. A match cannot span two blocks of a huge file."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while block := file.read(BLOCK_CHARACTERS) + file.readline(BLOCK_CHARACTERS):
            for match in pattern.finditer(block):
                yield " ".join(filter(None, match.groups())) if pattern.groups else match[0]


def unmatched(pattern: re.Pattern[str], origin: str) -> Rejection:
    return Rejection(Status.WRONG, f"the pattern '{pattern.pattern}' matches nothing in {origin}")


def measure(table: MeasureTable, path: Path) -> float:
    """The number in the last match or, without a pattern, the file's size."""
    if table.pattern is None:
        return path.stat().st_size
    last = None
    for last in matches(table.pattern, path):  # noqa: B007 (only the last one is wanted)
        pass
    if last is None:
        raise unmatched(table.pattern, table.origin)
    try:
        number = float(last)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        hint = '; for a decimal point, set env = { LC_ALL = "C" }' if "," in last else ""
        found = f"the pattern '{table.pattern.pattern}' found {last[:80]!r} in {table.origin}"
        raise Rejection(Status.WRONG, f"{found}, which is not a number{hint}")
    return number
