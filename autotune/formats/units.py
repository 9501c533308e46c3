"""Reads what programs print around a number: units, and times such as 1m2.5s or 0:01.50."""

import re
from decimal import Decimal
from itertools import pairwise

from autotune.formats.numbers import NUMBER, Comma, NumberError, read_number

_MICRO = ("u", "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}")


def _seconds(*prefixes: str) -> list[str]:
    return [p + name for p in prefixes for name in ("s", "sec", "secs", "second", "seconds")]


_NAMES = {
    "1e-12": _seconds("p", "pico"),
    "1e-9": _seconds("n", "nano"),
    "1e-6": _seconds(*_MICRO, "micro"),
    "1e-3": _seconds("m", "milli", "mili"),  # Kernel Tuner writes "miliseconds".
    "1": _seconds(""),
    "60": ["m", "min", "mins", "minute", "minutes"],
    "3600": ["h", "hr", "hrs", "hour", "hours"],
    "86400": ["d", "day", "days"],
}
TIME_UNITS_S = {name: Decimal(size) for size, names in _NAMES.items() for name in names}
TIME_UNIT = rf"(?i:{'|'.join(sorted(TIME_UNITS_S, key=len, reverse=True))})(?![^\W\d])"

_STEPS_S = [Decimal(size) for size in ("86400", "3600", "60", "1", "1e-3", "1e-6", "1e-9")]
_PART = re.compile(rf"(\d+(?:[.,]\d+)?) ?({TIME_UNIT})")
_PARTS = re.compile(rf"(?<![\d.,])(?:\d+ ?{TIME_UNIT},? {{0,2}})+\d+(?:[.,]\d+)? ?{TIME_UNIT}")
_CLOCK = re.compile(
    r"(?<![\w.])(?<!\d:)(?:(?:(\d+)(?:-| days?, ))?(\d+):(?=\d\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)"
    r"(?!\d|:\d)"
)
_JOINT = re.compile(r"\d(?:[-:]| ?[^\W\d]+,? {0,2})\d")
"""Any time with several parts has this, which is quick to look for."""
# In "avg 5 min 3 max 7" and "took 5 m=3", the word after the 5 belongs to the next number.
_UNIT_AFTER = re.compile(
    rf"(?![ \t]+(?:\w+ ?=|(?i:min|[mhd])[ :]+\d|m/))(?! ?[MHD]\b)"
    rf"[^\S\n]*[(\[]?({TIME_UNIT})(?!\d)"
)
_PREFIXES = {"k": 1, "K": 1, "M": 2, "G": 3, "T": 4, "m": -1, "n": -3} | dict.fromkeys(_MICRO, -2)
REACH = 60
"""No time is spelled with more characters than this."""


def time_around(text: str, start: int, end: int) -> tuple[int, int]:
    """Widens a number to the whole time that it is a part of, with its unit."""
    unit = _UNIT_AFTER.match(text, end)
    in_seconds = not unit or TIME_UNITS_S[unit[1].lower()] == 1
    window = max(0, start - REACH, text.rfind("\n", max(0, start - REACH), start)), end + REACH
    if not _JOINT.search(text, max(window[0], start - 12), (unit.end() if unit else end) + 4):
        return start, unit.end() if unit else end
    for clock in _CLOCK.finditer(text, *window) if in_seconds else ():
        if clock.start() < end <= clock.end():
            return clock.start(), unit.end() if unit else clock.end()
    for found in _PARTS.finditer(text, *window):
        if found.start() < end <= found.end() and _sum_of_parts(found[0]) is not None:
            return found.span()
    return start, unit.end() if unit else end


def read_time(text: str, comma: Comma | None = None) -> tuple[Decimal, Decimal | None]:
    """The number, and the length of its unit in seconds if the text gives one."""
    clock = _CLOCK.match(text)
    if clock and text[clock.end() :].strip(" ([").lower() in ("", *_NAMES["1"]):
        parts = zip(clock.groups("0"), _STEPS_S, strict=False)
        return sum((read_number(n, "decimal") * step for n, step in parts), Decimal()), Decimal(1)
    if _PARTS.fullmatch(text) and (total := _sum_of_parts(text)) is not None:
        return total, Decimal(1)
    found = re.fullmatch(rf"(.*?[\d.])\s*[(\[]?({TIME_UNIT})", text)
    if found and not NUMBER.fullmatch(text):
        return read_number(found[1], comma), TIME_UNITS_S[found[2].lower()]
    if ":" in text:
        raise NumberError("is neither a number nor a time such as 1:02.5")
    return read_number(text, comma), None


def _sum_of_parts(text: str) -> Decimal | None:
    """None unless the units fall, as in 1h 2m 3.5s. Otherwise these are separate times."""
    parts = [(read_number(n, "decimal"), TIME_UNITS_S[u.lower()]) for n, u in _PART.findall(text)]
    for (_, larger), (number, smaller) in pairwise(parts):
        if smaller >= larger or (smaller < 1 and larger > 1000 * smaller):
            return None
        if number * smaller > larger:
            return None
    return sum((number * unit for number, unit in parts), Decimal())


def unit_after(text: str, end: int) -> str:
    """The word that follows a number, with the space before it if there is one."""
    found = re.compile(r" ?[^\W\d_]{1,12}(?![\w=])").match(text, end)
    return found[0] if found else ""


def unit_ratio(unit: str, usual: str) -> Decimal:
    """How many of the `usual` unit make one `unit`. It is 1 for words that are not related."""
    names = unit.strip().lower(), usual.strip().lower()
    if all(name in TIME_UNITS_S for name in names) and "M" not in (unit.strip(), usual.strip()):
        return TIME_UNITS_S[names[0]] / TIME_UNITS_S[names[1]]
    for size, base in _readings(unit):
        for usual_size, usual_base in _readings(usual):
            if base == usual_base or None in (base, usual_base):
                return size / usual_size
    return Decimal(1)


def _readings(unit: str) -> list[tuple[Decimal, str | None]]:
    """The word as a plain unit and as a prefixed one. A bare prefix, as in 12K, fits any unit."""
    word = re.sub(r"(?i)bytes?$", "B", unit.strip())
    found = re.fullmatch(r"(.)(i?)(.*)", word)
    if not found or found[1] not in _PREFIXES:
        return [(Decimal(1), word)]
    size = Decimal(1024 if found[2] else 1000) ** _PREFIXES[found[1]]
    if not found[3] and size > 1:
        return [(size, None)]
    return [(Decimal(1), word), *([(size, found[3])] if found[3] else [])]
