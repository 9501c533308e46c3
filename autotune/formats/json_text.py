"""Finds the JSON documents in what a program printed, and writes a value in one fixed spelling."""

import json
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import Any, Self

from autotune.formats.numbers import COLOUR

Json = Any
"""A dict, a list, a text, a number, a boolean or None."""

_LONGEST_FLOAT = len("-1.2345678901234567e-100")
_WINDOW = 4096
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_START = re.compile(
    r'\{\s*["}]|\[\s*(?:[\[\]{"]|(?:-?\d[-+.\deE]*|true|false|null|NaN|-?Infinity)\s*[,\]])'
)
_BRACKETS = re.compile(rf"{_STRING}|(^[\[{{])|([\[{{])|([\]}}])", re.M)
_C_NOT_FINITE = r"(?<=[:,\[\s])(?:-?(nan)(?:\(ind\))?|(-?)inf)(?=\s*[,\]}])"
_REST_OF_LINE = re.compile(r"[ \t\r]*$", re.M)


class LongFloat(float):
    """A number that a float would round or overflow. It keeps its digits for comparisons."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __repr__(self) -> str:
        return self.text


LongFloat.__name__ = "float"  # JMESPath knows a value's type by its name.


def _float(text: str) -> float:
    number = float(text)
    is_long = len(text) > _LONGEST_FLOAT or number in (0, float("inf"), float("-inf"))
    return LongFloat(text) if is_long and Decimal(text) != Decimal(repr(number)) else number


_DECODER = json.JSONDecoder(parse_float=_float, strict=False)
loads = _DECODER.decode


@dataclass(frozen=True)
class Document:
    value: Json
    start: int
    end: int


@dataclass(frozen=True)
class Broken:
    """Text that starts as JSON does, and is not JSON."""

    start: int
    end: int
    mistake: str
    at: int


@dataclass
class Printed:
    """A program's output, and the documents in it."""

    text: str
    documents: list[Document] = field(default_factory=list)
    broken: list[Broken] = field(default_factory=list)

    def describe(self, broken: Broken) -> str:
        line = self.text.count("\n", 0, broken.at) + 1
        near = " ".join(self.text[max(broken.start, broken.at - 30) : broken.at + 20].split())
        return f"is not valid at line {line}, near {near!r}: {broken.mistake}"


@lru_cache(maxsize=1)  # The time, the measures and the checks often read the same output.
def read_printed(content: bytes) -> Printed:
    """Documents may follow each other, as JSON Lines do, and stand between lines of a log."""
    text = COLOUR.sub("", content.decode(json.detect_encoding(content), "replace"))
    if re.search(r"(?:nan|inf)(?:\(ind\))?\s*[,\]}]", text):
        text = re.sub(f"{_STRING}|{_C_NOT_FINITE}", _as_javascript, text)
    printed, place = Printed(text), 0
    inline: list[Document] = []
    while start := _START.search(text, place):
        found = _decode(text, start.start())
        place = found.end
        if isinstance(found, Broken):
            printed.broken.append(found)
        else:
            (inline if _is_in_a_sentence(text, found) else printed.documents).append(found)
    if not printed.documents:
        printed.documents = inline or _lone_value(text)
    return printed


def _as_javascript(found: re.Match[str]) -> str:
    """C's printf writes nan and inf, which Python's reader knows by other names."""
    return found[0] if found[0][0] == '"' else "NaN" if found[1] else f"{found[2]}Infinity"


def _decode(text: str, start: int) -> Document | Broken:
    # An error counts the lines before it, so a long log is read through a short window first.
    window = text[start : start + _WINDOW]
    try:
        try:
            value, length = _DECODER.raw_decode(window)
            return Document(value, start, start + length)
        except json.JSONDecodeError as error:
            if error.pos < _WINDOW // 2 and "Unterminated" not in error.msg:
                return _broken(text, start, error.msg, start + error.pos)
        value, end = _DECODER.raw_decode(text, start)
        return Document(value, start, end)
    except json.JSONDecodeError as error:
        return _broken(text, start, error.msg, error.pos)
    except (ValueError, ArithmeticError, RecursionError):
        return _broken(text, start, "it is nested too deeply, or has too long a number", start)


def _broken(text: str, start: int, mistake: str, at: int) -> Broken:
    """It ends where its brackets close, so that no part of it is taken for a document."""
    line_end = text.find("\n", start)
    # One that breaks in its first line is a part of a log's line, such as "range [0, 8)".
    depth, end = 0, line_end if at < line_end else len(text)
    for found in _BRACKETS.finditer(text, start, end):
        if found[1] and depth:  # A bracket in the first column starts the next document.
            end = found.start()
            break
        depth += bool(found[1] or found[2]) - bool(found[3])
        if not depth:
            end = found.end()
            break
    return Broken(start, end, mistake[0].lower() + mistake[1:].removesuffix(" at"), at)


def _is_in_a_sentence(text: str, document: Document) -> bool:
    """Whether this is the likes of `[3]` in a log's line, which counts if nothing else does."""
    value = document.value
    if value and any(isinstance(item, dict) for item in [value, *value]):
        return False
    before = text[max(0, document.start - 80) : document.start].rpartition("\n")[2]
    return bool(before.strip()) or not _REST_OF_LINE.match(text, document.end)


def _lone_value(text: str) -> list[Document]:
    try:
        return [Document(loads(text), 0, len(text))]
    except (ValueError, ArithmeticError, RecursionError):
        return []


def dumps(value: Json, hidden: Container[int] = (), mask: str = "", comma: str = ", ") -> str:
    """Sorts the keys, and writes `mask` in place of each value whose `id` is `hidden`."""

    def written(item: Json) -> str:
        if isinstance(item, dict):
            pairs = [f"{written(str(key))}: {written(item[key])}" for key in sorted(item)]
            return f"{{{comma.join(pairs)}}}"
        if isinstance(item, list):
            return f"[{comma.join(map(written, item))}]"
        if id(item) in hidden:
            return json.dumps(mask)
        if isinstance(item, LongFloat):
            return repr(item)
        return json.dumps(item)

    return written(value)


def shown(value: Json) -> str:
    """The value, or its beginning, for a message."""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else dumps(value)
    text = text.encode(errors="replace").decode()
    return text if len(text) <= 80 else f"{text[:79]}…"


def is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def leaves(value: Json, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Json]]:
    """Each value that holds no other, with the keys that lead to it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, keys)
    else:
        yield keys, value


def with_leaves(value: Json, change: Callable[[Json], Json]) -> Json:
    """A copy in which each value that holds no other has been passed through `change`."""
    if isinstance(value, dict):
        return {key: with_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_leaves(item, change) for item in value]
    return change(value)
