"""Expands macros, with their arguments, `#` and `##`."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from autotune.targets.device.building.preprocessor.lines import (
    Line,
    Tokens,
    UnclearSourceError,
    tokenize,
)

OPEN, CLOSE = "<undecided>", "</undecided>"
"""These enclose all that a macro may stand for, where it is not known which definition holds."""
MAX_REPLACEMENTS = 100_000


@dataclass(frozen=True)
class Macro:
    body: Tokens
    parameters: Tokens | None = None
    variadic: bool = False
    line: Line | None = None
    """None if the macro is given from outside the source."""


Definitions = Sequence[Macro | None]
"""The definitions that may hold for one name. None means that it may be undefined."""


class _Final(str):
    """A macro's name inside its own expansion, which is never expanded again."""


class _End(str):
    """Marks where the expansion of the macro with this name ends."""


@lru_cache(maxsize=65536)
def defined_by(line: Line) -> Macro:
    rest = line.text.removeprefix(line.subject)
    if not (listed := re.match(r"\(([^)]*)\)", rest)):
        return Macro(tokenize(rest), line=line)
    names = [name.strip() for name in listed[1].split(",") if name.strip()]
    parameters = tuple(name.rstrip(". ") or "__VA_ARGS__" for name in names)
    return Macro(tokenize(rest[listed.end() :]), parameters, "..." in listed[1], line)


def given_macro(name: str, value: str) -> tuple[str, Macro]:
    """A macro from outside the source. As in an option, `name` may have a list of parameters."""
    line = Line("define", f"{name} {value}", "", 0)
    return line.subject, replace(defined_by.__wrapped__(line), line=None)


class Expander:
    """Expands one piece of source. `lookup` returns nothing for a name that is no macro."""

    def __init__(self, lookup: Callable[[str], Definitions | None]) -> None:
        self._lookup = lookup
        self._active: set[str] = set()
        self._replacements = 0
        self.used: set[str] = set()
        """The macros that were expanded."""

    def expand(self, tokens: Sequence[str]) -> list[str]:
        pending, done = list(reversed(tokens)), []
        while pending:
            token = pending.pop()
            if type(token) is _End:
                self._active.discard(token)
            elif type(token) is _Final or not (definitions := self._lookup(token)):
                done.append(token)
            elif token in self._active:
                done.append(_Final(token))
            elif (replacement := self._replace(token, definitions, pending)) is None:
                done.append(token)
            else:
                self._active.add(token)
                pending += [_End(token), *reversed(replacement)]
        return done

    def _replace(self, name: str, definitions: Definitions, pending: list[str]) -> list[str] | None:
        self._replacements += 1
        if self._replacements > MAX_REPLACEMENTS:
            raise UnclearSourceError(f"{name} expands to too much")
        takes_arguments = any(macro and macro.parameters is not None for macro in definitions)
        arguments = self._arguments(pending) if takes_arguments else None
        if len(definitions) == 1 and (macro := definitions[0]):
            if takes_arguments and arguments is None:
                return None
            self.used.add(name)
            return self._substitute(macro, arguments or [])
        self.used.add(name)
        call = ["(", *_joined(arguments), ")"] if arguments else []
        every = [OPEN]
        for macro in definitions:
            if macro is None:
                every += [name, *call]
            elif macro.parameters is None:
                every += [*self._substitute(macro, []), *call]
            else:
                every += self._substitute(macro, arguments or [])
        return [*every, CLOSE]

    def _arguments(self, pending: list[str]) -> list[list[str]] | None:
        """Takes the arguments in parentheses that come next, if there are any."""
        if next((token for token in reversed(pending) if type(token) is not _End), "") != "(":
            return None
        arguments: list[list[str]] = []
        depth = 0
        while pending:
            token = pending.pop()
            if type(token) is _End:
                self._active.discard(token)
                continue
            depth += (token in ("(", OPEN)) - (token in (")", CLOSE))
            if depth == 0:
                return arguments
            if depth == 1 and token in ("(", ","):
                arguments.append([])
            else:
                arguments[-1].append(token)
        raise UnclearSourceError("a directive stands among a macro's arguments")

    def _substitute(self, macro: Macro, arguments: list[list[str]]) -> list[str]:
        names, body = macro.parameters or (), macro.body
        if not names and "##" not in body:
            return list(body)
        if macro.variadic:
            arguments = [*arguments[: len(names) - 1], _joined(arguments[len(names) - 1 :])]
        given: dict[str, list[str]] = {name: [] for name in names}
        given.update(zip(names, arguments, strict=False))
        expanded: dict[str, list[str]] = {}
        result: list[str] = []
        for before, token, after in _with_neighbours(body):
            if token == "##" or (token == "#" and after in given):
                continue
            if token not in given:
                part = [token]
            elif before == "#":
                part = [_quoted(given[token])]
            elif "##" in (before, after):
                part = given[token] or [""]
            else:
                if token not in expanded:
                    expanded[token] = self.expand(given[token])
                part = expanded[token]
            if before == "##" and result:
                part = [*_pasted(result.pop(), part[0]), *part[1:]]
            result += part
        return [token for token in result if token]


def _with_neighbours(tokens: Tokens) -> Iterator[tuple[str, str, str]]:
    return zip(("", *tokens), tokens, (*tokens[1:], ""), strict=False)


def _joined(arguments: Sequence[Sequence[str]]) -> list[str]:
    return [token for argument in arguments for token in (",", *argument)][1:]


def _pasted(left: str, right: str) -> Tokens:
    if left == CLOSE or right == OPEN:
        raise UnclearSourceError("a name is pasted together from an undecided macro")
    return tokenize(left + right) or ("",)


def _quoted(tokens: Sequence[str]) -> str:
    """Spaces are kept only between words, which is enough for a file's name and for a pragma."""
    text = "".join(
        f" {token}" if before[-1:].isalnum() and token[0].isalnum() else token
        for before, token, _ in _with_neighbours(tuple(tokens))
    )
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
