"""Parameter values, durations and assignments, as people type them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate, groupby, islice, repeat, takewhile
from operator import mul, truediv

from autotune.errors import StudyError, suggestion
from autotune.model import Value, spell

MAX_VALUES = 2_000_000
UNITS_S = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "m": 60, "h": 3600, "d": 86400}
_SPAN = re.compile(rf"\s*(\d+\.?\d*|\.\d+)\s*({'|'.join(UNITS_S)})\s*")


def value(raw: object) -> Value:
    if not isinstance(raw, Value):
        raise StudyError(f"{raw!r} is not a number, a boolean or text")
    if isinstance(raw, float) and not math.isfinite(raw):
        raise StudyError(f"{raw} is not a finite number")
    if isinstance(raw, str) and re.search(r"[\0\n\r]", raw):
        raise StudyError(f"{raw!r} holds a line break or a NUL; a value is one line of text")
    return raw


def parameter_values(raw: object) -> tuple[Value, ...]:
    """A list of values, or `{min, max}` with `step` or `factor`."""
    if isinstance(raw, dict):
        return _range(raw)
    if not isinstance(raw, list) or not raw:
        raise StudyError("give a list such as [1, 2, 4], or { min = 1, max = 64, factor = 2 }")
    _refuse_too_many(len(raw))
    if set(map(type, raw)) == {int}:
        return tuple(dict.fromkeys(raw))
    return tuple({(type(item), item): item for item in map(value, raw)}.values())


def _refuse_too_many(count: int) -> None:
    if count > MAX_VALUES:
        raise StudyError(f"a parameter has at most {MAX_VALUES:,} values; use a larger step")


def _range(raw: dict[str, object]) -> tuple[Value, ...]:
    keys = ("min", "max", "step", "factor")
    for key, bound in raw.items():
        if key not in keys:
            raise StudyError(f"unknown key `{key}`; {suggestion(key, keys)}")
        if isinstance(value(bound), bool | str):
            raise StudyError(f"`{key}` must be a number")
    if "min" not in raw or "max" not in raw or ("step" in raw and "factor" in raw):
        raise StudyError("a range has `min` and `max`, and either `step` or `factor`")
    # Decimals, so that steps of 0.1 reach 0.3 and not 0.30000000000000004.
    exact = {key: Decimal(str(bound)) for key, bound in raw.items()}
    whole = all(isinstance(bound, int) for key, bound in raw.items() if key != "max")
    current, step, factor = exact["min"], exact.get("step", 1), exact.get("factor")
    if current > exact["max"]:
        raise StudyError("`min` is above `max`")
    if len(raw) == 2 and not (whole and isinstance(raw["max"], int)):
        raise StudyError("a range of floats needs a `step` or a `factor`")
    if step <= 0 or (factor is not None and (factor <= 1 or current <= 0)):
        raise StudyError("`step` must be above 0; `factor` must be above 1, with `min` above 0")
    if factor:
        terms = takewhile(exact["max"].__ge__, accumulate(repeat(factor), mul, initial=current))
        listed = list(islice(terms, MAX_VALUES + 1))
        _refuse_too_many(len(listed))
        return tuple(dict.fromkeys(map(int if whole else float, listed)))
    # In units of the last decimal place, the values are a range of whole numbers.
    unit = math.lcm(Fraction(current).denominator, Fraction(step).denominator)
    first, stride, last = (math.floor(Fraction(n) * unit) for n in (current, step, exact["max"]))
    _refuse_too_many((last - first) // stride + 1)
    counted = range(first, last + 1, stride)
    if whole:
        return tuple(counted)
    return tuple(number for number, _ in groupby(map(truediv, counted, repeat(unit))))


def seconds(raw: object) -> float:
    """`90`, `"90s"`, `"1.5h"` or `"1h30m"`."""
    text = str(raw).lower()
    if re.fullmatch(r"[\d.]+(e-?\d+)?", text) and text.count(".") < 2 and text != ".":
        total = float(text)
    else:
        spans = [] if _SPAN.sub("", text) else _SPAN.findall(text)
        total = sum(float(number) * UNITS_S[unit] for number, unit in spans)
    if not 0 < total < 1e8:
        raise StudyError(f"`{raw}` is not a duration such as 90s, 20m or 1h30m")
    return total


def read_value(text: str, like: Sequence[Value]) -> Value:
    """Typed text as a value of the same kind as the known ones."""
    places = (_place(one, like, type) for one in _spelled_as(text))
    if matches := [place for place in places if place is not None]:
        return like[min(matches)]
    if all(isinstance(known, str) for known in like):
        return value(text)
    if all(isinstance(known, bool) for known in like):
        if text.lower() not in ("true", "false", "1", "0"):
            raise StudyError(f"`{text}` is not true or false")
        return text.lower() in ("true", "1")
    try:
        number = int(text) if re.fullmatch(r"[-+]?[\d_]+", text) else float(text)
    except ValueError:
        raise StudyError(f"`{text}` is not a number") from None
    return conform(value(number), like)


def _spelled_as(text: str) -> list[Value]:
    """Every value that is spelled exactly so."""
    values: list[Value] = [text, True, False]
    for kind in (int, float):
        with suppress(ValueError):
            values.append(kind(text))
    return [one for one in values if spell(one) == text]


def _place(given: Value, like: Sequence[Value], kind: Callable[[Value], type]) -> int | None:
    """Where the first equal value of the same kind is. `index` is quick even in a long list."""
    try:
        place = like.index(given)
        while kind(like[place]) is not kind(given):
            place = like.index(given, place + 1)
    except ValueError:
        return None
    return place


def conform(given: Value, like: Sequence[Value]) -> Value:
    """Makes 64.0 the known 64, and refuses text where the known values are numbers."""

    def kind(item: Value) -> type:
        return type(item) if isinstance(item, bool | str) else float

    first = next((known for known in like if kind(known) is kind(given)), None)
    if first is None:
        raise StudyError(f"{given!r} is not of the same kind as {like[0]!r}")
    if (place := _place(given, like, kind)) is not None:
        return like[place]
    if isinstance(given, float) and given.is_integer() and isinstance(first, int):
        return int(given)
    return given


def read_assignments(
    texts: Iterable[str], known: Mapping[str, Sequence[Value]]
) -> dict[str, Value]:
    """`["wg=64", "fast=true"]` as values of known names."""
    assigned = {}
    for text in texts:
        name, equals, spelled = (part.strip() for part in text.partition("="))
        if not equals:
            raise StudyError(f"`{text}` is not of the form name=value")
        if name not in known:
            raise StudyError(f"unknown name `{name}`; {suggestion(name, known)}")
        assigned[name] = read_value(spelled, known[name])
    return assigned
