"""Reads a kernel's source, and replaces each `#include` with the text of its header.

Some drivers cache a build by its top file alone, and so miss an edited header. Building from one
text also means that a file that is edited during a run cannot change what is measured.
"""

import codecs
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from autotune.errors import StudyError
from autotune.study.template import Flag
from autotune.targets.device.line_numbers import starting_at

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_INCLUDE = re.compile(rf'{_COMMENT}|^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.M | re.S)
_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b.*", re.M)


def read_sources(names: Sequence[str], options: Sequence[Flag], folder: Path) -> Mapping[str, str]:
    search = _search(options, folder)
    return {name: _inline(folder / name, search, (), []) for name in names}


def decoded(content: bytes) -> str:
    """Bytes that are not UTF-8 are kept as surrogates, and reach the compiler as they were."""
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "surrogateescape"))


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def source_folders(names: Sequence[str], options: Sequence[Flag], folder: Path) -> list[Path]:
    """The folders of the files that `read_sources` joins, as far as they can be read here."""
    visited: list[Path] = []
    for name in names:
        with suppress(StudyError):
            _inline(folder / name, _search(options, folder), (), visited)
    return [path.parent for path in visited]


def _search(options: Sequence[Flag], folder: Path) -> list[Path]:
    words = " ".join(word.text.replace(" ", "\0") for flag in options for word in flag.words)
    named = [found.replace("\0", " ") for found in re.findall(r"(?:^| )-I ?(\S+)", words)]
    return [folder, *(folder / name for name in named)]


def _read(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise StudyError(f"cannot read {path}: {error.strerror}") from None
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise StudyError(f"{path.name} is UTF-16, which no kernel compiler reads; save it as UTF-8")
    return decoded(content)


def _inline(
    path: Path, search: Sequence[Path], parents: tuple[Path, ...], visited: list[Path]
) -> str:
    text = _read(path)
    visited.append(path)
    if len(parents) > 50:
        raise StudyError(f"includes are nested more than 50 deep at {path.name}")

    def expand(found: re.Match[str]) -> str:
        candidates = [place / found[1] for place in (path.parent, *search)] if found[1] else []
        header = next((file.resolve() for file in candidates if file.is_file()), None)
        if header is None:  # It is a comment, or a header that only another `#if` branch needs.
            return found[0]
        line = text.count("\n", 0, found.start()) + 1
        chain = (*parents, path.resolve())
        body = "" if header in chain else _inline(header, search, chain, visited)
        return f"{body}\n{starting_at(line, path.name)}"

    expanded = starting_at(1, path.name) + _INCLUDE.sub(expand, text)
    if not _ONCE.search(text):
        return expanded
    guard = "AUTOTUNE_ONCE_" + re.sub(r"\W", "_", f"{path.parent.name}_{path.name}", flags=re.A)
    return f"#ifndef {guard}\n#define {guard}\n{_ONCE.sub('', expanded)}\n#endif"
