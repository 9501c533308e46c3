"""Keeps the user's file names and line numbers in a text that is made of several files."""

import re
from collections.abc import Iterator
from functools import lru_cache

_LINE = re.compile(
    r"""(?:[^\n"'/\\]+|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|//(?:\\\n|[^\n])*|/\*.*?\*/|\\\n"""
    r"|[^\n])*+\n?",
    re.DOTALL,
)
"""A line as the preprocessor sees it, which a comment or a backslash can continue."""
_MARK = re.compile(r'#line (\d+) "(.*)"$')
_DIRECTIVE = re.compile(r"[ \t]*#[ \t]*(\w+)")


def starting_at(number: int, file: str) -> str:
    """The directive after which a compiler counts from this line of this file."""
    label = re.sub(r'["\\]', "_", file)
    return f'#line {number} "{label}"\n'


@lru_cache(maxsize=256)
def with_true_numbers(source: str) -> str:
    """A compiler skips the `#line` around a header in a false `#if`, so it is said again after."""
    parts = []
    holds_header: list[bool] = []
    for line, file, following in _lines(source):
        parts.append(line)
        directive = found[1] if (found := _DIRECTIVE.match(line)) else ""
        if directive.startswith("if"):
            holds_header.append(False)
        elif directive == "line":
            holds_header = [True] * len(holds_header)
        elif directive.startswith(("el", "endif")) and holds_header:
            if holds_header[-1] and line.endswith("\n"):
                parts.append(starting_at(following, file))
            if directive == "endif":
                holds_header.pop()
    return "".join(parts)


def places(text: str) -> Iterator[tuple[str, int, str]]:
    """The file, the number and the content of each line of a text that is compiled."""
    for line, file, following in _lines(text):
        first = following - line.count("\n")
        for offset, content in enumerate(line.removesuffix("\n").split("\n")):
            yield file, first + offset, content


def _lines(source: str) -> Iterator[tuple[str, str, int]]:
    """Each line, with the file and the number of the line after it."""
    file, following = "", 1
    for line in filter(None, _LINE.findall(source)):
        following += line.count("\n")
        if mark := _MARK.match(line):
            following, file = int(mark[1]), mark[2]
        yield line, file, following
