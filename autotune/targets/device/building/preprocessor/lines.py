"""Splits C source into its directives and the stretches of code between them."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

Tokens = tuple[str, ...]

INCLUDES = ("include", "include_next", "import")
OPENERS = ("if", "ifdef", "ifndef")

_JOINED = "\0"
"""Stands for a line break that does not end its line, so that lines can still be counted."""
_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_COMMENT = re.compile(rf"{_LITERAL}|(/\0*/[^\n]*|/\0*\*.*?\*\0*/)", re.DOTALL)
_DIRECTIVE = re.compile(r"^([ \t\f\v\0]*#.*\n?)", re.MULTILINE)
_TOKEN = re.compile(
    rf"[^\W\d]\w*|\.?\d(?:[eEpP][-+]|[\w.])*|{_LITERAL}|##|\.\.\.|<<|>>|&&|\|\||[<>=!]=|\S"
)


class UnclearSourceError(Exception):
    """The source does something that only the compiler can follow."""


@dataclass(frozen=True, eq=False)
class Line:
    """A directive such as `define` with the text after it, or code, whose `directive` is empty."""

    directive: str
    text: str
    file: str
    number: int
    written: str = ""
    """The code before its continued lines were joined."""

    @cached_property
    def tokens(self) -> Tokens:
        return tokenize(self.text)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(self.tokens)

    @property
    def subject(self) -> str:
        """The macro that a `#define`, `#undef` or `#ifdef` is about."""
        found = re.match(r"\w+", self.text)
        return found[0] if found else ""

    def place_of(self, word: str) -> str:
        """Where a word first stands, since a stretch of code has many lines."""
        before = re.split(rf"\b{re.escape(word)}\b", self.written, maxsplit=1)[0]
        return f"{self.file}, line {self.number + _breaks(before)}"

    def __str__(self) -> str:
        shown = " ".join(f"#{self.directive} {self.text}".split()).encode(errors="replace").decode()
        return f"`{shown[:80]}` ({self.file}, line {self.number})"


def tokenize(text: str) -> Tokens:
    return tuple(_TOKEN.findall(text))


@lru_cache(maxsize=512)
def split_lines(source: str, file: str = "") -> tuple[Line, ...]:
    """Comments are dropped, continued lines are joined, and `#line` is obeyed."""
    joined = re.sub(r"\\[ \t]*\n", _JOINED, source.replace("%:", "#").replace("??=", "#"))
    text = _COMMENT.sub(_without_comment, joined)
    lines, number = [], 1
    for position, piece in enumerate(_DIRECTIVE.split(text)):
        whole = piece.replace(_JOINED, "").strip()
        start, number = number, number + _breaks(piece)
        if position % 2 == 0:
            if whole:
                lines.append(Line("", whole, file, start, piece))
        elif moved := re.match(r'#\s*line\s+(\d+)(?:\s+"(.*)")?', whole):
            number, file = int(moved[1]), moved[2] or file
        elif found := re.match(r"#\s*(\w+)\s*(.*)", whole):
            lines.append(Line(found[1], found[2], file, start))
    return tuple(lines)


@lru_cache(maxsize=512)
def has_includes(source: str) -> bool:
    return any(line.directive in INCLUDES for line in split_lines(source))


def _without_comment(found: re.Match[str]) -> str:
    if not found[1]:
        return found[0]
    return " " + _JOINED * _breaks(found[1])


def _breaks(text: str) -> int:
    return text.count("\n") + text.count(_JOINED)
