"""Reads recorded timings from a CSV file, which has one timing in each row."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from statistics import fmean

from autotune.errors import StudyError, suggestion
from autotune.formats.csv_table import CsvTable, read_csv
from autotune.formats.recording import Entry, Recording
from autotune.formats.spreadsheet import unguarded
from autotune.model import Config, Status, Value
from autotune.study.text_numbers import without_quotes

STATUS, TIME = "status", "time_s"
_STATUSES = {status.value: status for status in Status} | {"": Status.OK}
_STATUSES[Status.CUT_OFF] = Status.TIMEOUT  # Its time is unknown.
_OWN_EXPORT = {"trial", STATUS, "reason", "started_at"}


def is_csv(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))


def read_recordings(
    path: Path, problem: Sequence[str], as_text: Collection[str] = ()
) -> Mapping[Config, Recording]:
    """One recording for each distinct row of the `problem` columns. The others are parameters."""
    stamp = (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None
    return _recordings(path.absolute(), stamp, tuple(problem), frozenset(as_text) - set(problem))


@lru_cache(maxsize=2)
def _recordings(
    path: Path, stamp: object, problem: tuple[str, ...], as_text: frozenset[str]
) -> dict[Config, Recording]:
    """Each problem asks for the file, so it is kept for as long as its `stamp` stays the same."""
    table = read_csv(path)
    for name in (name for name in (*problem, TIME) if name not in table.columns):
        raise StudyError(f"{path.name} has no column `{name}`; {suggestion(name, table.columns)}")
    columns = table.columns
    if set(columns) >= _OWN_EXPORT:  # Its measurements follow the status.
        columns = [name for name in columns[: columns.index(STATUS)] if name != "trial"]
    parameters = [name for name in columns if name not in (*problem, STATUS, TIME)]
    if not parameters:
        raise StudyError(f"{path.name} has no column for a parameter")
    values = {name: _values(table, name, name in as_text) for name in (*problem, *parameters)}

    for name in problem:  # A spreadsheet may write a size as 4096.0 or 4.096E+03.
        if all(isinstance(v, int | float) and v % 1 == 0 for v in values[name].values()):
            values[name] = {t: int(v) if type(v) is float else v for t, v in values[name].items()}

    @cache
    def config(names: tuple[str, ...], texts: tuple[str, ...]) -> Config:
        return Config({name: values[name][text] for name, text in zip(names, texts, strict=True)})

    runs: dict[Config, dict[Config, list[Status | float]]] = defaultdict(lambda: defaultdict(list))
    for line, row in table.rows:
        where, what = (config(n, tuple(map(row.get, n))) for n in (problem, tuple(parameters)))
        runs[where][what].append(_outcome(table, line, row))
    everywhere = list(dict.fromkeys(what for own in runs.values() for what in own))
    return {
        where: Recording(path.name, {what: _entry(all) for what, all in own.items()}, everywhere)
        for where, own in runs.items()
    }


def _values(table: CsvTable, column: str, is_text: bool) -> dict[str, Value]:
    """What each text in a column stands for."""
    lines = {row[column]: line for line, row in table.rows}
    if "" in lines:
        raise table.error(lines[""], f"there is no value for {column}")
    # Beside semicolons a point can only group digits, and elsewhere a comma may.
    grouped = rf"[1-9]\d{{0,2}}([{'.' if table.comma else ','}\s]\d{{3}})+"
    for text in (text for text in lines if not is_text and re.fullmatch(grouped, text)):
        raise table.error(lines[text], f"{column} is {text}; write it without separators")
    has_decimal_commas = table.comma and all(re.fullmatch(r"-?\d+(,\d+)?", t) for t in lines)
    plain = {text: text.replace(",", ".") if has_decimal_commas else text for text in lines}
    numbers = {} if is_text else without_quotes(plain.values())
    return {text: numbers.get(own, unguarded(text)) for text, own in plain.items()}


def _outcome(table: CsvTable, line: int, row: Mapping[str, str]) -> Status | float:
    """A failure, or else the time."""
    word = re.sub(r"[ -]", "_", row.get(STATUS, "").lower())
    if word not in _STATUSES:
        raise table.error(
            line, f"the status `{row[STATUS]}` is unknown; {suggestion(word, Status)}"
        )
    if _STATUSES[word] is not Status.OK:
        return _STATUSES[word]
    if not word and not row[TIME]:
        return Status.LAUNCH_FAILED
    if not 0 < (time_s := table.number(line, TIME, row[TIME])) < math.inf:
        raise table.error(line, f"{TIME} is {row[TIME]}; give a failed run another `status`")
    return time_s


def _entry(outcomes: Sequence[Status | float]) -> Entry:
    """A configuration that failed in any of its rows has failed, and a wrong answer comes first."""
    if failures := [outcome for outcome in outcomes if isinstance(outcome, Status)]:
        return Entry(min(failures, key=lambda status: status is not Status.WRONG))
    samples_s = tuple(map(float, outcomes))
    return Entry(Status.OK, fmean(samples_s), samples_s)
