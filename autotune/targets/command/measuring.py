"""Reads the time and the other figures that a program prints."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from autotune.formats import json_text
from autotune.formats.numbers import COMMA_BESIDE, NUMBER, AmbiguousError, NumberError, decimal_mark
from autotune.formats.units import (
    TIME_UNITS_S,
    UNPADDED,
    read_time,
    unit_after,
    unit_ratio,
)
from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.command import output
from autotune.targets.command.captures import Located, time_span, whole_number
from autotune.targets.command.json_figures import figure
from autotune.targets.command.json_output import JsonOutput
from autotune.targets.command.json_path import JsonPath
from autotune.targets.command.output_tables import MeasureTable, TimeTable
from autotune.targets.command.patterns import with_any_number, with_any_unit

_PUNCTUATION = " \t\r\n,;:.=~()[]\"'%"
_PLAIN_LOCALE = 'Make the program print plain numbers, for instance with env = { LC_ALL = "C" }.'
_TIME = "the time"
_WITH_UNIT = re.compile(rf"(?P<number>(?>{NUMBER.pattern})) ?(?P<unit>[^\d\s]{{0,12}})", re.I)


def _label(match: re.Match[str]) -> str:
    """The last word on the line before the number."""
    start = (output.spans(match) or [match.span()])[0][0]
    line = match.string[max(0, start - 200) : start].rpartition("\n")[2]
    return "".join(re.findall(r"[^\W\d]{2,}", line)[-1:])


def _seconds(number: Decimal, unit_s: Decimal) -> float:
    if number <= 0:
        raise Rejection(Status.WRONG, f"printed a time of {number:g}; any run takes some time")
    return float(number) * float(unit_s)


@dataclass
class Meter:
    usual: dict[str, str]
    """How the first run printed each figure: its decimal mark, its unit, the word before it."""
    warn: Callable[[str], None]
    has_old_trials: bool = False
    """Whether the database holds trials of version 0.1.0, which read only the pattern's group."""

    def seconds(self, table: TimeTable, path: Path) -> float:
        if table.path:
            number, unit = self._from_json(_TIME, table.path, table.origin, path)
            return _seconds(number, TIME_UNITS_S[unit.lower() or table.unit])
        assert table.pattern
        match = self._find(_TIME, table.pattern, table.origin, path)
        place = time_span(match)
        if place and unit_after(match.string, place.end) in ("k", "K", "M", "G"):
            place = replace(place, end=place.end + 1)  # This is refused, since it has no unit.
        number, printed_s = self._read(_TIME, table, match, place)
        unit_s = TIME_UNITS_S[table.unit]
        is_plain = place and len(re.findall(r"[\d.,]+", match.string[place.start : place.end])) == 1
        if printed_s not in (None, unit_s) and is_plain and with_any_unit(table.pattern):
            # Every run is off by the same factor, and so are the trials that are already stored.
            self.warn(
                f"The time's pattern '{table.pattern.pattern}' names another unit than "
                f'command.time.unit, so every time is read in "{table.unit}". Correct `unit`.'
            )
            printed_s = None
        time_s = _seconds(number, printed_s or unit_s)
        if self.has_old_trials:
            self._warn_of_old_reading(output.captured(match), time_s / float(unit_s))
        return time_s

    def _warn_of_old_reading(self, group: str, time: float) -> None:
        with suppress(ValueError):
            if not math.isclose(float(group), time, rel_tol=0.01):
                self.warn(
                    "An earlier version of autotune misread this program's times, because it took "
                    "only a part of the number or ignored its unit. The stored trials cannot be "
                    "trusted; tune afresh with another --db."
                )

    def measure(self, name: str, table: MeasureTable, path: Path) -> float:
        """The number in the last match or, without a pattern or a path, the file's size."""
        if table.path:
            return self._in_usual_unit(name, *self._from_json(name, table.path, table.origin, path))
        if table.pattern is None:
            return path.stat().st_size
        match = self._find(name, table.pattern, table.origin, path)
        place, time = whole_number(match), time_span(match)
        if place and time and _has_several_parts(match.string, place, time):
            number, unit = self._read(name, table, match, time)[0], "s"
        else:
            unit = unit_after(match.string, place.end) if place else ""
            number, _ = self._read(name, table, match, place, unit)
        return self._in_usual_unit(name, number, unit)

    def _in_usual_unit(self, name: str, number: Decimal, unit: str) -> float:
        usual = self.usual.setdefault(name, unit)
        ratio = unit_ratio(unit, usual)
        if ratio != 1:
            self.warn(
                f"The unit of command.measure.{name} changes from run to run. Every value is "
                f"converted to that of the first run ({usual.strip() or 'no prefix'})."
            )
        return float(number * ratio)

    def _from_json(self, name: str, path: JsonPath, origin: str, file: Path) -> tuple[Decimal, str]:
        """The number, and the unit that a text such as "12 ms" gives it."""
        value, is_time = figure(JsonOutput.read(file, origin), path, self.warn), name == _TIME
        try:
            if not isinstance(value, str):
                if is_time and isinstance(value, bool):
                    raise NumberError("is not a number")
                number, unit = Decimal(value if isinstance(value, int) else repr(value)), ""
            elif not is_time and (found := _WITH_UNIT.fullmatch(value)):
                number, unit = self._as_usual(name, found["number"])[0], found["unit"]
            else:
                number, unit_s = self._as_usual(name, value)
                number, unit = (number * unit_s, "s") if unit_s else (number, "")
            if not math.isfinite(number):
                raise NumberError("is not a finite number")
        except NumberError as error:
            reason = (
                f"the path `{path.text}` finds {json_text.shown(value)} in {origin}, which {error}"
            )
            raise Rejection(Status.WRONG, reason) from None
        return number, unit

    def _read(
        self,
        name: str,
        table: MeasureTable,
        match: re.Match[str],
        place: Located | None,
        unit: str = "",
    ) -> tuple[Decimal, Decimal | None]:
        text, spans = match.string, output.spans(match)
        start, end = (spans[0][0], spans[-1][1]) if spans else (0, 0)
        shown = text[min(start, place.start) : max(end, place.end)] if place else text[start:end]
        pattern = f"pattern '{(table.pattern or match.re).pattern}'"
        try:
            if not place:
                raise NumberError("is not a number")
            rest = text[start : place.start] + text[place.end + len(unit) : end]
            if re.sub(r"^/\w+", "", rest).strip(_PUNCTUATION):
                raise NumberError("is not a number" if re.search(r"\w", rest) else "is not exact")
            number, unit_s = self._as_usual(name, text[place.start : place.end])
            if not math.isfinite(number):
                raise NumberError("is not a finite number")
        except NumberError as error:
            advice = _PLAIN_LOCALE if "," in shown else "Correct the pattern."
            if isinstance(error, AmbiguousError) or re.search(r"\d", shown):
                self.warn(
                    f"A run was rejected, because the number that the {pattern} found in "
                    f"{table.origin} cannot be read. `autotune trials` shows it. {advice}"
                )
            reason = f"the {pattern} found {shown[:80]!r} in {table.origin}, which {error}"
            raise Rejection(Status.WRONG, reason + f". {advice}" * ("," in shown)) from None
        if place.unclear:
            self.warn(
                f"The {pattern} takes a part of a text that may be one number or several, so it "
                "may be misread. Let the pattern match all of that text, with its group around "
                "the number."
            )
        return number, unit_s

    def _as_usual(self, name: str, text: str) -> tuple[Decimal, Decimal | None]:
        """A run that printed 0,5 or 0.5 has shown what 1,050 and 1.050 are in later ones."""
        key, digits = f"the decimal mark of {name}", re.match(r"[\d.,]*", text)
        if mark := decimal_mark(digits[0] if digits else ""):
            self.usual.setdefault(key, mark)
        if self.usual.get(key) == "," and re.match(r"[1-9]\d{0,2}\.\d{3}(?![\d.,eE])", text):
            text = text.replace(".", "")
        return read_time(text, COMMA_BESIDE.get(self.usual.get(key, "")))

    def _find(self, name: str, pattern: re.Pattern[str], origin: str, path: Path) -> re.Match[str]:
        """The last match.

        A figure that is spelled otherwise than the pattern allows does not match, and an earlier
        line would pass for it. The word in front of the number shows that.
        """
        key = f"the word before {name}"

        def last_as_usual(variant: re.Pattern[str] | None) -> re.Match[str] | None:
            found = output.last_match(variant, path) if variant else None
            return found if found and self.usual.get(key, _label(found)) == _label(found) else None

        match = last_as_usual(pattern) or last_as_usual(with_any_number(pattern))
        any_unit = None if match else with_any_unit(pattern)
        if any_unit and (other := last_as_usual(with_any_number(any_unit) or any_unit)):
            self.warn(
                f"A run was rejected, because the pattern '{pattern.pattern}' does not allow the "
                "unit that it printed. Leave the unit out of the pattern, and any unit is read."
            )
            missed = (
                f"the pattern '{pattern.pattern}' does not match {other[0][-80:]!r} in {origin}"
            )
            raise Rejection(Status.WRONG, f"{missed}, which has another unit")
        if not (match := match or output.last_match(pattern, path)):
            raise output.unmatched(pattern, origin)
        self.usual.setdefault(key, _label(match))
        return match


def _has_several_parts(text: str, number: Located, time: Located) -> bool:
    """Whether a measure is a time such as 1m2.5s. A ratio such as 3:12 is not taken for one."""
    whole = text[time.start : time.end]
    others = text[time.start : number.start] + text[number.end : time.end]
    is_ratio = re.fullmatch(r"\d+:\d+", whole) or UNPADDED.search(whole)
    return bool(re.search(r"\d", others)) and not is_ratio
