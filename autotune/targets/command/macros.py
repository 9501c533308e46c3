"""Finds the `-D` macros of a build whose values its sources seem to make no use of."""

import re
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

TRUTH_VALUES = frozenset({"0", "1", "false", "true"})
MAX_SOURCE_BYTES = 2**24
# A definition is a word of its own, or part of a shell's command or of make's `CFLAGS=...`.
_DEFINITION = re.compile(r"""(?<![^\s\0='"])-D[ \0]?([A-Za-z_]\w*)(?:=([^\s\0]*))?\0?""")
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|/\*.*?\*/|(?<!\S)//[^\n]*', re.DOTALL)
_C_FAMILY = re.compile(r"\.(c|cc|cpp|cxx|cu|cuh|hip|h|hh|hpp|hxx|inc|inl|m|mm)")


@dataclass(frozen=True)
class Flaw:
    kind: Literal["unused", "tested", "overridden"]
    file: str = ""

    @property
    def is_tested(self) -> bool:
        return self.kind == "tested"

    def explain(self, macro: str, parameter: str) -> str:
        if self.kind == "tested":
            return (
                f"{self.file} only tests whether {macro} is defined, as #ifdef does, and -D "
                f'defines it for every value. Use #if, or the flag {{ text = "-D{macro}", when = '
                f'"{parameter}" }}.'
            )
        if self.kind == "overridden":
            return f"{self.file} has its own #define of {macro}. Put that inside #ifndef {macro}."
        return f"No source uses {macro}. Check its spelling."


def definitions(argv: Sequence[str]) -> dict[str, str]:
    return {name: text or "1" for name, text in _DEFINITION.findall("\0".join(argv))}


def without(argv: Sequence[str], hidden: Set[str]) -> str:
    """The words as one text, less the definitions of some macros."""
    return _DEFINITION.sub(lambda d: "" if d[1] in hidden else d[0], "\0".join([*argv, ""]))


def flaws(names: Set[str], sources: Iterable[Path]) -> dict[str, Flaw]:
    """Leaves out the macros whose values may well be used."""
    if not names:
        return {}
    found = dict.fromkeys(names, Flaw("unused"))
    used = set()
    for path in sorted(sources):
        text = _text(path)
        for name in (name for name in names if name in text):
            kind = _use(name, _code(path, text))
            if kind == "used":
                used.add(name)
            elif kind and found[name].kind != "overridden":
                found[name] = Flaw(kind, path.name)
    return {n: flaw for n, flaw in found.items() if n not in used or flaw.kind == "overridden"}


def _use(name: str, code: str) -> Literal["used", "tested", "overridden"] | None:
    directive = r"^[ \t]*#[ \t]*"
    default = (
        rf"{directive}if(?:ndef|\s*!\s*defined)[\s(]*{name}\b[\s)]*{directive}define\s+{name}\b"
    )
    code = re.sub(default, "", code, flags=re.MULTILINE)
    if re.search(rf"{directive}define\s+{name}\b", code, re.MULTILINE):
        return "overridden"
    test = rf"(?:{directive}(?:el)?ifn?def\s+|\bdefined[\s(]*){name}\b"
    code, tests = re.subn(test, "", code, flags=re.MULTILINE)
    if re.search(rf"\b{name}\b", code):
        return "used"
    return "tested" if tests else None


def _code(path: Path, text: str) -> str:
    if not _C_FAMILY.fullmatch(path.suffix.lower()):
        return text
    return _STRING_OR_COMMENT.sub(lambda found: '""' if found[1] else " ", text)


def _text(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        if b"\0" not in (head := file.read(1024)):
            return (head + file.read(MAX_SOURCE_BYTES)).decode(errors="replace")
    return ""
