"""Reads the build options that concern the preprocessor: `-D` and `-I`."""

import re
from collections.abc import Sequence


def defined_macros(options: Sequence[str]) -> dict[str, str]:
    """A driver gets the options as one text, so a word that holds spaces counts as several."""
    definitions, _ = _take("-D", re.findall(r'(?:"[^"]*"|\S)+', " ".join(options)))
    parts = (definition.partition("=") for definition in definitions)
    return {name: value if equals else "1" for name, equals, value in parts}


def include_folders(options: Sequence[str]) -> list[str]:
    return _take("-I", options)[0]


def without_folders(options: Sequence[str]) -> list[str]:
    """A driver would look for these from its own working folder, and not from the study's."""
    return _take("-I", options)[1]


def for_the_compiler(options: Sequence[str]) -> list[str]:
    """The options that can matter even if the preprocessed source stays the same."""
    return _take("-D", " ".join(without_folders(options)).split())[1]


def _take(flag: str, options: Sequence[str]) -> tuple[list[str], list[str]]:
    """The values of one flag, and all the other words."""
    values, others, words = [], [], iter(options)
    for word in words:
        if word.startswith(flag):
            values.append(word.removeprefix(flag).strip() or next(words, ""))
        else:
            others.append(word)
    return values, others
