"""Tells the placeholders in a typed command from the braces of awk, jq or a shell."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product

from autotune.errors import StudyError
from autotune.model import Value
from autotune.study.template import Template

MAX_FILLINGS = 2000
_BRACES = re.compile(r"\{[^{}]+\}")
_MARK = re.compile(r"\0(\d+)\0")
_BARE_NAME = re.compile(r"(?<![$%{\\])\{([A-Za-z_]\w*)\}")
_GIVEN = {"device", "python"}
"""The names that every program's study has."""


def literal(text: str) -> str:
    """The template that gives exactly this text."""
    return text.replace("{", "{{").replace("}", "}}")


class Placeholders:
    """A marked text has a number between NULs for each placeholder, so that it can be split."""

    def __init__(self, values: Mapping[str, Sequence[Value]]) -> None:
        self._values = values
        self._found: list[Template] = []

    @property
    def names(self) -> set[str]:
        return {name for template in self._found for name in template.names}

    def mark(self, text: str) -> str:
        return _BRACES.sub(self._mark, text)

    def template(self, marked: str) -> str:
        """The text as a study file has it."""
        return _MARK.sub(lambda mark: self._found[int(mark[1])].text, literal(marked))

    def fillings(self, marked: str) -> list[str]:
        """The texts that the program may get for it."""
        template = Template(self.template(marked))
        names, texts = sorted(template.names), []
        choices = product(*(self._values.get(name, ()) for name in names))
        for values in islice(choices, MAX_FILLINGS):
            with suppress(StudyError):
                texts.append(template(dict(zip(names, values, strict=True))))
        return texts

    def check(self, marked: Iterable[str], parameters: Iterable[str]) -> list[str]:
        """Refuses an unused parameter or a misspelt one, and warns of other names in braces."""
        strays = dict.fromkeys(name for text in marked for name in _BARE_NAME.findall(text))
        unused = [name for name in parameters if name not in self.names]
        for stray in strays:
            by_lower_case = {name.lower(): name for name in unused or self._values}
            cutoff = 0.6 if unused else 0.8
            for near in difflib.get_close_matches(stray.lower(), by_lower_case, 1, cutoff):
                raise StudyError(
                    f"no -p gives {{{stray}}}; did you mean {{{by_lower_case[near]}}}?"
                )
        for name in unused:
            instead = f", which has {{{next(iter(strays))}}} instead" if strays else ""
            raise StudyError(
                f"is not in the command{instead}. Put {{{name}}} where its value belongs, or "
                f"begin the command with VARIABLE={{{name}}}",
                f"-p {name}",
            )
        return [f"No -p gives {{{stray}}}, so the program gets it as it is." for stray in strays]

    def _mark(self, braces: re.Match[str]) -> str:
        template = Template(braces[0])
        if not template.names or not template.names <= self._values.keys() | _GIVEN:
            return braces[0]
        if template.text == "{flags}":  # A study takes this spelling for its list of flags.
            template = Template("{(flags)}")
        self._found.append(template)
        return f"\0{len(self._found) - 1}\0"
