"""Reads the build options that concern the preprocessor: `-D`, `-U`, `-I` and `-include`."""

import re
from collections.abc import Iterator, Sequence

_SHORT_NAMES = {
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--include-path": "-I",
    "-isystem": "-I",
    "--pre-include": "-include",
}
_WITH_VALUE = re.compile(rf"(-[DUI])\s*|(-include|{'|'.join(_SHORT_NAMES)})(?:=|\s+|$)")
_WORD = re.compile(r'(?:"[^"]*"|\S)+')
_VALUE = re.compile(r'(?:"[^"]*"|(?!\s+-(?:[DUI]|cl-|-[a-z]|w\b|W|O\d|\w+=)).)*', re.DOTALL)
"""A value may hold spaces, but one parameter may also hold several options."""
_ESCAPED_TEXT = re.compile(r'(?<==)\\([^"]*)\\$')
"""What is left of `=\\"text\\"` when a flag is split into words, which drops the quotes."""


def separate(words: Sequence[str]) -> list[str]:
    """Makes one word of each of these four options with its value, and splits the other words."""
    return list(_separate(words))


def _separate(words: Sequence[str]) -> Iterator[str]:
    pending = list(reversed(words))
    while pending:
        word = pending.pop().strip()
        if flag := _WITH_VALUE.match(word):
            name = flag[1] or _SHORT_NAMES.get(flag[2], flag[2])
            text = word[flag.end() :] or (pending.pop() if pending else "")
            found = _VALUE.match(text)
            assert found
            value = found[0].strip()
            if name == "-D":
                yield name + _ESCAPED_TEXT.sub(r'\\"\1\\"', value)
            else:
                yield name + " " * (name == "-include") + value.replace('"', "")
            pending.append(text[found.end() :])
        elif found := _WORD.match(word):
            yield found[0]
            pending.append(word[found.end() :])


def defined_macros(options: Sequence[str]) -> dict[str, str]:
    macros = {}
    for option in separate(options):
        name, equals, value = option[2:].partition("=")
        if option.startswith("-D"):
            macros[name] = value if equals else "1"
        elif option.startswith("-U"):
            macros.pop(name, None)
    return macros


def include_folders(options: Sequence[str]) -> list[str]:
    return [option[2:] for option in separate(options) if option.startswith("-I")]


def forced_headers(options: Sequence[str]) -> list[str]:
    """Those that `-include` puts before the source."""
    return [word.partition(" ")[2] for word in separate(options) if word.startswith("-include ")]


def without_files(options: Sequence[str]) -> list[str]:
    """A driver would look for these from its own working folder, and not from the study's."""
    return [word for word in separate(options) if not word.startswith(("-I", "-include "))]


def for_the_compiler(options: Sequence[str]) -> list[str]:
    """The options that can matter even if the preprocessed source stays the same."""
    return [word for word in without_files(options) if not word.startswith("-D")]


def is_plain(word: str) -> bool:
    """Whether every driver takes this text as it is. They differ over spaces and quotes."""
    return word.isprintable() and not re.search(r"""[\s"']""", word)
