"""Which names can change the types of a kernel's arguments.

Configurations that agree on those share one answer from the compiler. The text is only skimmed, and
every `#if` branch counts, so this may give a name too many.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from autotune.targets.device.building.text import code

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)(.*)", re.MULTILINE)
_TYPE = re.compile(r"\b(?:typedef|using)\b|\b(?:struct|class|union|enum)\b[^;{}(),]*(?=\{)")
_FUNCTION = re.compile(r"\bvoid\b[^;{}]*(?=\{)")
_PASTING = "##"


@lru_cache(maxsize=256)
def dependencies_of(source: str, headers: frozenset[str] = frozenset()) -> "TypeDependencies":
    """`headers` are the paths of those that the compiler reads itself."""
    texts = [source]
    for path in sorted(headers):
        with suppress(OSError):
            texts.append(Path(path).read_text(errors="replace"))
    return TypeDependencies("\n".join(texts))


class TypeDependencies:
    def __init__(self, source: str) -> None:
        self._text = code(source).replace("\\\n", "")
        self._uses: defaultdict[str, set[str]] = defaultdict(set)
        self._conditions: list[tuple[int, frozenset[str]]] = [(0, frozenset())]
        self._declaring_macros: set[str] = set()
        self._arguments: dict[str, frozenset[str]] = {}
        self._choosing_headers: set[str] = set()
        self._read_directives()
        self._read_types()

    def of_kernel(self, kernel: str, macros: Mapping[str, str]) -> set[str]:
        """`macros` are those that are defined outside the source."""
        if kernel not in self._arguments:
            self._arguments[kernel] = frozenset(self._words_of_arguments(kernel))
        found: set[str] = set()
        waiting = set(self._arguments[kernel])
        while waiting:
            found.add(name := waiting.pop())
            waiting |= {*self._uses.get(name, ()), *_words(macros.get(name, ""))} - found
        return found

    def _read_directives(self) -> None:
        nested: list[set[str]] = []
        for found in _DIRECTIVE.finditer(self._text):
            directive, words = found[1], _words(found[2])
            if directive.startswith("if"):
                nested.append(set(words))
            elif directive.startswith("elif") and nested:
                nested[-1].update(words)
            elif directive == "endif" and nested:
                nested.pop()
            elif directive == "include":
                self._choosing_headers.update(words, *nested)
            elif directive in ("define", "undef") and words:
                self._uses[words[0]].update(words[1:], *nested)
                if _TYPE.search(found[2]) or {"kernel", "__kernel"} & set(words[1:]):
                    self._declaring_macros.add(words[0])
            self._conditions.append((found.start(), frozenset().union(*nested)))

    def _read_types(self) -> None:
        for found in _TYPE.finditer(self._text):
            end = self._end(found.start(), "{}", ";")
            declaration = self._text[found.start() : end]
            if "enum" not in _words(declaration):  # Its constants may size another type's array.
                declaration = re.sub(r"\{.*\}", ";", declaration, flags=re.DOTALL)
            words = self._words_between(found.start(), end)
            for name in re.findall(r"(\w+)\s*(?=[;,=\[){}]|__attribute|$)", declaration):
                if name not in ("struct", "class", "union", "enum"):
                    self._uses[name] |= words
                    # A name that is pasted together may be that of any type.
                    self._uses[_PASTING].add(name)

    def _words_of_arguments(self, kernel: str) -> Iterator[str]:
        lists = list(self._bracketed_after(kernel))
        if not lists:  # A macro makes the kernel's name, so it may be any function.
            lists = [found.span() for found in _FUNCTION.finditer(self._text)]
        for macro in self._declaring_macros:
            lists += self._bracketed_after(macro)
        yield from self._choosing_headers
        for start, end in lists:
            yield from self._words_between(start, end)

    def _bracketed_after(self, name: str) -> Iterator[tuple[int, int]]:
        for found in re.finditer(rf"\b{re.escape(name)}\s*\(", self._text):
            yield found.end(), self._end(found.end(), "()", ")")

    def _end(self, start: int, brackets: str, last: str) -> int:
        """The place of the first `last` that is outside any of those brackets."""
        depth = 0
        for found in re.compile(f"[{re.escape(brackets + last)}]").finditer(self._text, start):
            if found[0] == last and depth <= 0:
                return found.start()
            depth += (found[0] == brackets[0]) - (found[0] == brackets[1])
        return len(self._text)

    def _words_between(self, start: int, end: int) -> set[str]:
        """They include those of the conditions that the text stands under."""
        around = [words for place, words in self._conditions if place <= start][-1]
        return {*_words(self._text[start:end]), *around}


def _words(text: str) -> list[str]:
    return re.findall(rf"\b[A-Za-z_]\w*|{_PASTING}", text)
