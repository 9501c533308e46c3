"""Compares two texts word by word, and the numbers in them within a tolerance."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from autotune.formats.numbers import (
    COLOUR,
    LISTED_NUMBER,
    NUMBER,
    Comma,
    NumberError,
    is_number,
    read_number,
)

_COMMA = re.compile(r"\d,\d")
_LIST = re.compile(r"[^\d\s],[-+]?\d|\d,[^\d\s]|[(\[{][-+\d.]+,[\d.,]+[)\]}]")
_PADDED = re.compile(r"\d,0\d")
"""No list has such an item."""
_BARE_ROW = re.compile(r"^[-+\d.]+,[\d.,]+\r?$", re.M)


def has_lists(text: str) -> bool:
    """Whether the commas between digits in this text separate numbers, if there are any."""
    if not _COMMA.search(text) or _LIST.search(text):
        return True
    return not all(is_number(found[0]) for found in NUMBER.finditer(text) if "," in found[0])


@dataclass(frozen=True)
class TextTolerance:
    """A number passes within `atol + rtol * |expected|`."""

    rtol: float
    atol: float
    is_captured: bool = False
    """Whether a pattern has picked the text out, so that a lone line is likely one number."""

    def difference(self, got: str, expected: str) -> str | None:
        """How they differ, as words that follow the name of the output."""
        got, expected = COLOUR.sub("", got), COLOUR.sub("", expected)
        with_commas = [text for text in (expected, got) if _COMMA.search(text)]
        if not with_commas or has_lists(with_commas[0]):
            return self._compare(got, expected, LISTED_NUMBER, None)
        found = [self._compare(got, expected, NUMBER, "thousands")]
        if re.search(r",\d{3}(?![\d.,])", expected + "\n" + got):
            found.append(self._compare(got, expected, NUMBER, "decimal"))
        if len(with_commas) == 1 and not all(found):
            return None  # The text without a comma has shown which reading is meant.
        is_row = _BARE_ROW.search(expected) and ("\n" in expected.strip() or not self.is_captured)
        if len(with_commas) == 2 and is_row and not _PADDED.search(expected):
            found.append(self._compare(got, expected, LISTED_NUMBER, None))
        reason = next(filter(None, found), None)
        if reason and not all(found):
            return (
                f"{reason}, by one reading of its commas, which are ambiguous; print plain "
                'numbers, for instance with env = { LC_ALL = "C" }, and a space between two'
            )
        return reason

    def differs_as_list(self, got: str, expected: str) -> bool:
        """Whether the texts would differ if their commas separated numbers, as they might."""
        if not (_COMMA.search(got) and _COMMA.search(expected)) or _PADDED.search(got + expected):
            return False
        return not has_lists(expected) and bool(self._compare(got, expected, LISTED_NUMBER, None))

    def _compare(
        self, got: str, expected: str, number: re.Pattern[str], comma: Comma | None
    ) -> str | None:
        ours, theirs = number.split(got), number.split(expected)
        if len(ours) != len(theirs):
            return f" has {len(ours) // 2:,} numbers, expected {len(theirs) // 2:,}"
        for a, b in zip(ours[::2], theirs[::2], strict=True):
            if a != b and a.split() != b.split():
                return f" has the text {a.strip()[:80]!r}, expected {b.strip()[:80]!r}"
        pairs = enumerate(zip(ours[1::2], theirs[1::2], strict=True))
        failed = [index for index, (a, b) in pairs if a != b and not self._agree(a, b, comma)]
        if not failed:
            return None
        a, b = ours[2 * failed[0] + 1][:80], theirs[2 * failed[0] + 1][:80]
        if not (self.rtol or self.atol):
            return f" has {a}, expected {b}"
        count = f"{len(failed):,} of {len(ours) // 2:,} differ"
        return f": number[{failed[0]}] = {a}, expected {b} ({count})"

    def _agree(self, got: str, expected: str, comma: Comma | None) -> bool:
        # Floats are quick, but they would round a 64-bit checksum and overflow on 1e999.
        if self.rtol or self.atol:
            try:
                ours, theirs = float(got), float(expected)
            except ValueError:
                pass
            else:
                if math.isfinite(ours - theirs) and 0 < abs(theirs) < 2**53:
                    return abs(ours - theirs) <= self.atol + self.rtol * abs(theirs)
        try:
            a, b = read_number(got, comma), read_number(expected, comma)
        except NumberError:
            return False
        is_checksum = re.fullmatch(r"0x[\da-f]+", expected, re.I)
        if is_checksum or not (a.is_finite() and b.is_finite()):
            return a == b or (a.is_nan() and b.is_nan())
        return abs(a - b) <= Decimal(str(self.atol)) + Decimal(str(self.rtol)) * abs(b)
