"""Text with `{expression}` placeholders, and the flags that are made of it."""

import itertools
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from autotune.errors import StudyError
from autotune.model import Value, spell
from autotune.study.expression import Expression
from autotune.study.inactive import value_if_any

_PIECE = re.compile(r"(\{\{|\}\}|\{[^{}]+\})")
_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|[^ \t\r\n'"])+""")


class Template:
    """Braces that hold no expression, as in `{print $1}`, are text; so are doubled ones."""

    def __init__(self, text: str) -> None:
        if "\0" in text:
            raise StudyError("text cannot hold a NUL character")
        self.text = text
        self.is_quoted = False
        """Whether it is a word of a flag that stood in quotes."""
        self.is_optional = False
        """Whether it gives no word at all when it is empty."""
        self.pieces = tuple(_parse(piece) for piece in _PIECE.split(text) if piece)
        self.names = frozenset(
            name for piece in self.pieces if isinstance(piece, Expression) for name in piece.names
        )

    def __repr__(self) -> str:
        return self.text

    def require(self, known: Iterable[str]) -> None:
        known = set(known)
        for piece in self.pieces:
            if isinstance(piece, Expression):
                try:
                    piece.require(known)
                except StudyError as error:
                    raise StudyError(f"{error.message} (literal braces are doubled)") from None

    def __call__(self, scope: Mapping[str, Value]) -> str:
        return "".join(p if isinstance(p, str) else spell(p(scope)) for p in self.pieces)

    def renderings(self, choices: Mapping[str, Sequence[Value]]) -> list[str]:
        """Every text that these values of its names can give."""
        names = sorted(self.names & choices.keys())
        rows = itertools.product(*(choices[name] for name in names))
        scopes = (dict(zip(names, row, strict=True)) for row in rows)
        return list(dict.fromkeys(self(scope) for scope in scopes if not self.lacks(scope)))

    def lacks(self, scope: Mapping[str, Value]) -> bool:
        """Whether it needs a name that has no value, as an inactive parameter has none."""
        if self.names <= scope.keys():
            return False
        expressions = (piece for piece in self.pieces if isinstance(piece, Expression))
        return any(value_if_any(piece, scope) is None for piece in expressions)

    @property
    def is_option(self) -> bool:
        """Whether this is an option with its value, which a command line can do without."""
        text = "".join(piece if isinstance(piece, str) else "x" for piece in self.pieces)
        return re.fullmatch(r"-\S+", text) is not None

    def partly(self, scope: Mapping[str, Value]) -> str:
        """Fills in what the scope has values for, and leaves the other placeholders as they are."""

        def fill(piece: Expression) -> str:
            value = value_if_any(piece, scope)
            return f"{{{piece.text}}}" if value is None else spell(value)

        return "".join(piece if isinstance(piece, str) else fill(piece) for piece in self.pieces)


def _parse(piece: str) -> str | Expression:
    if piece in ("{{", "}}"):
        return piece[0]
    if _PIECE.fullmatch(piece):
        try:
            expression = Expression(piece[1:-1])
        except StudyError:
            return piece
        return expression if expression.names else piece
    return piece


@dataclass(frozen=True)
class Flag:
    """Split into words before it is filled in, so that a value never adds or splits one."""

    words: tuple[Template, ...]
    when: Expression | None = None

    @classmethod
    def parse(cls, text: str, when: Expression | None = None) -> "Flag":
        held: list[str] = []

        def hold(placeholder: re.Match[str]) -> str:
            if isinstance(_parse(placeholder[0]), str):
                return placeholder[0]
            held.append(placeholder[0])
            return "\0"

        marked = _PIECE.sub(hold, Template(text).text)
        lexer = shlex.shlex(marked, posix=True)
        # A backslash is part of a Windows path, and `#` starts no comment.
        lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
        try:
            words = [re.sub("\0", lambda _: held.pop(0), word) for word in lexer]
        except ValueError:
            raise StudyError(f"a quote is not closed in `{text}`") from None
        templates = tuple(map(Template, words))
        for template, written in zip(templates, _WORD.findall(marked), strict=True):
            template.is_quoted = written[0] in "'\""
        return cls(templates, when)

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(part.names for part in (*self.words, self.when) if part))

    def require(self, known: Iterable[str]) -> None:
        known = set(known)
        for part in (*self.words, self.when):
            if part:
                part.require(known)


def flag_words(flags: Sequence[Flag], scope: Mapping[str, Value]) -> list[Template]:
    """The words of the flags whose `when` holds, and that need no inactive parameter."""
    given = [flag for flag in flags if flag.when is None or value_if_any(flag.when, scope)]
    whole = [flag for flag in given if not any(word.lacks(scope) for word in flag.words)]
    return [word for flag in whole for word in flag.words]


def fill_flags(flags: Sequence[Flag], scope: Mapping[str, Value]) -> list[str]:
    filled = ((word, word(scope)) for word in flag_words(flags, scope))
    return [text for word, text in filled if text or not word.is_optional]
