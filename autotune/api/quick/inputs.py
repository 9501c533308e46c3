"""Finds the files that a typed command names, so that each run can be given a copy of them.

With copies, a program sees the paths that were typed, and cannot delete or change the user's files.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from autotune.api.quick.command import tokens
from autotune.errors import StudyError

_BEFORE_OUTPUT = ("-o", "--output", ">", ">>", "&>")
_NAMES_OUTPUT = ("of=", "--output=", "--out=")


def is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def named_in(words: Sequence[Sequence[str]]) -> list[str]:
    """The files and folders under the current one. Each of `words` is the texts that it may be."""
    found: list[str] = []
    for before, texts in pairwise([[""], *words]):
        for text in texts if not set(before) & set(_BEFORE_OUTPUT) else ():
            found += _paths_in(text)
            if len(parts := tokens(text)) > 1:
                found += named_in([[part] for part in parts])
    return list(dict.fromkeys(found))


def copies(
    named: Sequence[str], given: Sequence[str], output: str | None, own: Collection[Path]
) -> list[str]:
    """What each run starts with. `given` is from --file, and `own` is what autotune writes."""
    for name in given:
        if not is_inside(name):
            raise StudyError(
                "is outside the current folder; let the command use its full path", name
            )
        if not Path(name).exists():
            raise StudyError("there is no such file or folder", f"--file {name}")
    wanted = {Path(name) for name in given}
    paths = {Path(name) for name in named}
    if Path() in paths and Path() not in wanted and len(paths) > 1:
        paths.remove(Path())  # Beside another file, a dot is seldom a folder, as in `jq . in.json`.
    if Path() in paths | wanted:
        paths |= set(_entries(own))
    paths = (paths - {Path(output or "")} | wanted) - {Path()}
    outermost = sorted(path for path in paths if paths.isdisjoint(path.parents))
    if output and Path(output).exists() and not paths.isdisjoint(Path(output).parents):
        raise StudyError("is left from an earlier run, and could pass as new; remove it", output)
    _require_room(outermost)
    return [path.as_posix() for path in outermost]


def _paths_in(word: str) -> Iterator[str]:
    """Such as `in.txt`, `--file=in.txt`, `-fin.txt`, `@in.txt` and `*.txt`."""
    if word.startswith(_NAMES_OUTPUT):
        return
    attached = [word[2:]] if re.match(r"-[A-Za-z]", word) else []
    parts = [word.partition("=")[2], *attached, *re.split(r"[=,:@]", word)]
    for text in (word, *(part for part in parts if part != ".")):
        if text and is_inside(text) and (os.path.isfile(text) or os.path.isdir(text)):  # noqa: PTH112, PTH113
            yield os.path.normpath(text)
    if re.search(r"[*?\[]", word) and is_inside(word) and re.search(r"\w", word):
        with suppress(ValueError, OSError):
            yield from map(str, Path().glob(word))


def _entries(own: Collection[Path]) -> Iterator[Path]:
    """The current folder, without what changes with each run and so would prevent a resume."""
    streams = [os.fstat(number) for number in (1, 2)]
    for path in Path().iterdir():
        is_own = any(str(path.absolute()).startswith(str(file.absolute())) for file in own)
        is_data = (path.is_file() or path.is_dir()) and path.name != ".git" and not is_own
        if is_data and not any(os.path.samestat(path.stat(), stream) for stream in streams):
            yield path


def _require_room(paths: Iterable[Path]) -> None:
    room = shutil.disk_usage(tempfile.gettempdir()).free
    for path in paths:
        for file in path.rglob("*") if path.is_dir() else [path]:
            room -= file.stat().st_size if file.is_file() else 0
            if room < 0:
                raise StudyError(
                    f"a copy does not fit in {tempfile.gettempdir()}; name it by its full path to "
                    "use it where it is, or set TMPDIR",
                    str(path),
                )
