"""Reads a time or a measurement by a JSON path, and keeps that time out of comparisons."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from autotune.formats.json_text import (
    Json,
    LongFloat,
    dumps,
    is_number,
    leaves,
    shown,
    with_leaves,
)
from autotune.formats.units import TIME_UNIT
from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.command.beside_time import MASK
from autotune.targets.command.json_output import JsonOutput, describe
from autotune.targets.command.json_path import JsonPath

_NAMES_A_TIME = re.compile(rf"(?i:time|elapsed|duration|took|wall)|(?:^|_)(?![mhd]$){TIME_UNIT}$")
_ARITHMETIC = ("abs", "avg", "ceil", "floor", "max", "min", "sum", "to_number", "to_string")


def figure(output: JsonOutput, path: JsonPath, warn: Callable[[str], None]) -> str | float:
    """The number or the text that the path gives for the last document that has one."""
    values = output.find(path)
    value = values[-1]
    if len(values) > 1 and any(other != value for other in values):
        each = f"[*].{path.text}" if path.text[0] not in "[@" and "(" not in path.text else "[*].x"
        warn(
            f"The path `{path.text}` finds a value in several documents in {output.origin}, and "
            f"the last one is taken. To choose for yourself, write `{each} | [-1]` for the last, "
            f"`{each} | [0]` for the first, or `sum({each})`."
        )
    while isinstance(value, list) and len(value) == 1:  # A filter gives a list.
        value = value[0]
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, int | float):
        return value
    if _is_duration(value):
        return f"{value['secs']}.{value['nanos']:09} s"
    found = f"finds {shown(value)} in {output.origin}, which is not a number"
    if isinstance(value, list) and value:
        found += f". Take one with `{path.text} | [-1]`, or write min(…), avg(…) or sum(…)"
    elif isinstance(value, dict):
        found += f". It {describe([value], path)}"
    raise Rejection(Status.WRONG, f"the path `{path.text}` {found}")


def _is_duration(value: Json) -> bool:
    """This is how Rust programs write a time."""
    return isinstance(value, dict) and all(isinstance(value.get(k), int) for k in ("secs", "nanos"))


def may_hold_time(output: JsonOutput, clock: JsonPath, values: list[Json]) -> bool:
    """A quick test, which spares most results the copy that `WithoutTime` makes."""
    parts = list(leaves([value for value in values if isinstance(value, dict | list)]))
    if not parts or any(keys and keys[-1] in clock.keys for keys, _ in parts):
        return bool(parts)
    sources = _sources(output, clock)
    return not {id(item) for _, item in parts}.isdisjoint(id(item) for _, item in leaves(sources))


class WithoutTime:
    """A run's JSON, which is written out with a mask where the time stands.

    A value is known by its identity, so an answer that happens to equal the time is not masked.
    """

    def __init__(self, output: JsonOutput, clock: JsonPath) -> None:
        self.output = replace(output, documents=with_leaves(output.documents, _own_copy))
        sources = {id(item) for _, item in leaves(_sources(self.output, clock))}
        everything = [pair for pair in leaves(self.output.documents) if _can_be_time(pair[1])]
        # Beside `runs[0].ms`, the `ms` of the other runs are times too. A `value` need not be.
        places = {keys for keys, item in everything if id(item) in sources}
        places = {keys for keys in places if keys and _NAMES_A_TIME.search(keys[-1])}
        self._hidden = {
            id(item) for keys, item in everything if id(item) in sources or keys in places
        }

    def dumps(self, value: Json) -> str:
        return dumps(value, self._hidden, MASK)

    def text(self) -> str:
        """The whole output, with a line for each value of its documents."""
        printed, pieces, done = self.output.printed, [], 0
        for place, document in zip(printed.documents, self.output.documents, strict=True):
            pieces += [printed.text[done : place.start], dumps(document, self._hidden, MASK, ",\n")]
            done = place.end
        return "".join([*pieces, printed.text[done:]])


# Python shares small numbers and short texts, and JMESPath knows a value's type by its name.
_OWN: dict[type, type] = {kind: type(kind.__name__, (kind,), {}) for kind in (int, str)}


def _own_copy(item: Json) -> Json:
    if isinstance(item, float) and not isinstance(item, LongFloat):
        return float(repr(item))
    return _OWN[type(item)](item) if type(item) in _OWN else item


def _can_be_time(item: Json) -> bool:
    return is_number(item) or isinstance(item, str)


def _sources(output: JsonOutput, clock: JsonPath) -> list[Json]:
    """What the time's path finds, and the numbers from which it computes that."""
    from jmespath.functions import Functions

    sources: list[Json] = []

    class Recording(Functions):
        def call_function(self, function_name: str, resolved_args: Any) -> Any:
            result = super().call_function(function_name, resolved_args)
            if function_name in _ARITHMETIC:
                sources.append(resolved_args)
            return result

    with suppress(Rejection):  # A reference or a `same_as` file need not have a time.
        sources.append(output.find(clock, Recording()))
    return sources
