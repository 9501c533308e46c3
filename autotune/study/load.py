"""A study as it was read, and the reading of the files that users write."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from autotune.errors import StudyError
from autotune.study.problems import Problem
from autotune.study.schema import Spec

MAX_BYTES = 20_000_000
_SQLITE = b"SQLite format 3\0"
_APPLICATION_ID = b"ATNE"


@dataclass(frozen=True)
class Study:
    label: str
    """How messages name it."""
    folder: Path
    """Where its relative paths start."""
    database: Path
    data: Mapping[str, Any]
    """The tables as they were written."""
    spec: Spec
    rules: Mapping[str, Callable[..., object]] = field(default_factory=dict)
    """Constraints given as Python functions."""
    names_db: bool = False
    """Whether the user named the database, and so must name it again to go on."""
    file: Path | None = None
    """The study file, if it came from one."""
    scratch: Path | None = None
    """A database that takes this call's runs. The fingerprint still goes by `database`."""
    problems: Sequence[Problem] = ()
    """What it is tuned for, if that is more than its `[problem]` table."""

    @cached_property
    def own_files(self) -> frozenset[str]:
        """The tuner's own files, which a build that copies the whole folder reads for no reason."""
        paths = [*database_files(self.database), *filter(None, [self.file])]
        return frozenset(str(way) for path in paths for way in (path.absolute(), path.resolve()))

    @property
    def written_table(self) -> Mapping[str, Any]:
        """The target's table as it was written."""
        table: Mapping[str, Any] = self.data[self.spec.target_table.key]
        return table


def database_files(path: Path) -> list[Path]:
    """A database, and the files that come and go beside it."""
    return [Path(f"{path}{end}") for end in ("", "-wal", "-shm", "-journal", "-new", ".lock")]


def is_own_database(path: Path) -> bool:
    """Whether the file is some study's database, or a copy of one, by the mark in its header."""
    with suppress(OSError), path.open("rb") as file:
        header = file.read(72)
        return header.startswith(_SQLITE) and header[68:] == _APPLICATION_ID
    return False


def is_database(path: Path) -> bool:
    if path.suffix in (".sqlite", ".sqlite3", ".db"):
        return True
    with suppress(OSError), path.open("rb") as file:
        return file.read(16) == _SQLITE
    return False


def read_text(path: Path) -> str:
    """A text file that a user wrote, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise StudyError(f"line {line} of {path.name} is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise StudyError(f"cannot read {path}: {error.strerror}") from None


def read_toml(path: Path) -> dict[str, Any]:
    if is_database(path):
        raise StudyError(
            "this is a database; this command needs the study file. For a line of `autotune "
            "quick`, --save FILE writes one"
        )
    if path.stat().st_size > MAX_BYTES:
        raise StudyError(f"a study file has at most {MAX_BYTES:,} bytes")
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # Quoted as Python would, which shows a no-break space or a curly quote for what it is.
        found = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1] if found else ""
        raise StudyError(f"not valid TOML: {error}{f': {line[:120]!a}' * bool(line)}") from None
