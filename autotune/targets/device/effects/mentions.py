"""Tells where the name of a parameter without effect does occur, or which name is like it."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence

from autotune.targets.device.building.preprocessor.lines import Line, split_lines
from autotune.targets.device.building.preprocessor.trace import Trace


class Mentions:
    def __init__(
        self,
        name: str,
        traces: Sequence[Trace],
        sources: Mapping[str, str],
        parameters: Collection[str],
    ) -> None:
        self._name = name
        self._sources = sources
        self._parameters = set(parameters)
        self._skipped = traces[0].skipped if traces else {}
        # The lines of the launched programs come first, and then those of any other source.
        files = [*(trace.lines for trace in traces), *map(split_lines, sources.values())]
        self._lines = list(dict.fromkeys(line for lines in files for line in lines))
        self._naming = [line for line in self._lines if name in line.words]
        self._uses = [line for line in self._naming if not _is_default(line, name)]
        self._live = [line for line in self._uses if line not in self._skipped]

    def first_use(self) -> str:
        """A file and a line in parentheses, or nothing."""
        return f" ({self._live[0].place_of(self._name)})" if self._live else ""

    def idle_use(self) -> str | None:
        if self._live and all(line.directive == "define" for line in self._live):
            return (
                f"It is used only by the macro {self._live[0].subject}{self.first_use()}, on which "
                "no launched kernel depends. Use that macro, or remove the parameter."
            )
        if self._live:
            return (
                f"The source uses it{self.first_use()}, but the launched code comes out the same "
                "for every value. Check that use, or remove the parameter."
            )
        if self._uses:
            return (
                f"It is used only in code that {self._skipped[self._uses[0]]} leaves out. Enable "
                "that code, or remove the parameter."
            )
        return None

    def absence(self) -> str:
        if self._naming:
            found = f"Nothing uses it after {self._naming[0]}."
        elif place := _place_in_text(self._name, self._sources):
            found = f"It occurs only in a comment or a string ({place})."
        else:
            found = "Neither of them mentions it; is it misspelt?"
        return f"{found} {self._lookalike(surely=False) or 'Use it, or remove the parameter.'}"

    def misspelling(self) -> str | None:
        """Points to a macro of nearly the same name, for which the source gives a default."""
        alike = not self._naming and self._lookalike(surely=True)
        return f"Neither of them mentions it; is it misspelt? {alike}" if alike else None

    def _lookalike(self, surely: bool) -> str | None:
        places: dict[str, tuple[str, Line]] = {}
        # A macro is likelier to be meant than a variable, so directives come first.
        for line in sorted(self._lines, key=lambda line: not line.directive):
            for word in sorted(filter(str.isidentifier, line.words - self._parameters)):
                has_default = line.directive == "ifndef" and word == line.subject
                may_be_macro = line.directive or word.isupper() or _bare(word) == _bare(self._name)
                if has_default or (may_be_macro and not surely):
                    places.setdefault(_bare(word), (word, line))
        cutoff = 0.9 if surely else 0.75
        nearest = difflib.get_close_matches(_bare(self._name), places, n=1, cutoff=cutoff)
        if not nearest:
            return None
        word, line = places[nearest[0]]
        return f"Did you mean `{word}` ({line.place_of(word)})?"


def _bare(word: str) -> str:
    return word.lower().replace("_", "")


def _is_default(line: Line, name: str) -> bool:
    is_about_it = line.directive in ("ifndef", "define", "undef") and line.subject == name
    return is_about_it or bool(re.fullmatch(rf"!\s*defined[\s(]+{name}[\s)]*", line.text))


def _place_in_text(name: str, sources: Mapping[str, str]) -> str | None:
    """Unlike `split_lines`, this sees comments too."""
    for file, text in sources.items():
        number = 1
        for line in text.split("\n"):
            if moved := re.fullmatch(r'#line (\d+) "(.*)"', line):
                number, file = int(moved[1]) - 1, moved[2]
            elif re.search(rf"\b{name}\b", line):
                return f"{file}, line {number}"
            number += 1
    return None
