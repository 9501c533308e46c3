"""Keeps the time out of a comparison, but not the other text that its pattern matches.

That text is split into fields. A field is compared unless it is itself a measurement, or is seen
to vary between runs of the baseline.
"""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

from autotune.formats.units import TIME_UNIT
from autotune.targets.command import output
from autotune.targets.command.captures import time_span
from autotune.targets.command.patterns import with_any_number

MASK = "(time)"
Fields = Sequence[Sequence[str]]
"""For each match of the time's pattern, its words and numbers."""

_FIELD = re.compile(r"[-+\N{MINUS SIGN}]?\.?\w(?:[\w.]|(?<=\d[eEdD])[-+]|,(?=\d{3}\b))*|[^\w\s]")
_FIGURE = r"(?<![\w.])(?:\d+[hm])*\d[\d.,]*(?:e[-+]?\d+)?"
_RATE = r"(?:[kmgtp]?(?:fl)?ops|[kmgt]?[bf]ps|(?:[a-z]{3,}|[kmgt]?b|it|op)/s(?:ec)?|% ?cpu)"
_CLOCKS = r"(?:user|sys|system|wall|cpu|elapsed|took)"
_MEASUREMENT = re.compile(
    rf"\d{{4}}-\d\d-\d\d|(?<!\d)\d+:\d\d(?::\d\d|(?=\.\d))[.\d]*"
    rf"|{_FIGURE} ?(?:(?![mhd]\b|min\b){TIME_UNIT}\b(?! ?=)|{_RATE}\b(?! ?[=:]))"
    rf"|{_FIGURE}{_CLOCKS}\b|\b(?:{_CLOCKS}|{_RATE})[:= ]+{_FIGURE}",
    re.I,
)


def split(pattern: re.Pattern[str], text: str) -> tuple[str, list[list[str]]]:
    """Returns the text with a mask for each match, and the fields that the masks hide."""
    text = output.without_colour(text, pattern)
    if not pattern.search(text) and (wider := with_any_number(pattern)):
        text, pattern = output.without_colour(text, wider), wider
    pieces: list[str] = []
    hidden: list[tuple[str, str, str]] = []
    done = 0
    for match in pattern.finditer(text):
        time = time_span(match)
        if match.end() <= done or not match[0]:
            continue
        first, last = (time.start, time.end) if time else (match.end(), match.end())
        start, end = max(done, min(first, match.start())), max(last, match.end())
        pieces += [text[done:start], MASK]
        hidden.append((text[start:first], text[first:last], text[last:end]))
        done = end
    # The last match holds the time. An earlier one that is worded otherwise may be an answer.
    wording = _words(hidden[-1]) if hidden else []
    fields = []
    for number, parts in enumerate(hidden, 1):
        is_time = number == len(hidden) or (wording and _words(parts) == wording)
        line = f"{parts[0]} {parts[2]}" if is_time else "".join(parts)
        fields.append(_FIELD.findall(_MEASUREMENT.sub(" ", line)))
    return "".join([*pieces, text[done:]]), fields


def _words(parts: tuple[str, str, str]) -> list[str]:
    return re.findall(r"[^\W\d]+", f"{parts[0]} {parts[2]}")


def may_vary(pattern: re.Pattern[str], fields: Fields) -> bool:
    """Whether any field is more than the pattern's own fixed text."""
    is_fixed = "|" not in pattern.pattern
    return any(not is_fixed or f.isdigit() or f not in pattern.pattern for m in fields for f in m)


def mismatches(
    got: Fields, expected: Fields, agree: Callable[[str, str], bool]
) -> dict[str, tuple[str, str]]:
    """The fields that differ, each under a name that is the same in every run."""
    found: dict[str, tuple[str, str]] = {}
    for number, (ours, theirs) in enumerate(zip(got, expected, strict=False)):
        if ours == theirs:
            continue
        for place, a, b in _aligned(ours, theirs):
            if a != b and not agree(a, b):
                labels = [field for field in theirs[:place] if field.isalpha()]
                found.setdefault(f"{labels[-1] if labels else number}:{place}", (a, b))
    return found


def _aligned(ours: Sequence[str], theirs: Sequence[str]) -> list[tuple[int, str, str]]:
    """Pairs each of their fields, by its place, with what we have in its stead."""
    if len(ours) == len(theirs):
        return list(zip(range(len(ours)), ours, theirs, strict=True))
    pairs = []
    for kind, i, j, k, m in SequenceMatcher(None, theirs, ours).get_opcodes():
        if kind != "equal":
            places = range(i, max(j, i + 1))
            pairs += [(place, " ".join(ours[k:m]), " ".join(theirs[i:j])) for place in places]
    return pairs
