"""Gives a line its study and its database, and writes the study file if that is wanted."""

import re
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import platformdirs

from autotune.api.loading import load_study
from autotune.api.quick.line import Line
from autotune.api.quick.tables import study_tables
from autotune.errors import StoreError, StudyError
from autotune.formats.files import write_file
from autotune.report.commands import QUICK_LABEL
from autotune.study.fingerprint import digest, listing
from autotune.study.load import Study, read_toml
from autotune.targets.registry import read_spec


def default_database(line: Line) -> Path:
    """One for each command and folder. A line with other values, limits or budgets shares it."""
    words = " ".join(line.command).split()
    program = next((Path(word).stem for word in words if "=" not in word), "")
    runs = [str(Path.cwd()), words, line.stdin, line.files, line.output, line.check]
    name = f"{re.sub(r'[^A-Za-z0-9_]', '', program)[:24] or 'command'}-{digest(runs)[:8]}.sqlite"
    return platformdirs.user_state_path("autotune", appauthor=False) / "quick" / name


def prepare(
    line: Line, db: Path | None, save: Path | None, export: Path | None
) -> tuple[Study, list[str]]:
    """Also returns what the user should be told before the run."""
    if save and save.suffix != ".toml":
        raise StudyError("a study file's name ends in .toml", f"--save {save}")
    unsaved = default_database(line)
    database = db or (save.with_suffix(".sqlite") if save else unsaved)
    here = Path.cwd() if save and save.resolve().parent != Path.cwd() else Path()
    data, warnings = study_tables(line, here, [*filter(None, [database, save, export])])
    study = Study(QUICK_LABEL, Path.cwd(), database, data, read_spec(data), names_db=bool(db))
    notes = [f"warning: {text}" for text in warnings]
    if copied := list(data["command"].get("files", ())):
        notes.append(f"Each run starts in a clean folder, with a copy of {listing(copied)}.")
    if save:
        notes += _write(save, data)
        if not db and unsaved.is_file() and not database.exists():
            _copy_database(unsaved, database)
        study = load_study(save, db)
    stored = "Going on from the trials in" if database.exists() else "The trials are kept in"
    return study, [*notes, f"{stored} {database}"]


def _write(path: Path, data: Mapping[str, Any]) -> list[str]:
    """A file that already says the same is left as it is, with any comments."""
    with suppress(StudyError, OSError):
        if repr(read_toml(path)) == repr(data):
            return []
    try:
        backup = write_file(path, _toml(data))
    except UnicodeEncodeError:
        why = "a study file is UTF-8, and a name in this line is not; rename that file"
        raise StudyError(why, f"--save {path}") from None
    return [f"Wrote {path}" + (f"; what it held before is in {backup.name}." if backup else ".")]


def _toml(data: Mapping[str, Any]) -> str:
    import tomlkit

    def inline(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        table = tomlkit.inline_table()
        table.update({key: inline(inner) for key, inner in value.items()})
        return table

    tables = {name: {key: inline(value) for key, value in data[name].items()} for name in data}
    return "# Written by `autotune quick`.\n\n" + tomlkit.dumps(tables)


def _copy_database(source: Path, destination: Path) -> None:
    """SQLite's own copy takes in the log that a killed run has left."""
    try:
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(destination)) as new:
            old.backup(new)
    except sqlite3.Error as error:
        raise StoreError(
            f"cannot copy the trials from {source} to {destination}: {error}"
        ) from None
