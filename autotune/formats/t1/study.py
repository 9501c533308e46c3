"""Puts the parts of a T1 file together as the text of a study."""

import json
import math
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from autotune.errors import StudyError
from autotune.formats.t1.kernel import KernelReader
from autotune.formats.t1.space import read_space

_SECTIONS = {"$schema", "General", "ConfigurationSpace", "KernelSpecification", "Search", "Budget"}
_STRATEGIES = {
    "random": "random",
    "random_sample": "random",
    "brute_force": "exhaustive",
    "deterministic": "exhaustive",
}


@dataclass(frozen=True)
class Conversion:
    files: Mapping[Path, str]
    """The study, and a Python file if it needs one."""
    notes: list[str]
    """What was not carried over, or needs a look."""


def convert(
    text: str, origin: Path, study: Path, read_spec: Callable[[Mapping[str, Any]], object]
) -> Conversion:
    """`origin` is the T1 file, from which its relative paths start. `read_spec` checks a study."""
    notes: list[str] = []
    module = study.with_name(re.sub(r"\W", "_", study.stem) + "_data.py")
    try:
        tables, functions = _tables(json.loads(text), origin.absolute().parent, module, notes)
        body = _toml(tables)
    except KeyError as error:
        raise StudyError(f"not a T1 file: {error} is missing") from None
    except (ValueError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise StudyError(f"not a T1 file: {error}") from None
    try:
        read_spec(tables)
    except StudyError as error:
        notes.append(f"The study cannot run until this is mended: {error}")
    lines = [f"Converted from {origin.name}."]
    for note in notes:
        lines += textwrap.wrap(note, 96, initial_indent="- ", subsequent_indent="  ")
    head = "".join("# " + re.sub(r"[\x00-\x1f\x7f]", " ", line) + "\n" for line in lines)
    files = {study: f"{head}\n{body}"}
    return Conversion(files | ({module: _python(functions)} if functions else {}), notes)


def _tables(
    t1: Mapping[str, Any], origin: Path, module: Path, notes: list[str]
) -> tuple[dict[str, Any], Mapping[str, str]]:
    space = read_space(t1["ConfigurationSpace"], notes)
    kernel = KernelReader(t1["KernelSpecification"], space.parameters, origin, module, notes)
    table = kernel.table()
    needs_baseline = space.defaults or table["reference"] == "baseline"
    tables = {
        "parameters": {name: list(values) for name, values in space.parameters.items()},
        "constraints": space.conditions,
        "baseline": space.baseline(notes) if needs_baseline else None,
        "problem": kernel.problem,
        "search": _search(t1, space.space.count.valid, notes),
        kernel.key: table,
    }
    notes += [f"{name} is left out." for name in t1 if name not in _SECTIONS]
    return {name: table for name, table in tables.items() if table}, kernel.functions


def _search(t1: Mapping[str, Any], valid: int, notes: list[str]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    if search := t1.get("Search"):
        if strategy := _STRATEGIES.get(search["Name"].lower()):
            table["strategy"] = strategy
        else:
            notes.append(f"There is no strategy {search['Name']}; the default is used.")
        if search.get("Attributes"):
            notes.append("Search.Attributes is left out.")
    budgets = t1.get("Budget") or []
    for budget in budgets if isinstance(budgets, list) else [budgets]:
        kind, amount = budget["Type"], budget["BudgetValue"]
        if kind == "TuningDuration":
            table["time"] = amount
        elif kind in ("ConfigurationCount", "ConfigurationFraction"):
            trials = math.ceil(float(amount) * (valid if kind == "ConfigurationFraction" else 1))
            table["trials"] = min(trials, table.get("trials", trials))
        else:
            notes.append(f"The budget {kind} is left out.")
    return table


def _toml(tables: Mapping[str, Any]) -> str:
    key, buffers = "cuda" if "cuda" in tables else "opencl", {}
    for name, buffer in tables[key]["buffers"].items():
        buffers[name] = tomlkit.inline_table()
        buffers[name].update(buffer)
    return tomlkit.dumps({**tables, key: {**tables[key], "buffers": buffers}})


def _python(functions: Mapping[str, str]) -> str:
    reads_files = any("Path(" in body for body in functions.values())
    head = "from pathlib import Path\n\n" * reads_files + "import numpy as np\n"
    return head + "".join(f"\n\ndef {n}():\n    return {body}\n" for n, body in functions.items())
