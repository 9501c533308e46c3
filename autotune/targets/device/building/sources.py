"""Reads a kernel's source, and replaces each `#include` with the text of its header.

Some drivers cache a build by its top file alone, and so miss an edited header. Building from one
text also means that a file that is edited during a run cannot change what is measured.
"""

import codecs
import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from autotune.errors import StudyError
from autotune.study.template import Flag
from autotune.targets.device.building.line_numbers import starting_at

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_INCLUDE = re.compile(rf'{_COMMENT}|^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.M | re.S)
_PLACEHOLDER = re.compile(r"\{[^{}]+\}")
_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b.*", re.M)


class _TooManyFilesError(Exception):
    pass


def read_sources(
    names: Sequence[str], options: Sequence[Flag], folder: Path, most: int | None = None
) -> Mapping[str, str]:
    """A header that would make a source of more than `most` files is left to the compiler."""
    search = _search(options, folder)
    return {name: _inline(folder / name, search, (), [], most) for name in names}


def decoded(content: bytes) -> str:
    """Bytes that are not UTF-8 are kept as surrogates, and reach the compiler as they were."""
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "surrogateescape"))


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def source_folders(
    names: Sequence[str], options: Sequence[Flag], folder: Path, most: int | None = None
) -> list[Path]:
    """The folders of the files that `read_sources` joins, as far as they can be read here."""
    visited: list[Path] = []
    for name in names:
        with suppress(StudyError):
            _inline(folder / name, _search(options, folder), (), visited, most)
    return [path.parent for path in visited]


class _Folder(NamedTuple):
    path: Path
    """It still holds the placeholders of its option."""
    is_certain: bool = True
    """Whether every configuration looks there."""

    def headers(self, name: str) -> Iterator[Path]:
        """The files that it may give under some configuration."""
        if not _PLACEHOLDER.search(str(self.path)) or self.path.is_dir():
            yield from filter(Path.is_file, [self.path / name])
            return
        for anything in ("*", "*/*"):
            pattern = _PLACEHOLDER.sub(anything, glob.escape(str(self.path / name)))
            yield from filter(Path.is_file, map(Path, glob.glob(pattern)))  # noqa: PTH207


def _search(options: Sequence[Flag], folder: Path) -> list[_Folder]:
    words = [(word.text, flag) for flag in options for word in flag.words]
    found = [_Folder(folder)]
    for (before, _), (word, flag) in zip([("", None), *words], words, strict=False):
        if name := word if before == "-I" else word[2:] * word.startswith("-I"):
            found.append(_Folder(folder / name, not (flag.when or _PLACEHOLDER.search(name))))
    return found


def _only_header(name: str, search: Sequence[_Folder]) -> Path | None:
    """None if the configuration decides which file is meant, which leaves it to the compiler."""
    possible: set[Path] = set()
    for folder in search:
        found = {file.resolve() for file in folder.headers(name)}
        possible |= found
        if found and folder.is_certain:
            break
    is_named = any((folder.path / name).is_file() for folder in search)
    return possible.pop() if len(possible) == 1 and is_named else None


def _read(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise StudyError(f"cannot read {path}: {error.strerror}") from None
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise StudyError(f"{path.name} is UTF-16, which no kernel compiler reads; save it as UTF-8")
    return decoded(content)


def _inline(
    path: Path,
    search: Sequence[_Folder],
    parents: tuple[Path, ...],
    visited: list[Path],
    most: int | None,
) -> str:
    text = _read(path)
    visited.append(path)
    if parents and most is not None and len(visited) > most:
        raise _TooManyFilesError
    if len(parents) > 50:
        raise StudyError(f"includes are nested more than 50 deep at {path.name}")

    def expand(found: re.Match[str]) -> str:
        header = _only_header(found[1], [_Folder(path.parent), *search]) if found[1] else None
        if header is None:  # It may be a comment, or a header that only another branch needs.
            return found[0]
        line = text.count("\n", 0, found.start()) + 1
        chain = (*parents, path.resolve())
        before = len(visited)
        try:
            body = "" if header in chain else _inline(header, search, chain, visited, most)
        except _TooManyFilesError:
            if parents:
                raise
            del visited[before:]
            return found[0]
        return f"{body}\n{starting_at(line, path.name)}"

    expanded = starting_at(1, path.name) + _INCLUDE.sub(expand, text)
    if not _ONCE.search(text):
        return expanded
    guard = "AUTOTUNE_ONCE_" + re.sub(r"\W", "_", f"{path.parent.name}_{path.name}", flags=re.A)
    return f"#ifndef {guard}\n#define {guard}\n{_ONCE.sub('', expanded)}\n#endif"
