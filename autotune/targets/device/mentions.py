"""Tells where the name of a parameter without effect does occur, or which name is like it."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence

from autotune.targets.device.preprocessor.lines import Line, split_lines
from autotune.targets.device.preprocessor.trace import Trace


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

    def whereabouts(self) -> str:
        uses = [line for line in self._naming if not _is_default(line, self._name)]
        if live := [line for line in uses if line not in self._skipped]:
            return _unreached(self._name, live)
        if uses:
            return (
                f"It is used only in code that {self._skipped[uses[0]]} leaves out. Enable that "
                "code, or remove the parameter."
            )
        if self._naming:
            found = f"Nothing uses it after {self._naming[0]}."
        elif place := _place_in_text(self._name, self._sources):
            found = f"It occurs only in a comment or a string ({place})."
        else:
            found = "Neither of them mentions it; is it misspelt?"
        return f"{found} {self._lookalike(cutoff=0.75) or 'Use it, or remove the parameter.'}"

    def miscased(self) -> str | None:
        """Points to a macro whose name differs only in case and underscores."""
        alike = not self._naming and self._lookalike(cutoff=1)
        return f"Neither of them mentions it; is it misspelt? {alike}" if alike else None

    def _lookalike(self, cutoff: float) -> str | None:
        places: dict[str, tuple[str, Line]] = {}
        # A macro is likelier to be meant than a variable, so directives come first.
        for line in sorted(self._lines, key=lambda line: not line.directive):
            for word in sorted(filter(str.isidentifier, line.words - self._parameters)):
                if cutoff < 1 or (line.directive == "ifndef" and word == line.subject):
                    places.setdefault(_bare(word), (word, line))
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


def _unreached(name: str, live: Sequence[Line]) -> str:
    if all(line.directive == "define" for line in live):
        return (
            f"It is used only by the macro {live[0].subject} ({live[0].place_of(name)}), on which "
            "no launched kernel depends. Use that macro, or remove the parameter."
        )
    line = min(
        live, key=lambda line: (line.directive not in ("", "pragma"), line.directive == "define")
    )
    return (
        f"It is used ({line.place_of(name)}), but only in code that no launched kernel needs, or "
        "that comes out the same for every value. Check which kernel is launched and what it calls."
    )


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
