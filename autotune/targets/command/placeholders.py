"""Tells the placeholders of a template file from the braces of its own syntax.

A config file is full of braces, so only those around the study's own names are filled in.
"""

import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from autotune.errors import StudyError, suggestion
from autotune.study.expression import Expression

_BRACES = re.compile(r"(\{+)([^{}\s](?:[^{}\r\n]*[^{}\s])?)(\}+)")
_BEFORE_A_SETTING = re.compile(r"[^{}]*?(^|[\s=:])[\"'\[(]?|.*[=:]\s*[\"']?")
_AFTER_A_SETTING = re.compile(r"""\w*["']?\s*([,;}\])].*|\s[#/].*)?\s*""")
_ARITHMETIC = re.compile(r"\w+[:!][\d.]*[a-z]?|\w+\([\w\s,.+*/-]*\)|\w+\s*\^\s*\w+")
_NEAR = 0.75
_SURELY_MEANT = 0.85


@dataclass
class Scan:
    text: str = ""
    """The file in the syntax of a `Template`, with all of its own braces doubled."""
    remarks: list[str] = field(default_factory=list)
    """About braces that were left as they are, but may have been meant as placeholders."""
    missed: dict[str, str] = field(default_factory=dict)
    """For a name that the file seems to aim at, where it does, and why that is no placeholder."""


def scan(text: str, source: str, known: Collection[str]) -> Scan:
    """Raises a `StudyError` for what can only be a misspelt placeholder."""
    result, parts = Scan(), []
    for number, line in enumerate(text.split("\n"), 1):
        parts.append(_scan_line(line, f"{source}, line {number}", known, result))
    result.text = "\n".join(parts)
    return result


def _scan_line(line: str, place: str, known: Collection[str], result: Scan) -> str:
    parts, done = [], 0
    for found in _BRACES.finditer(line):
        inside = found[2]
        depth = min(len(found[1]), len(found[3]))
        start, end = found.start(2) - depth, found.end(2) + depth
        if line[found.start() - 1 : found.start()] == "$":
            continue
        names = _names(inside)
        unknown = sorted(name for name in names if not _is_known(name, known))
        if not names or unknown:
            is_setting = _is_setting(line[max(start - 200, 0) : start], line[end : end + 200])
            is_misspelt = bool(unknown) and (
                len(unknown) < len(names) or (is_setting and _is_typo(unknown[0], known))
            )
            if not is_misspelt:
                if depth == 1:
                    _remark(inside, place, known, result, is_setting=is_setting)
                continue
            if depth % 2:
                raise StudyError(
                    f"{place}: unknown name `{unknown[0]}` in `{{{inside}}}`; "
                    f"{suggestion(unknown[0], known)} (literal braces are doubled)"
                )
        # Around a placeholder, doubled braces mean what they do in the study file.
        parts += [_doubled(line[done:start]), line[start:end]]
        done = end
    for found in re.finditer(r"\$\{(\w+)\}|\{\{\s*(\w+)\s*\}\}|\{\s+(\w+)\s+\}", line):
        if (name := found[found.lastindex or 0]) in known:
            why = f"{place} has `{found[0]}`, which is no placeholder; write `{{{name}}}`"
            result.missed.setdefault(name, why)
    return "".join([*parts, _doubled(line[done:])])


def _remark(
    inside: str, place: str, known: Collection[str], result: Scan, *, is_setting: bool
) -> None:
    left = f"{place}: `{{{inside}}}` is left as it is"
    if inside.isidentifier() and _names(inside):
        near = _nearest(inside, known, _NEAR)
        if near:
            result.missed.setdefault(near, f"{place} has `{{{inside}}}`; did you mean `{near}`?")
        if is_setting or _is_typo(inside, known):
            hint = f" Did you mean `{near}`?" if near else ""
            result.remarks.append(f"{left}, because the study has no such name.{hint}")
    elif _ARITHMETIC.fullmatch(inside) and is_setting:
        for name in sorted(set(re.findall(r"\w+", inside)).intersection(known))[:1]:
            result.remarks.append(f"{left}, because it is not an expression that a study can hold.")
            result.missed.setdefault(name, f"{place} has `{{{inside}}}`, which is no expression")


def _names(text: str) -> frozenset[str]:
    if "#" in re.sub(r"\"[^\"]*\"|'[^']*'", "", text):  # Python would take the rest for a comment.
        return frozenset()
    try:
        return Expression(text).names
    except StudyError:
        return frozenset()


def _is_known(name: str, known: Collection[str]) -> bool:
    return name in known or name.startswith("device.")


def _is_setting(before: str, after: str) -> bool:
    """Whether the braces are the whole value of a setting, as in `threads = {n};`."""
    return bool(_AFTER_A_SETTING.fullmatch(after) and _BEFORE_A_SETTING.fullmatch(before))


def _is_typo(name: str, known: Collection[str]) -> bool:
    letters = sorted(name.lower())
    is_shuffled = len(name) > 2 and any(letters == sorted(other.lower()) for other in known)
    return is_shuffled or (len(name) > 2 and bool(_nearest(name, known, _SURELY_MEANT)))


def _nearest(name: str, known: Collection[str], cutoff: float) -> str | None:
    by_lower_case = {other.lower(): other for other in known}
    found = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[found[0]] if found else None


def _doubled(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
