"""Applies a JSON path to what a program wrote, and says why if it finds nothing."""

import difflib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from autotune.formats.json_text import Json, Printed, leaves, read_printed, shown, with_leaves
from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.command.json_path import JsonPath

if TYPE_CHECKING:
    from jmespath.functions import Functions

MAX_BYTES = 128 * 2**20
MAX_LISTED_KEYS = 30
_PRINTED_NULL = object()


class NothingFoundError(Rejection):
    def __init__(self, path: JsonPath, origin: str, why: str) -> None:
        super().__init__(Status.WRONG, f"the path `{path.text}` finds nothing in {origin}: {why}")


@dataclass(frozen=True)
class JsonOutput:
    origin: str
    printed: Printed
    documents: list[Json]

    @classmethod
    def read(cls, file: Path, origin: str) -> Self:
        if (size := file.stat().st_size) > MAX_BYTES:
            limit = f"a JSON path reads at most {MAX_BYTES:,}"
            raise Rejection(Status.WRONG, f"{origin} has {size:,} bytes; {limit}")
        printed = read_printed(file.read_bytes())
        return cls(origin, printed, [document.value for document in printed.documents])

    def find(self, path: JsonPath, functions: "Functions | None" = None) -> list[Json]:
        """The path's value in each document that has one, or else in the list of all of them."""
        self._refuse_broken(path)
        found, failure = self._in_each(path, functions)
        if not found and self._is_stream:
            with suppress(ValueError):
                found, failure = _values(path, self.documents, functions, self._has_null), ""
        if failure:
            failed = f"the path `{path.text}` fails on {self.origin}"
            raise Rejection(Status.WRONG, f"{failed}: {failure}")
        if not found:
            raise NothingFoundError(path, self.origin, self._why(path))
        return found

    @cached_property
    def _has_null(self) -> bool:
        return "null" in self.printed.text

    @property
    def _is_stream(self) -> bool:
        return bool(self.documents) and all(isinstance(one, dict) for one in self.documents)

    def _in_each(self, path: JsonPath, functions: "Functions | None") -> tuple[list[Json], str]:
        """Also returns the complaint of a function that was given the wrong kind of value."""
        found, failure, blank = [], "", None
        with suppress(ValueError):
            blank = path.search({})
        for document in self.documents:
            is_other = isinstance(document, dict) and path.keys and path.keys.isdisjoint(document)
            try:
                values = _values(path, document, functions, self._has_null)
            except ValueError as error:
                if getattr(error, "actual_type", "") != "null":  # Otherwise a key is missing.
                    failure = " ".join(str(error).encode(errors="replace").decode().split())
                    failure = failure if len(failure) < 200 else f"{failure[:90]} … {failure[-90:]}"
                continue
            # A test such as `state == 'ok'` has a value in every document, even an unrelated one.
            if not (is_other and values == [blank]):
                found += values
        return found, failure

    def _refuse_broken(self, path: JsonPath) -> None:
        """An earlier document must not stand in for a later one that cannot be read."""
        for broken in self.printed.broken:
            text = self.printed.text[broken.start : broken.end]
            if '"' in text and all(f'"{key}"' in text for key in path.keys):
                mistake = self.printed.describe(broken)
                raise Rejection(Status.WRONG, f"the JSON in {self.origin} {mistake}")

    def _why(self, path: JsonPath) -> str:
        printed = self.printed
        if not self.documents:
            if printed.broken:
                longest = max(printed.broken, key=lambda broken: broken.end - broken.start)
                return f"its JSON {printed.describe(longest)}"
            start = " ".join(printed.text[:200].split())[:60]
            return f"it holds no JSON, and starts with {start!r}" if start else "it is empty"
        advice = ". In a filter, text goes in single quotes" * ('=="' in path.text.replace(" ", ""))
        for beginning in path.beginnings():
            if values := [value for value in self._in_each(beginning, None)[0] if value != []]:
                return f"`{beginning.text}` {describe(values, path)}{advice}"
        return f"its JSON {describe(self.documents, path)}{advice}"


def _values(
    path: JsonPath, document: Json, functions: "Functions | None", has_null: bool
) -> list[Json]:
    """A list of one value, or of none. JMESPath gives null for both null and what is missing."""
    value = path.search(document, functions)
    kinds = (item is None for _, item in leaves(value))
    if not (next(kinds, False) and all(kinds)):
        return [value]
    if has_null:
        marked = with_leaves(document, lambda item: _PRINTED_NULL if item is None else item)
        with suppress(ValueError):
            if any(item is _PRINTED_NULL for _, item in leaves(path.search(marked))):
                return [value]
    return []


def describe(values: list[Json], path: JsonPath) -> str:
    """What a path could go on to from these values, as words that follow their name."""
    last = values[-1]
    if isinstance(last, list):
        items = _keys(last, path)
        return f"is a list of {len(last):,}" + (f", whose items have {items}" if items else "")
    return f"has {keys}" if (keys := _keys(values, path)) else f"is {shown(last)}"


def _keys(values: list[Json], path: JsonPath) -> str:
    """Of too many keys to list, those that resemble the path's own come first."""
    keys = list({key: None for value in values if isinstance(value, dict) for key in value})
    if len(keys) > MAX_LISTED_KEYS:
        similar = [k for own in sorted(path.keys) for k in difflib.get_close_matches(own, keys)]
        keys = list(dict.fromkeys([*similar, *keys]))
    names = [key if key.isascii() and key.isidentifier() else shown(key) for key in keys]
    more = f" and {len(keys) - MAX_LISTED_KEYS:,} more" * (len(keys) > MAX_LISTED_KEYS)
    return f"the keys {', '.join(names[:MAX_LISTED_KEYS])}{more}" if keys else ""
