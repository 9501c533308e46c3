"""Compares two JSON values part by part, and says where they first differ."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from autotune.formats.json_text import Json, dumps, is_number, loads, shown
from autotune.formats.numbers import NUMBER
from autotune.study.template import Template
from autotune.targets.command.output_tables import ExpectTable
from autotune.targets.command.tolerance import TextTolerance

_QUANTITY = re.compile(rf"\s*{NUMBER.pattern} ?[^\d\s]{{0,12}}\s*", re.I)
_CHECKSUMS = range(2**53, 2**64)
"""No float prints so many digits, so such an integer is exact."""


def values_of(content: bytes) -> list[Json]:
    """A result has a line for each document in which its path found a value."""
    return [loads(line) for line in content.decode().split("\n") if line]


def difference(table: ExpectTable, got: bytes, expected: bytes) -> str | None:
    """How they differ, as words that follow the name of the path."""
    ours, theirs = values_of(got), values_of(expected)
    if table.equals is not None:  # Every document must have the value.
        pairs = [(value, _meaning(table, theirs[0], value)) for value in ours]
    elif len(ours) == len(theirs):
        pairs = list(zip(ours, theirs, strict=True))
    else:
        return f" has a value in {len(ours):,} of the documents, expected {len(theirs):,}"
    comparer = _Comparer(table)
    for number, pair in enumerate(pairs, 1):
        for place, how in comparer.differences(*pair, ""):
            match = f", match {number}" if len(pairs) > 1 else ""
            return f"{match}, at {place.removeprefix('.')}, {how}" if place else f"{match} {how}"
    return None


def _meaning(table: ExpectTable, equals: Json, got: Json) -> Json:
    """Text in `equals` may spell any value, and a single value holds for each that is collected."""

    def like(item: Json) -> Json:
        if isinstance(table.equals, Template) and not isinstance(item, str):
            with suppress(ValueError):
                return loads(equals)
        return equals

    is_collected = table.path and table.path.collects and isinstance(got, list) and got
    return list(map(like, got)) if is_collected and not isinstance(like(got), list) else like(got)


@dataclass(frozen=True)
class _Comparer:
    table: ExpectTable

    def differences(self, got: Json, expected: Json, place: str) -> Iterator[tuple[str, str]]:
        if isinstance(got, dict) and isinstance(expected, dict):
            for key in sorted(got.keys() | expected.keys()):
                if key not in got:
                    yield place, f"lacks the key {shown(key)}"
                elif key not in expected:
                    yield place, f"has the key {shown(key)}, which is not expected"
                else:
                    step = key if key.isascii() and key.isidentifier() else shown(key)
                    yield from self.differences(got[key], expected[key], f"{place}.{step}")
        elif isinstance(got, list) and isinstance(expected, list):
            if len(got) != len(expected):
                yield place, f"is a list of {len(got):,}, expected {len(expected):,}: {shown(got)}"
            for index, pair in enumerate(zip(got, expected, strict=False)):
                yield from self.differences(*pair, f"{place}[{index}]")
        elif not self._agree(got, expected, is_part=bool(place)):
            yield place, f"is {shown(got)}, expected {shown(expected)}"

    def _agree(self, got: Json, expected: Json, *, is_part: bool) -> bool:
        table = self.table
        if type(got) is type(expected) and repr(got) == repr(expected):
            return True
        if is_number(got) and is_number(expected):
            is_checksum = is_part and isinstance(expected, int) and abs(expected) in _CHECKSUMS
            if is_checksum or not table.numeric:
                return Decimal(repr(got)) == Decimal(repr(expected))
        is_quoted = table.equals is not None and isinstance(got, str) != isinstance(expected, str)
        if not (table.numeric or is_quoted):
            return False
        ours, theirs = (one if isinstance(one, str) else dumps(one) for one in (got, expected))
        if not (_QUANTITY.fullmatch(ours) and _QUANTITY.fullmatch(theirs)):
            return is_quoted and isinstance(expected, bool) and ours == theirs
        tolerance = TextTolerance(table.rtol or 0.0, table.atol or 0.0, is_captured=True)
        return not tolerance.difference(ours, theirs)
