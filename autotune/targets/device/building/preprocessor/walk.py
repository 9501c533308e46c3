"""Follows a source's directives, and keeps the code that may be compiled."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autotune.targets.device.building.preprocessor.conditions import evaluate
from autotune.targets.device.building.preprocessor.includes import Header, candidates, included_name
from autotune.targets.device.building.preprocessor.lines import (
    INCLUDES,
    OPENERS,
    Line,
    UnclearSourceError,
    split_lines,
    tokenize,
)
from autotune.targets.device.building.preprocessor.macros import (
    Definitions,
    Expander,
    Macro,
    defined_by,
)
from autotune.targets.device.building.preprocessor.trace import Condition, Trace

MAX_DEPTH = 30
MAX_COMBINATIONS = 256
_DEFINED = "defined_"
"""With a name after it, this stands for the unknown answer to whether that name is defined."""


@dataclass
class _Group:
    """An `#if` with its further branches. None means that it is undecided."""

    outer: bool | None
    branch: Line
    taken: bool | None = False
    marked: bool = False


@dataclass
class Preprocessor:
    """Runs once. An undecided condition stays in the code, as do pragmas, between `#` and `;`."""

    folders: Sequence[Path]
    driver_may_define: Callable[[str], bool]
    varying: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Given macros for which a condition must allow all of these values at once."""

    def run(self, source: str, given: Mapping[str, Macro]) -> Trace:
        """Raises `UnclearSourceError`."""
        self._macros: dict[str, Definitions] = {name: [macro] for name, macro in given.items()}
        self._given = given
        self._replaced: dict[str, Line] = {}
        self._guards: set[str] = set()
        self._once: set[Path] = set()
        self._trace = Trace()
        self._file(split_lines(source), None, True, 0)
        return self._trace

    def _file(
        self, lines: Sequence[Line], file: Header | None, live: bool | None, depth: int
    ) -> None:
        groups: list[_Group] = []
        for position, line in enumerate(lines):
            self._trace.lines.append(line)
            if line.directive in OPENERS:
                if _is_include_guard(lines[position : position + 2]):
                    self._guards.add(line.subject)
                if live is False:
                    self._trace.skipped[line] = groups[-1].branch
                groups.append(_Group(live, groups[-1].branch if live is False else line))
                live = self._branch(groups[-1], line)
            elif line.directive in ("elif", "else", "endif") and not groups:
                raise UnclearSourceError(f"{line} has no #if")
            elif line.directive in ("elifdef", "elifndef") or "push_macro" in line.text:
                raise UnclearSourceError(f"{line} is not understood by every compiler")
            elif line.directive in ("elif", "else"):
                live = self._branch(groups[-1], line)
            elif line.directive == "endif":
                self._trace.code += ["#", "endif", ";"] if groups[-1].marked else []
                live = groups.pop().outer
            elif live is False:
                self._trace.skipped[line] = groups[-1].branch
            elif line.directive in INCLUDES:
                self._include(line, file, live, depth)
            elif line.directive in ("define", "undef"):
                self._define(line, live)
            elif (line.directive, line.text) == ("pragma", "once"):
                self._once.update([file.path.resolve()] if file and live else [])
            else:
                self._emit(line)

    def _branch(self, group: _Group, line: Line) -> bool | None:
        if group.outer is False or group.taken:
            group.branch = group.branch if group.outer is False else line
            self._trace.skipped[line] = group.branch
            return False
        group.branch = line
        holds = True if line.directive == "else" else self._holds(line)
        if holds is False:
            return False
        certain = holds is True and group.taken is False
        if not certain:
            self._trace.code += ["#", f"{line.directive} {holds}", ";"]
            group.marked = True
        group.taken = True if holds is True else None
        return group.outer if certain else None

    def _holds(self, line: Line) -> bool | str:
        text = {"ifdef": "defined {}", "ifndef": "!defined {}"}.get(line.directive, "{}")
        text = text.format(line.text if text == "{}" else line.subject)
        pieces = re.split(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))", text)
        asked = [a or b for a, b in zip(pieces[1::3], pieces[2::3], strict=True)]
        tokens = list(tokenize(pieces[0]))
        for name, rest in zip(asked, pieces[3::3], strict=True):
            tokens += [self._is_defined(name), *tokenize(rest)]
        expander = Expander(lambda name: None if self._varies(name) else self._macros.get(name))
        expanded = expander.expand(tokens)
        holds = self._over_all_values(expanded)
        self._note_use([*expander.used, *asked, *expanded])
        condition = Condition(line, frozenset(asked), frozenset(expander.used), expanded, holds)
        self._trace.conditions.append(condition)
        return holds

    def _over_all_values(self, tokens: Sequence[str]) -> bool | str:
        holds = evaluate(tokens, lambda name: self._varies(name) or self._is_unknown(name))
        names = [name for name in dict.fromkeys(tokens) if self._varies(name)]
        values = [self.varying[name] for name in names]
        if names and math.prod(map(len, values)) <= MAX_COMBINATIONS:
            rows = (dict(zip(names, row, strict=True)) for row in itertools.product(*values))
            answers = {evaluate([row.get(t, t) for t in tokens], lambda _: True) for row in rows}
            if answers in ({True}, {False}):
                return answers.pop()
        return holds

    def _varies(self, name: str) -> bool:
        return name in self.varying and name in self._given and name not in self._replaced

    def _is_unknown(self, name: str) -> bool:
        return name.startswith(_DEFINED) or (
            self.driver_may_define(name) and name not in self._guards
        )

    def _is_defined(self, name: str) -> str:
        definitions = self._macros.get(name, ())
        if definitions and all(definitions):
            return "1"
        return _DEFINED + name if definitions or self._is_unknown(name) else "0"

    def _define(self, line: Line, live: bool | None) -> None:
        name = line.subject
        macro = defined_by(line) if line.directive == "define" else None
        if not live:
            before = self._macros.get(name, [None])
            self._macros[name] = before if macro in before else [*before, macro]
            return
        if name in self._given:
            self._replaced[name] = line
        self._macros[name] = [macro] if macro else []

    def _include(self, line: Line, includer: Header | None, live: bool | None, depth: int) -> None:
        expander = Expander(self._macros.get)
        name = included_name(line, expander)
        self._note_use(expander.used)
        if not name or "undecided>" in name or depth > MAX_DEPTH or line.directive != "include":
            raise UnclearSourceError(f"{line} cannot be followed")
        header = next(candidates(name, includer, self.folders), None)
        if header is None:  # It is the driver's own, or is meant for another compiler.
            self._trace.code += ["#", name, ";"]
        elif header.path.resolve() not in self._once:
            self._file(split_lines(header.read(), header.path.name), header, live, depth + 1)

    def _emit(self, line: Line) -> None:
        tokens: Sequence[str] = line.tokens
        self._note_use(self._replaced.keys() & line.words)
        if line.directive:
            # A pragma's first word is its name, even if a parameter has the same.
            tokens = ["#", *self._expanded(tokens[1:]), f"{line.directive} {line.subject}", ";"]
        elif not self._macros.keys().isdisjoint(line.words):
            tokens = self._expanded(tokens)
        for token, text in zip(tokens, tokens[2:], strict=False) if "_Pragma" in tokens else ():
            if token == "_Pragma":
                self._trace.pragmas += self._expanded(tokenize(text[1:-1])[1:])
        self._trace.code += tokens

    def _expanded(self, tokens: Sequence[str]) -> list[str]:
        expander = Expander(self._macros.get)
        expanded = expander.expand(tokens)
        self._note_use(expander.used)
        return expanded

    def _note_use(self, names: Iterable[str]) -> None:
        for name in self._replaced.keys() & names:
            self._trace.overrides.setdefault(name, self._replaced[name])


def _is_include_guard(lines: Sequence[Line]) -> bool:
    """Such a name is the source's own, although it often starts with `_` as a driver's does."""
    written = [(line.directive, line.text) for line in lines]
    return written == [("ifndef", lines[0].subject), ("define", lines[0].subject)]
