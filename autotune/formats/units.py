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
    "1e-9": _seconds("n", "nano", "nano-", "nano "),
    "1e-6": _seconds(*_MICRO, "micro", "micro-", "micro "),
    "1e-3": _seconds("m", "milli", "milli-", "milli ", "mili"),  # Kernel Tuner writes "mili".
    "1": _seconds(""),
    "60": ["m", "min", "mins", "minute", "minutes", "mn"],
    "3600": ["h", "hr", "hrs", "hour", "hours"],
    "86400": ["d", "day", "days"],
}
TIME_UNITS_S = {name: Decimal(size) for size, names in _NAMES.items() for name in names}
TIME_UNIT = rf"(?i:{'|'.join(sorted(TIME_UNITS_S, key=len, reverse=True))})(?![^\W\d])"

_CLOCK_UNITS = {*_NAMES["1"], *_NAMES["60"], *_NAMES["3600"]}
_SPACE = "[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
_AMOUNT = r"\d+(?:[.,]\d+)?"
_PLURAL = r"(?:\(s\))?"
_PART = re.compile(rf"({_AMOUNT}){_SPACE}?({TIME_UNIT})")
_PARTS = re.compile(
    rf"(?<![\d.,])(?:\d+(?:[.,]0+)?{_SPACE}?{TIME_UNIT}{_PLURAL}"
    rf"(?::|(?:,|(?<=[a-z]{{2}})\.)?{_SPACE}{{0,3}}(?:and )?))+"
    rf"{_AMOUNT}{_SPACE}?{TIME_UNIT}{_PLURAL}"
)
_CLOCK = re.compile(
    r"(?<![\w.])(?<!\d:)"
    r"(?:(?:(?P<d>\d+)(?:-|\.(?=\d\d:\d\d:)| ?(?:d|days?),? ))?(?P<h>\d+):(?=\d\d?:))?"
    r"(?P<m>\d+):(?P<s>(?(h)[0-5]?|[0-5])\d(?:[.,]\d+)?)(?!\d|:\d)"
)
UNPADDED = re.compile(r":\d(?!\d)")
_SIXTIETHS = r"[0-5]?\d(?:[.,]\d+)?"
_SPELLINGS = [
    re.compile(rf"(?<![\w.;])(?<!\x1b\[){spelling}(?!\w|[.,]\d)")
    for spelling in (
        # ISO 8601, as Java prints it
        rf"P(?:(?P<d>\d+)D)?T(?=\d)(?:(?P<h>\d+)H)?(?:(?P<m>\d+)M)?(?:(?P<s>{_AMOUNT})S)?",
        rf"(?:(?P<h>\d+)h ?)?(?P<m>\d+)['\N{{PRIME}}] ?"
        rf"(?P<s>{_SIXTIETHS})(?:\"|''|\N{{DOUBLE PRIME}})",
        rf"(?:(?P<h>\d+)h)?(?P<m>\d+)m(?:in)?(?P<s>{_SIXTIETHS})(?! ?{TIME_UNIT})",
        rf"(?P<h>\d+)h(?P<m>[0-5]\d)(?! ?{TIME_UNIT}|['\N{{PRIME}}])",
    )
]
"""Times whose parts do not each have an ordinary unit: PT1M2.5S, 1'02", 1m30 and 1h02."""
_JOINT = re.compile(r"\d(?:[-:]|[^\d\n]?[^\W\d][^\d\n]{0,18}|['\N{PRIME}] ?)\d|PT\d")
"""Any time with several parts has this, which is quick to look for."""
# In "avg 5 min 3 max 7" and "took 5 m=3", the word after the 5 belongs to the next number.
_UNIT_AFTER = re.compile(
    rf"(?![ \t]+(?:\w+ ?=|(?i:min|[mhd])[ :]+\d|m/))(?! ?[MHD]\b)"
    rf"[^\S\n]*[(\[]?({TIME_UNIT})(?!\d){_PLURAL}"
)
_PREFIXES = {"k": 1, "K": 1, "M": 2, "G": 3, "T": 4, "m": -1, "n": -3} | dict.fromkeys(_MICRO, -2)
REACH = 60
"""No time is spelled with more characters than this."""


def time_around(text: str, start: int, end: int) -> tuple[int, int]:
    """Widens a number to the whole time that it is a part of, with its unit."""
    unit = _UNIT_AFTER.match(text, end)
    alone = start, unit.end() if unit else end
    window = max(0, start - REACH, text.rfind("\n", max(0, start - REACH), start)), end + REACH
    if not _JOINT.search(text, max(window[0], start - 20), alone[1] + 12):
        return alone
    for clock in _CLOCK.finditer(text, *window):
        # In 0:1:2.5, the numbers before the last may well be a rank and a thread.
        is_padded = not UNPADDED.search(clock[0])
        if clock.start() < end <= clock.end() and (is_padded or start == clock.start()):
            after = _UNIT_AFTER.match(text, clock.end())
            if not after or after[1].lower() in _CLOCK_UNITS:
                return clock.start(), (after or clock).end()
    for spelling in (*_SPELLINGS, _PARTS):
        for found in spelling.finditer(text, *window):
            is_one = spelling is not _PARTS or _sum_of_parts(found[0]) is not None
            if found.start() < end <= found.end() and is_one:
                return found.span()
    return alone


def read_time(text: str, comma: Comma | None = None) -> tuple[Decimal, Decimal | None]:
    """The number, and the length of its unit in seconds if the text gives one."""
    clock = _CLOCK.match(text)
    if clock and (unit := text[clock.end() :].strip(" ([").lower()) in ("", *_CLOCK_UNITS):
        has_no_seconds = unit in _NAMES["3600"] and not clock["h"]  # Maven prints "01:02 h".
        return _total(clock) * (60 if has_no_seconds else 1), Decimal(1)
    if spelled := next(filter(None, (one.fullmatch(text) for one in _SPELLINGS)), None):
        return _total(spelled), Decimal(1)
    if _PARTS.fullmatch(text) and (total := _sum_of_parts(text)) is not None:
        return total, Decimal(1)
    found = re.fullmatch(rf"(.*?[\d.])\s*[(\[]?({TIME_UNIT}){_PLURAL}", text)
    if found and not NUMBER.fullmatch(text):
        return read_number(found[1], comma), TIME_UNITS_S[found[2].lower()]
    if ":" in text:
        raise NumberError("is neither a number nor a time such as 1:02.5")
    return read_number(text, comma), None


def _total(found: re.Match[str]) -> Decimal:
    """The seconds in a match whose groups are named after their units."""
    parts = [(amount, unit) for unit, amount in found.groupdict().items() if amount]
    return sum((read_number(n, "decimal") * TIME_UNITS_S[unit] for n, unit in parts), Decimal())


def _sum_of_parts(text: str) -> Decimal | None:
    """None unless the units fall, as in 1h 2m 3.5s. Otherwise these are separate times."""
    parts = [(read_number(n, "decimal"), TIME_UNITS_S[u.lower()]) for n, u in _PART.findall(text)]
    # "1m 500ms" is one time that has no seconds, while "1 min, 500 ms" is likely two.
    may_skip = not re.search(r"\d\s|,\s", text)
    for (_, larger), (number, smaller) in pairwise(parts):
        if smaller >= larger or (smaller < 1 and larger > 1000 * smaller and not may_skip):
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
