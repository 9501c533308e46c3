"""Finds the whole number where a pattern's group has taken only a part of it."""

import re
from dataclasses import dataclass
from functools import cache

from autotune.formats.numbers import LISTED_NUMBER, NUMBER, is_number
from autotune.formats.units import time_around
from autotune.targets.command import output

REACH = 400
"""A number is sought this many characters to either side of a group."""
_TIME_LABEL = re.compile(r"(?:took|time|elapsed|real)(?: ?\(.*\))?[:=\s]+$", re.I)
_GOES_ON = re.compile(r'[^ \t\n,.;:)\]"]|[,.]\S| [×x*] ?10\^')
_SPACED = re.compile(r"(?<![\w.,])[1-9]\d{0,2}(?: \d{3})+(?:[.,]\d+)?(?!\d)")
_COUNTER = re.compile(r"\b(?:run|iter|step|pass|round|trial|rank|thread|size|n)\w*[ :=#]+$", re.I)
_SPACED_REST = re.compile(r"(?:(?: \d{3}){2,}| 0\d\d)(?:\.\d+)?(?![\d.,]?\d)")
_SCALED = re.compile(r"(?:\.?\d+)?( ?(?:[kKMGT](?:i?B)?|[mu\N{MICRO SIGN}n]?s))(?![\w=:])")
_HEX_WORD = re.compile(r"[\da-f]{6,}\b", re.I)


@dataclass(frozen=True)
class Located:
    start: int
    end: int
    unclear: bool = False
    """Whether a comma, a colon or a space there may just as well be read the other way."""


def spells(pattern: re.Pattern[str], mark: str) -> bool:
    """Whether the pattern itself names this mark, which shows that its author has seen it."""
    return mark in _literals(pattern.pattern)


@cache
def _literals(pattern: str) -> str:
    return re.sub(r"(?<!\\)\[(?!\^)[^\]]*\]|\{[\d,]*\}|\(\?\w*:", "", pattern)


def number_in(match: re.Match[str], start: int, end: int) -> Located | None:
    """The first number that has a character between `start` and `end`, in its full length."""
    text = match.string
    found = _overlapping(NUMBER, text, start, end)
    unclear = False
    if found and "," in found[0] and (found.start() < start or found.end() > end):
        is_list, unclear = _is_list(match, found)
        found = _overlapping(LISTED_NUMBER, text, start, end) if is_list else found
    if not found:
        return None
    first, before = found.start(), text[max(0, found.start() - 1) : found.start()]
    if first < start and not found[0][0].isalnum():
        # These are a dash or a full stop, and no part of the number: "run-5", "wait...5".
        is_joined = before.isalnum() or before in (found[0][0], "_")
        is_left_out = re.search(r"-\]?\??\((?!\?)", match.re.pattern) and found[0][0] != "."
        first += bool(is_joined or is_left_out)
    last = found.end() - (found.end() > end and found[0].endswith("."))
    return Located(first, last, unclear)


def _overlapping(number: re.Pattern[str], text: str, start: int, end: int) -> re.Match[str] | None:
    floor = max(0, start - REACH)
    word = max(floor, *(text.rfind(gap, floor, start) + 1 for gap in " \t\n"))
    for found in number.finditer(text, word, end + REACH):
        if found.end() > start:
            return found if found.start() < end else None
    return None


def _is_list(match: re.Match[str], found: re.Match[str]) -> tuple[bool, bool]:
    """Whether the commas in what was `found` separate numbers, and whether that is unclear."""
    text, (start, end) = match.string, found.span()
    before, after = text[max(0, start - 2) : start], text[end : end + 2]
    in_a_row = re.fullmatch(r"\S,", before) or re.fullmatch(r",\S", after)
    in_brackets = before[-1:] + after[:1] in ("()", "[]", "{}")
    is_named = spells(match.re, ",") and "," in text[max(start, match.start()) : match.end()]
    if in_a_row or in_brackets or is_named or not is_number(found[0]):
        return True, False
    if before[-1:] not in ("", "\n") or after[:1] not in ("", "\n") or ",0" in found[0]:
        return False, False
    lines_before = text[max(0, start - REACH) : start].splitlines()
    return "," in "".join(lines_before[-1:]), True


def time_span(match: re.Match[str]) -> Located | None:
    """Where the whole time stands, with its unit, if the pattern's groups hold a part of one."""
    number = whole_number(match)
    if not number:
        return None
    text = match.string
    start, end = time_around(text, number.start, number.end)
    lead = text[start : number.start]
    # In "runs 10 min 3 s", a pattern that begins with "min" shows that the 10 is something else.
    if " " in lead and start < match.start() < number.start and match[0][:1].isalpha():
        return Located(number.start, end)
    # "7:12.5" may be a rank and its time, if the pattern spells out that colon.
    is_named = lead.count(":") == 1 and spells(match.re, ":") and match.start() < number.start
    is_clock = text[number.start] == "0" or _TIME_LABEL.search(text, max(0, start - 60), start)
    if is_named and not is_clock:
        return Located(number.start, end, unclear=bool(lead.strip("0:")))
    return Located(start, end, number.unclear)


def whole_number(match: re.Match[str]) -> Located | None:
    """Where the number stands, of which the pattern's groups hold all or a part."""
    spans = output.spans(match)
    number = number_in(match, spans[0][0], spans[-1][1]) if spans else None
    if not number or len(spans) > 1:
        return number
    # Thousands may be set off by spaces, but so may two numbers. Only clear cases are joined.
    floor = max(0, number.start - 20)
    window = match.string[floor : number.end + 30]
    for found in _SPACED.finditer(window):
        start, end = floor + found.start(), floor + found.end()
        if start <= number.start < end:
            is_captured = spans[0][0] <= start and end <= spans[0][1]
            is_padded = start < number.start and re.search(r" 0\d\d", found[0])
            after_label = _TIME_LABEL.search(window, 0, found.start())
            has_unit = time_around(match.string, start, end)[1] > end
            if is_captured or is_padded or (after_label and has_unit):
                return Located(start, end)
            is_seen = match.start() <= start and end <= match.end()
            is_counter = _COUNTER.search(window, 0, found.start())
            if not (is_seen or is_counter) and (has_unit or found[0].count(" ") > 1):
                return Located(number.start, number.end, unclear=True)
    return number


def widen(match: re.Match[str], start: int, end: int) -> tuple[str, str]:
    """A group's text with the numbers at its two ends made whole, in two ways.

    The second leaves out the last digits of a number, as the group does, but keeps its sign and
    its size. So does the first if the pattern plainly means to leave them out.
    """
    text = match.string
    if (more := _SPACED_REST.match(text, end)) and re.fullmatch(r"[1-9]\d{0,2}", text[start:end]):
        return text[start : more.end()], text[start : more.end()]
    if text[max(0, start - 1) : start] in ' \t\n=:(["' and not _GOES_ON.match(text, end):
        return text[start:end], text[start:end]
    if text[start:end].isdigit() and text[end : end + 1].isalpha():
        checksum = _HEX_WORD.match(text, start)
        if checksum and not NUMBER.fullmatch(checksum[0]) and "." not in text[start - 1 : start]:
            return checksum[0], checksum[0]
    head, tail = number_in(match, start, start + 1), number_in(match, end - 1, end)
    first = min(start, head.start) if head and is_number(text[head.start : head.end]) else start
    kept = text[first:end]
    if not tail or tail.end <= end or not is_number(text[tail.start : tail.end]):
        return kept, kept
    if tail.start > start and text[tail.start - 1].isalpha():  # It ends a name, such as v1.2.
        return kept, kept
    taken, rest = text[tail.start : end], text[end : tail.end]
    parts = re.fullmatch(r"(\d*)((?:\.|,(?!\d{3}\b))\d*)?([^\d.,x'_\s].*)?", rest)
    if not parts or re.search(r"[^-+\d.,]", taken.lstrip("\N{MINUS SIGN}")):
        return kept + rest, kept + rest
    digits, fraction, exponent = parts.groups("")
    in_fraction = "." in taken or "," in taken
    leading = kept + ("" if in_fraction else "0" * len(digits)) + exponent
    counts_digits = digits and (in_fraction or "{" in match.re.pattern)
    names_the_point = not digits and re.search(r"\)(?:\(\?[:=]|\[)?\\?\.(?![*+])", match.re.pattern)
    if counts_digits or names_the_point or not (digits + fraction).strip(".,0"):
        return leading, leading
    return kept + rest, leading


def scale_after(match: re.Match[str], end: int) -> str:
    """The M of 1.5M or the ms of 3 ms, if a group ends in a number that has such a word."""
    text = match.string
    found = _SCALED.match(text, end) if text[end - 1 : end].isdigit() else None
    return found[1] if found and found.end() > match.end() else ""
