"""Exports the winner or the data, in any format."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from autotune.api.exporting_files import check_folder, write_templates
from autotune.api.problems.dispatchers import DISPATCHERS, dispatcher_text
from autotune.errors import AutotuneError, RunError, suggestion
from autotune.formats.cache import cache_text
from autotune.formats.dataset import Dataset, Timings
from autotune.formats.files import check_writable, write_file
from autotune.formats.quoting import READERS
from autotune.formats.spreadsheet import csv_text
from autotune.formats.t4 import t4_text
from autotune.report.data import as_recording, read_dataset, read_timings
from autotune.report.findings import Findings
from autotune.report.front import chosen_where
from autotune.report.problems.columns import columns_of
from autotune.report.problems.overview import Overview
from autotune.report.problems.winner import unserved_warnings, winner_text
from autotune.report.winner import (
    WINNER_FORMATS,
    check_format_takes,
    export_warnings,
    quoting_warnings,
)
from autotune.study.load import is_database

_RECORDINGS: dict[str, Callable[[Dataset, Timings], str]] = {
    "t4": t4_text,
    "kernel-tuner": cache_text,
}
FORMATS = (*WINNER_FORMATS, "files", *DISPATCHERS, "csv", *_RECORDINGS, "optuna")
_BY_SUFFIX = {".h": "header", ".json": "json", ".csv": "csv", ".xml": "boinc", ".env": "env"}


@dataclass(frozen=True)
class Export:
    text: str
    """For an Optuna storage, which is not text, its URL. For `files`, their paths, one a line."""
    backup: Path | None
    warnings: list[str]
    files: Mapping[Path, Path | None] = field(default_factory=dict)
    """What the format `files` has written, each with its backup."""


def check_export(format: str, path: Path | None, quoting: str | None = None) -> None:
    """Refuses what can be refused before anything is measured or read."""
    if format in READERS and format not in FORMATS:
        raise AutotuneError(f"`{format}` is a way of quoting; write --quoting {format}")
    if format not in FORMATS:
        raise AutotuneError(f"unknown format `{format}`; {suggestion(format, FORMATS)}")
    check_format_takes(format, quoting)
    if format == "optuna" and path is None:
        raise AutotuneError("an Optuna storage is a database; name a file, as in -o optuna.db")
    if format == "files":
        check_folder(path)
    if path is None or format == "files":
        return
    if format != "optuna":
        check_output(path)
    elif os.path.lexists(path):
        raise AutotuneError(f"{path} exists, and may hold notes; remove it or choose another name")
    else:
        check_writable(path.with_suffix(".db"))  # for a new database, .sqlite is a fair name


def check_output(path: Path) -> None:
    check_writable(path)
    if path.is_file() and is_database(path):
        raise AutotuneError(f"{path} is a database; choose another name")


def export(
    findings: Findings,
    format: str,
    path: Path | None,
    quoting: str | None = None,
    where: str | None = None,
) -> Export:
    check_export(format, path, quoting)
    if where is not None:
        if format not in (*WINNER_FORMATS, "files"):
            raise AutotuneError(f"--where chooses one configuration, but `{format}` holds several")
        findings = chosen_where(findings, where)
    if isinstance(findings, Overview) and format in ("files", *_RECORDINGS, "optuna"):
        raise AutotuneError(f"the format `{format}` holds one problem; name it with --set")
    if format in DISPATCHERS:
        text, warnings = dispatcher_text(findings, format)
    elif format in WINNER_FORMATS:
        text = winner_text(findings, format, quoting)
        warnings = unserved_warnings(findings) if isinstance(findings, Overview) else []
        warnings += export_warnings(findings, format)
        if format == "cmdline":
            warnings += quoting_warnings(findings, quoting, to_file=path is not None)
        if format == "cmdline" and path and (meant := _BY_SUFFIX.get(path.suffix)):
            warnings.append(f"{path} holds a command line; did you mean --format {meant}?")
    elif format == "files":
        assert path
        files = write_templates(findings, path)
        listed = "".join(f"{file}\n" for file in files)
        return Export(listed, None, export_warnings(findings, format), files)
    elif findings.outdated:
        raise RunError(
            f"nothing is exported. {findings.outdated} For the old trials, name the database, "
            f"{findings.db}, in place of the study."
        )
    elif format == "optuna":
        assert path
        return Export(_storage(findings, path), None, [])
    else:
        text, warnings = _data(findings, format)
    return Export(text, write_file(path, text) if path else None, warnings)


def _data(findings: Findings, format: str) -> tuple[str, list[str]]:
    if format == "csv":
        return csv_text(columns_of(findings, lambda dataset, _: dataset.columns())), []
    with findings.queries() as stored:
        dataset = read_dataset(findings, stored)
        dataset, timings = as_recording(dataset, findings), read_timings(stored)
    if not dataset.records:
        raise RunError("nothing is exported, because no trial has finished")
    held, valid = len(dataset.records), findings.search.space["valid"]
    partial = (
        f"This holds {held:,} of {valid:,} configurations, and Kernel Tuner's simulation mode "
        "stops at one that is missing; restrict it to those in the cache."
    )
    warnings = [partial] if format == "kernel-tuner" and held < valid else []
    return _RECORDINGS[format](dataset, timings), warnings


def _storage(findings: Findings, path: Path) -> str:
    from autotune.formats.optuna_storage import write_storage

    with findings.queries() as stored:
        dataset = read_dataset(findings, stored)
    return write_storage(dataset, path)
