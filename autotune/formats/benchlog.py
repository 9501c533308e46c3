"""Reads `flags : Elapsed N secs CPU N secs` lines, as benches print them and people post them."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from autotune.errors import StudyError
from autotune.formats.flag_reader import FlagReader
from autotune.formats.numbers import (
    COLOUR,
    COMMA_BESIDE,
    AmbiguousError,
    Comma,
    NumberError,
    decimal_mark,
)
from autotune.formats.units import TIME_UNIT, read_time
from autotune.model import Config

_PART = rf"\.?\d[-+\w.,:']{{0,30}}?(?: \d{{3}}(?:[.,]\d+)?){{0,3}} ?{TIME_UNIT}\b"
_CLOCK = rf"\d+(?::\d\d){{1,2}}(?:[.,]\d+)?(?![\w:]|[.,]\d| {TIME_UNIT})"
_TIME = rf"(?:{_CLOCK}|{_PART}(?: {_PART}){{0,2}})"
_RUN = re.compile(
    rf"(?P<flags>.*?)(?P<colon>:?)\s*Elapsed\s+(?P<time>{_TIME}),?"
    rf"(?:\s*CPU\s+(?P<cpu>{_TIME}))?(?P<remark>.*)",
    re.IGNORECASE,
)
_WRONG = re.compile(r"\b(wrong|invalid|incorrect|failed)\b", re.IGNORECASE)
MAX_LINE = 4000


@dataclass(frozen=True)
class LoggedRun:
    config: Config
    time_s: float
    cpu_s: float | None
    wrong: bool = False


@dataclass
class Log:
    runs: list[LoggedRun] = field(default_factory=list)
    skipped: dict[str, list[int]] = field(default_factory=dict)
    """For each reason, the numbers of the entries."""
    entry: str = "line"
    """What the file is a list of."""


def read_log(text: str, reader: FlagReader) -> Log:
    log = Log()
    runs: dict[LoggedRun, bool] = {}
    lines = [" ".join(COLOUR.sub("", line).split()) for line in text.splitlines()]
    matches = [
        _RUN.fullmatch(line.lstrip("> ")) if len(line) <= MAX_LINE else None for line in lines
    ]
    comma = _comma([time for found in matches if found for time in _times(found)])
    for number, (line, found) in enumerate(zip(lines, matches, strict=True), 1):
        if not line:
            continue
        try:
            run = _read_line(found, reader, comma)
        except StudyError as error:
            log.skipped.setdefault(error.message, []).append(number)
            continue
        plain = replace(run, wrong=False)
        if plain in runs:
            log.skipped.setdefault("the same run quoted again", []).append(number)
        runs[plain] = runs.get(plain, False) or run.wrong
    log.runs = [replace(run, wrong=wrong) for run, wrong in runs.items()]
    return log


def _read_line(found: re.Match[str] | None, reader: FlagReader, comma: Comma | None) -> LoggedRun:
    if not found:
        raise StudyError("not of the form `flags : Elapsed N secs CPU N secs`")
    if not found["colon"] or re.search(r"\b(average|mean|median)\b", found["remark"], re.I):
        raise StudyError("an average, or a time without flags")
    try:
        words = shlex.split(found["flags"].replace("\\", "\\\\"))
    except ValueError:
        raise StudyError("a quote is not closed") from None
    time_s = _seconds(found["time"], comma)
    cpu_s = _seconds(found["cpu"], comma) if found["cpu"] else None
    if not time_s:
        raise StudyError("the elapsed time is zero")
    return LoggedRun(reader.read(words), time_s, cpu_s, wrong=bool(_WRONG.search(found["remark"])))


def _times(found: re.Match[str]) -> list[str]:
    return [time for time in found.group("time", "cpu") if time]


def _comma(times: Sequence[str]) -> Comma | None:
    """What the comma in a time such as 1,050 is, if the log's other times show that."""
    with_comma = (re.match(r"[\d.,]*,[\d.]+", time) for time in times)
    shown = {decimal_mark(digits[0]) for digits in with_comma if digits} - {""}
    if len(shown) == 1:
        return COMMA_BESIDE[shown.pop()]
    # Thousands separators would be missing from the short times.
    return "decimal" if not shown and all("," in time for time in times) else None


def _seconds(text: str, comma: Comma | None) -> float:
    try:
        number, unit_s = read_time(text, comma)
    except AmbiguousError:
        raise StudyError("a time's comma may be a decimal mark or a thousands separator") from None
    except NumberError:
        raise StudyError(f"`{text}` is not a number of seconds") from None
    if not math.isfinite(seconds := float(number * (unit_s or 1))):
        raise StudyError(f"`{text}` is not a number of seconds")
    return seconds
