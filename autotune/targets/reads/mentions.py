"""Finds the files that sources and scripts mention, for machines where programs cannot be watched.

This sees an `#include`, an `import` or a `source` that is spelled out, and no name that a program
computes.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

MAX_FILES = 2000
MAX_BYTES = 2**20
_SOURCE = re.compile(
    r".*\.(c|cc|cpp|cxx|cu|cuh|cl|hip|h|hh|hpp|hxx|inc|inl|f|f90|s|glsl|metal|"
    r"py|sh|bash|bat|cmd|ps1|pl|pm|rb|js|mjs|lua|jl|r|awk|mk|cmake|so|dylib|dll|a)"
    r"|makefile|cmakelists\.txt",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\w+./-]*\w")
_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*|[^\n#;]*)", re.MULTILINE
)


def is_source(path: Path) -> bool:
    """Whether the file is code, as opposed to data or a log."""
    return bool(_SOURCE.fullmatch(path.name)) or _text(path).startswith("#!")


def mentioned(words: Sequence[str], files: Iterable[Path], folders: Sequence[Path]) -> set[Path]:
    """The files that a command's words and `files` lead to, by way of any sources among them."""
    named = [Path(word.removeprefix("-I")) for word in words]
    named += [Path(word.removeprefix("-I")) for word in _words(" ".join(words))]
    named = [path for path in named if path.is_absolute()]
    folders = [*folders, *filter(_is_folder, named)]
    waiting = [*files, *named, *(folder / "Makefile" for folder in folders if "make" in words[0])]
    folders += [path.parent for path in named if path.suffix == ".py"]
    found: dict[Path, Path] = {}
    while waiting and len(found) < MAX_FILES:
        path = waiting.pop()
        with suppress(OSError):
            if (
                path.is_file()
                and found.setdefault(path.resolve(), path) is path
                and is_source(path)
            ):
                names = _names(_text(path), path.suffix == ".py")
                waiting += [f / name for f in {path.parent, *folders} for name in names]
    return {*found, *(path for path in found.values() if ".." not in path.parts)}


@lru_cache(maxsize=MAX_FILES)
def _names(text: str, is_python: bool) -> frozenset[str]:
    # In `$HERE/lib.sh` or `$(dirname $0)/lib.sh`, the part after the slash is what can be found.
    words = {word for word in _words(text) if "." in word or "/" in word}
    words |= {word.partition("/")[2] for word in words if "/" in word}
    words = {word for word in words if word and not word.startswith(("/dev/", "/proc/", "/sys/"))}
    return frozenset(words.union(_modules(text) if is_python else ()))


def _words(text: str) -> list[str]:
    """Windows would take the `//host/page` of a URL for a shared folder, and contact that host."""
    if sys.platform == "win32":
        text = re.sub(r"%~dp0|\\", "/", text)  # `%~dp0` is a batch file's own folder.
    return _WORD.findall(re.sub("/+", "/", text))


def _modules(text: str) -> Iterator[str]:
    for dots, package, imported in _IMPORT.findall(text):
        up = "../" * max(len(dots) - 1, 0)
        for name in re.findall(r"[\w.]+|\*", imported):
            parts = list(filter(None, f"{package}.{name}".split(".")))
            for end in range(1, len(parts) + 1):
                stem = up + "/".join(parts[:end])
                yield from (f"{stem}.py", f"{stem}/__init__.py")


def _is_folder(path: Path) -> bool:
    with suppress(OSError):
        return path.is_dir()
    return False


def _text(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        if b"\0" not in (head := file.read(1024)):
            return (head + file.read(MAX_BYTES)).decode(errors="replace")
    return ""
