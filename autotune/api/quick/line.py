"""What was typed, and the parameters that `-p` gives."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from autotune.errors import StudyError, located
from autotune.model import Value, spell
from autotune.study.text_numbers import unquoted
from autotune.study.values import parameter_values

_NUMBER = r"-?\d+(?:\.\d+)?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?::(x?)({_NUMBER}))?", re.ASCII)
_RANGES = "a range is 1..8, with a step 0..100:10, or with a factor 1..64:x2"


@dataclass(frozen=True)
class Line:
    command: Sequence[str]
    parameters: Mapping[str, Sequence[Value]]
    problem: Mapping[str, Value] = field(default_factory=dict)
    constraints: Sequence[str] = ()
    limits: Sequence[str] = ()
    objective: str | None = None
    stdin: str | None = None
    files: Sequence[str] = ()
    output: str | None = None
    check: str | None = None


def read_parameters(texts: Sequence[str]) -> dict[str, list[Value]]:
    """Each text is `NAME=V1,V2`. A comma inside a value is written `\\,`."""
    parameters: dict[str, list[Value]] = {}
    for text in texts:
        name, equals, listed = text.partition("=")
        name = name.strip()
        with located(key=f"-p {name}"):
            if not equals:
                raise StudyError(f"write the name and its values as one word: -p {name}=1,2,4")
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                raise StudyError("a name has only ASCII letters, digits and `_`, no digit first")
            if name in parameters:
                raise StudyError("is given twice; list all of its values in one -p")
            if name == "python":
                raise StudyError("{python} is autotune's own interpreter; choose another name")
            items = (item.replace("\\,", ",") for item in re.split(r"(?<!\\),", listed))
            parameters[name] = list(parameter_values([v for item in items for v in _values(item)]))
    return parameters


def typed(text: str) -> Value:
    """A number or a boolean if a program would get the same text from it, so 007 stays text."""
    value = unquoted(text)
    fits = not isinstance(value, int) or abs(value) < 2**63
    return value if fits and not isinstance(value, str) and spell(value) == text.strip() else text


def _values(item: str) -> Sequence[Value]:
    found = _RANGE.fullmatch(item.strip())
    if not found:
        if re.match(rf"\s*{_NUMBER}\w?\.\.+{_NUMBER}", item):
            raise StudyError(f"`{item}` is not a range; {_RANGES}")
        return [typed(item)]
    if any(re.match(r"-?0\d", bound) for bound in found.group(1, 2)):
        raise StudyError(f"the range `{item}` would lose its leading zeros; list the values")
    first, last, step = (_number(text) for text in (found[1], found[2], found[4] or "1"))
    steps = {"factor" if found[3] else "step": step} if found[4] else {}
    try:
        values = parameter_values({"min": min(first, last), "max": max(first, last), **steps})
    except StudyError as error:
        raise StudyError(f"`{item}`: {error.message}; {_RANGES}") from None
    if first > last and not math.isclose(float(values[-1]), first):
        raise StudyError(f"the steps of `{item}` do not lead from {first} to {last}")
    return values[::-1] if first > last else values


def _number(text: str) -> float:
    return float(text) if "." in text else int(text)
