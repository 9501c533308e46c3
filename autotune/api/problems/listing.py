"""Lists a study's problems, from its `[[problems]]`, their CSV files and its recording."""

import ast
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import starmap
from pathlib import Path
from typing import Any

from autotune.errors import StudyError, located, suggestion
from autotune.formats.csv_table import CsvTable, read_csv
from autotune.model import Config, Value
from autotune.study.fields import for_device
from autotune.study.names import used_names
from autotune.study.problems import FILE, WEIGHT, Problem, merged, refuse_too_many
from autotune.study.schema import Spec
from autotune.study.text_numbers import without_quotes
from autotune.study.values import conform, read_value
from autotune.targets.registry import parse_spec

_WEIGHT_COLUMNS = (WEIGHT, "count")


def read_problems(data: Mapping[str, Any], folder: Path) -> tuple[Mapping[str, Any], list[Problem]]:
    """Also returns the data, whose `[problem]` table gains the names that only they give."""
    spec, problems = parse_spec(data), list[Problem]()
    written = for_device(spec.problem, "gpu")
    if spec.problems and WEIGHT in written:
        raise StudyError("[[problems]] keep this name for their weights", f"problem.{WEIGHT}")
    recorded = spec.target_table.recorded_problems(folder)
    known = {**written, **(recorded[0] if recorded else {})}
    for number, entry in enumerate(spec.problems, 1):
        with located(key=f"problems[{number}]"):
            rows = _rows(folder / entry.file, known, spec) if entry.file else [Problem({})]
            refuse_too_many(len(problems) + len(rows) * entry.count)
            problems += (_conformed(problem, known) for problem in entry.problems(rows))
    problems = _spelled_alike(problems)
    if recorded:
        with located(key="problems"):
            problems = (
                _among(recorded, problems, written) if problems else [*map(Problem, recorded)]
            )
            refuse_too_many(len(problems))
    added = {n: v for p in reversed(problems) for n, v in p.values.items() if n not in written}
    for name in (name for name in added if not all(name in p.values for p in problems)):
        raise StudyError(
            f"only some of them give `{name}`; give it in [problem] too, for the others, or "
            f"mend its spelling{f' ({suggestion(name, written)})' * bool(written)}",
            "problems",
        )
    return ({**data, "problem": {**data.get("problem", {}), **added}} if added else data), problems


def refuse_unused(spec: Spec, written: Collection[str], folder: Path) -> None:
    """A name that neither `[problem]` nor the rest of the study knows is a slip."""
    known = {*written, *used_names(spec), *getattr(spec.target_table, "problem", ())}
    for number, entry in enumerate(spec.problems, 1):
        for name in entry.choices.keys() - known:
            if name in _argument_names(spec, folder):
                continue
            advice = suggestion(name, known & spec.problem.keys())
            if str(entry.choices[name][0]).lower().endswith(".csv"):
                advice = f'to read the problems from a file, write {FILE} = "…"'
            key = f"problems[{number}]"
            raise StudyError(f"unknown [problem] value `{name}`; {advice}", key)


def _argument_names(spec: Spec, folder: Path) -> set[str]:
    """The study's Python functions get the problem values that they name."""
    names: set[str] = set()
    for file in spec.target_table.named_files(folder, for_device(spec.problem, "gpu")):
        if file.path.suffix == ".py":
            with suppress(OSError, SyntaxError, ValueError):  # Whoever runs the file reports these.
                nodes = ast.walk(ast.parse(file.path.read_bytes()))
                names.update(node.arg for node in nodes if isinstance(node, ast.arg))
    return names


def _conformed(problem: Problem, known: Mapping[str, Value]) -> Problem:
    """64.0 is the 64 of `[problem]`, and text is refused where that has a number."""
    values = dict(problem.values)
    for name, given in values.items():
        if name in known and not isinstance(given, dict):
            try:
                values[name] = conform(given, [known[name]])
            except StudyError as error:
                raise StudyError(f"{name} = {error.message}") from None
    return Problem(values, problem.weight)


def _spelled_alike(problems: Sequence[Problem]) -> list[Problem]:
    """2 and 2.0 would be two problems, so each number takes the type that it had at first."""
    first: dict[tuple[str, object], Any] = {}

    def spelled(name: str, value: Any) -> Any:
        return first.setdefault((name, value), value) if type(value) in (int, float) else value

    return [Problem({n: spelled(n, v) for n, v in p.values.items()}, p.weight) for p in problems]


def _rows(path: Path, known: Mapping[str, Value], spec: Spec) -> list[Problem]:
    """A log repeats its shapes, and has columns such as a time that are no part of a problem."""
    table, wanted = read_csv(path), {*known, *used_names(spec)} - {*spec.parameters}
    wanted -= {*spec.target_table.measurements, *spec.metrics}
    by_lower_case = {name.lower(): name for name in wanted if name not in table.columns}
    meant = {c: c if c in wanted else by_lower_case.get(c.lower()) for c in table.columns}
    names = {column: name for column, name in meant.items() if name}
    if not names:
        raise StudyError(
            f"no column of {path.name} ({', '.join(table.columns)}) is a [problem] value; its "
            "first row should name them, as [problem] does"
        )
    others = {name.lower(): name for name in table.columns if name not in names}
    weight = next((others[name] for name in _WEIGHT_COLUMNS if name in others), None)
    values = {column: _column(table, column, known.get(name)) for column, name in names.items()}
    weighted = [
        ({name: values[c][row[c]] for c, name in names.items()}, _weight(table, line, weight, row))
        for line, row in table.rows
    ]
    if not (used := merged(pair for pair in weighted if pair[1])):
        raise StudyError(f"every row of {path.name} has the {weight} 0")
    return [Problem(*pair) for pair in used.items()]


def _column(table: CsvTable, name: str, like: Value | None) -> dict[str, Value]:
    """What each text in the column stands for."""
    lines = {row[name]: line for line, row in reversed(table.rows)}
    if like is None:
        like = _usual_value(Counter(row[name] for _, row in table.rows))
    return {text: _cell(table, line, name, text, like) for text, line in lines.items()}


def _usual_value(texts: Counter[str]) -> Value:
    """A value of the type that most cells have, so that a stray "n/a" is refused wherever it is."""
    pointed = {text: text.replace(",", ".") for text in texts}
    read = {text: without_quotes([own]).get(own, text) for text, own in pointed.items()}
    kinds = Counter[type]()
    for text, value in read.items():
        kinds[float if type(value) is int else type(value)] += texts[text]
    ((kind, _),) = kinds.most_common(1)
    if kind is not float:
        return next(value for value in read.values() if type(value) is kind)
    floats = [(text, value) for text, value in read.items() if isinstance(value, float)]
    has_integer = any(type(value) is int for value in read.values())
    return 0 if has_integer and all(starmap(_is_whole, floats)) else 0.0


def _is_whole(text: str, number: float) -> bool:
    """Three digits after a point or a comma may be thousands."""
    return number.is_integer() and text[-4:-3] not in (".", ",")


def _cell(table: CsvTable, line: int, name: str, text: str, like: Value) -> Value:
    if not text:
        raise table.error(line, f"there is no value for {name}")
    if isinstance(like, bool | str) or text.isdecimal():
        try:
            return read_value(text, [like])
        except StudyError as error:
            raise table.error(line, f"{name}: {error.message}") from None
    number = table.number(line, name, text)
    if isinstance(like, int) and not _is_whole(text, number):
        raise table.error(line, f"{name} is {text}; write a whole number without separators")
    if not math.isfinite(number):
        raise table.error(line, f"{name} is {text}, which is not a finite number")
    return conform(number, [like])


def _weight(table: CsvTable, line: int, column: str | None, row: Mapping[str, str]) -> float:
    if column is None:
        return 1.0
    if not 0 <= (weight := table.number(line, column, row[column])) < 1e100:
        raise table.error(line, f"{column} is {row[column]}, but it must be 0 or more")
    return weight


def _among(
    recorded: Sequence[Config], problems: Iterable[Problem], written: Mapping[str, Value]
) -> list[Problem]:
    """A column that the study gives no value for takes each one that was recorded."""
    found: list[Problem] = []
    for problem in problems:
        given = {**written, **for_device(problem.values, "recording")}
        fitting = [row for row in recorded if all(given.get(n, v) == v for n, v in row.items())]
        if not fitting and not recorded[0].keys() <= given.keys():
            raise StudyError(f"the recording holds no problem with {Config(given)}")
        found += (
            Problem({**problem.values, **row}, problem.weight) for row in fitting or [Config(given)]
        )
    return found
