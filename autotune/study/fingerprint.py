"""What a timing depends on. When any part changes, old timings can no longer win."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from autotune.errors import StudyError, located
from autotune.model import Device, Value
from autotune.study.target_table import TargetTable
from autotune.study.tracked import content_digest

MAX_LISTED = 6
TRACKED = "tracked"
"""Stands for a folder that holds the database. Exports, reports and logs land there as well, so
only the files that runs are seen to read in it count."""


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def study_parts(
    table: TargetTable,
    written: Mapping[str, Any],
    folder: Path,
    constants: Mapping[str, Value],
    sources: Mapping[str, str],
    database: Path | None = None,
) -> dict[str, str]:
    """Digests of the target's table as it was `written`, and of its files, for one input."""
    written = table.as_written(written)
    relevant = {key: value for key, value in written.items() if key not in table.export_keys}
    parts = {f"the [{table.key}] table": digest(relevant)}
    parts |= {name: digest(value) for name, value in {**table.implied, **sources}.items()}
    for key, name, path in table.named_files(folder, constants):
        with located(key=f"{table.key}.{key}"):
            is_home = database and path.resolve() in database.resolve().parents
            parts[name] = TRACKED if is_home else _digest_file(path)
    return parts


def machine_parts(device: Device, table: TargetTable) -> dict[str, str]:
    parts = {
        "the device": digest([device.name, device.limits.get("max_compute_units")]),
        "the driver": digest([device.platform, device.driver]),
    }
    variables = [name for name in table.build_variables if name in os.environ]
    return parts | {f"${name}": digest(os.environ[name]) for name in variables}


def is_machine_part(name: str, table: TargetTable) -> bool:
    return name in ("the device", "the driver") or name[1:] in table.build_variables


def changed(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return [name for name in {**before, **after} if before.get(name) != after.get(name)]


def listing(names: Sequence[str]) -> str:
    """Names what has changed. An upgraded library can account for hundreds of files."""
    more = f" and {len(names) - MAX_LISTED:,} more" if len(names) > MAX_LISTED else ""
    return ", ".join(names[:MAX_LISTED]) + more


def _digest_file(path: Path) -> str:
    try:
        if path.is_dir():
            return digest({child.name: _digest_file(child) for child in path.iterdir()})
        if path.exists() and not path.is_file():
            raise StudyError(f"{path} is neither a file nor a folder")
        return content_digest(path)
    except OSError as error:
        raise StudyError(f"cannot read {path}: {error.strerror}") from None
