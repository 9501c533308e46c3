"""Finds and reads a study: a TOML file, or the name of a bundled one."""

import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autotune.errors import StudyError, located, suggestion
from autotune.study.bundled import bundled_studies
from autotune.study.names import check_names
from autotune.study.schema import Spec

MAX_BYTES = 1_000_000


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


def read_spec(data: Mapping[str, Any]) -> Spec:
    spec = Spec.read(data)
    if not spec.replay:
        check_names(spec, spec.parameters, device=None)
    return spec


def load_study(name: str | Path, db: str | Path | None = None) -> Study:
    """The database is beside the file, or in the current folder for a bundled study."""
    path = Path(name)
    # A copy that `init` made here shares the bundled study's database, so it is the one meant.
    if not path.is_file() and Path(f"{name}.toml").is_file():
        path = Path(name := f"{name}.toml")
    if path.is_file():
        database = path.with_suffix(".sqlite")
    elif str(name) in bundled_studies():
        path, database = bundled_studies()[str(name)], Path(f"{name}.sqlite")
    elif path.is_dir():
        files = ", ".join(map(str, sorted(path.glob("*.toml")))) or "it has none"
        raise StudyError(f"{name} is a folder; name the study file in it ({files})")
    else:
        known = [*bundled_studies(), *map(str, path.parent.glob("*.toml"))]
        raise StudyError(
            f"there is no file or bundled study `{name}`; {suggestion(str(name), known)}"
        )
    with located(file=str(name)):
        data = _read_toml(path)
        return Study(str(name), path.parent.absolute(), Path(db or database), data, read_spec(data))


def is_database(path: Path) -> bool:
    if path.suffix in (".sqlite", ".sqlite3", ".db"):
        return True
    with suppress(OSError), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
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


def _read_toml(path: Path) -> dict[str, Any]:
    if is_database(path):
        raise StudyError("this is a database; this command needs the study file")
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
