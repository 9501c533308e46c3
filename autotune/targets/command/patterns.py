"""Wider forms of a user's pattern, which find a figure that one run has spelled otherwise."""

import re
from functools import cache

from autotune.formats.numbers import MINUS
from autotune.formats.units import TIME_UNIT

_NAMED_UNIT = re.compile(rf"(\)(?: |\\s)?[*+?]?){TIME_UNIT}\??")
_DIGIT_GROUP = re.compile(
    r"(?<!\\)\((?:\?P<\w+>)?(?=[^)]*(?:\\d|0-9))"
    r"(?:\\[d.]|\[[^\]]*\]|[-+*?.,]|\{[\d,]*\}|\(\?:[^()]*\))+\)"
)
_ANY_NUMBER = rf"([-+{MINUS}]?(?:\.?\d\S*?|(?i:nan|inf)))"


@cache
def with_any_number(pattern: re.Pattern[str]) -> re.Pattern[str] | None:
    """The pattern with any spelling of a number in place of its group, if that takes digits."""
    text, count = _DIGIT_GROUP.subn(lambda _: _ANY_NUMBER, pattern.pattern)
    return _compiled(text, pattern) if count == pattern.groups == 1 else None


@cache
def with_any_unit(pattern: re.Pattern[str]) -> re.Pattern[str] | None:
    """The pattern with every unit of time in place of the only one that it allows, if any."""
    text, count = _NAMED_UNIT.subn(lambda found: f"{found[1]} ?{TIME_UNIT}", pattern.pattern)
    return _compiled(text, pattern) if count == 1 and "|" not in pattern.pattern else None


def _compiled(text: str, like: re.Pattern[str]) -> re.Pattern[str] | None:
    try:
        return re.compile(text, like.flags)
    except re.error:
        return None
