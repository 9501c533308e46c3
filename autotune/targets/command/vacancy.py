"""Recognises an expected result that is itself what a broken run would give, and says why."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from autotune.targets.command import json_auditing, output, spoiling
from autotune.targets.command.beside_time import MASK
from autotune.targets.command.json_output import JsonOutput
from autotune.targets.command.judging import Judge
from autotune.targets.command.results import DIGEST
from autotune.targets.command.spoiling import MANY, RESIDUAL, VERDICT
from autotune.targets.command.workspace import Workspace

MAX_REMARK_CHARACTERS = 200
_ENDED = re.compile(r"\b(done|finish|complet)", re.I)
_REMARK = re.compile(r"\b(done|finish|complet|wr[io]t|sav|start|run|process|comput|output)", re.I)
_TIMING_WORD = re.compile(r"(?i)it|in|the|total|time|took|elapsed|kernel|real|user|sys|wall|cpu|.")
_NEXT_NUMBER = re.compile(r"(?: is)?[ \t:=]*([-+]?\.?[a-f]*\d\S*)")
_ADD_GROUP = "Put a group such as (\\S+) where the answer stands."


class Vacancy(NamedTuple):
    how: str
    """The broken result, as the end of the sentence "It passes ..."."""
    cause: str


@dataclass(frozen=True)
class Inspector:
    """Looks at a run that has just passed, while its folder is still there."""

    workspace: Workspace
    folder: Path

    def no_answer(self, judge: Judge) -> Vacancy | None:
        table, right = judge.table, judge.right
        if table.path:
            printed = JsonOutput.read(self.workspace.path(table.origin, self.folder), table.origin)
            found = json_auditing.no_answer(table, table.path, right, printed)
            return Vacancy(*found) if found else None
        if table.compare or table.equals is not None or len(right) > spoiling.SAMPLE_BYTES:
            return None
        text = right.decode(errors="replace")
        if table.pattern:
            return self._blind_pattern(table.pattern, table.origin, text)
        if not right or not (table.dtype or text.strip()):
            return Vacancy("a run that writes nothing", self.emptiness())
        if table.dtype or judge.expected.fields is None:
            return None
        rest = judge.right_with_fields.decode(errors="replace").replace(MASK, " ")
        if f'"{MASK}"' in text:  # The keys of a JSON document are no answer.
            return self._only_remarks(re.sub(r'"[^"]*": ', "", rest), 1)
        return self._only_remarks(rest, text.count(MASK))

    def emptiness(self) -> str:
        return f"The expected output is empty, so there is nothing to compare. {self._hint()}"

    def zeros_or_nan(self, judge: Judge) -> Vacancy | None:
        table, right = judge.table, judge.right_with_fields
        if table.equals is not None:
            return None
        if right.startswith(DIGEST):
            kind = _of_large_file(self.workspace.path(table.origin, self.folder))
        else:
            kind = _of_array(right, table.dtype) if table.dtype else _of_text(right, table.selector)
        cause = (
            f"The expected result is itself all {kind}, which a broken run gives too. Check the "
            "program's input, and what the baseline or the reference makes of it."
        )
        return Vacancy(f"a result that is all {kind}", cause) if kind else None

    def _only_remarks(self, text: str, times: int) -> Vacancy | None:
        """Finds an output that holds only the time, and remarks such as "Done"."""
        if re.search(r"\d", text) or VERDICT.search(text) or len(text) > MAX_REMARK_CHARACTERS:
            return None
        remarks = [line for line in text.splitlines() if _REMARK.search(line)]
        others = re.findall(r"\w+", " ".join(set(text.splitlines()) - set(remarks)))
        if times > 1:
            cause = (
                "The time's pattern matches every number in it, so there is nothing to compare. "
                "If one of them is the answer, let that pattern match only the time."
            )
            return Vacancy("a result with any numbers", cause)
        if any(re.search(r"[:=] *\w", remark) for remark in remarks):
            return None
        if times and all(map(_TIMING_WORD.fullmatch, others)):
            cause = f"It holds nothing but the time, so there is nothing to compare. {self._hint()}"
            return Vacancy("a run that prints only its time", cause)
        if remarks and not others and self._unchecked():
            cause = f"It holds no answer, so there is nothing to compare. {self._hint()}"
            return Vacancy(f"any run that prints {remarks[-1]!r}", cause)
        return None

    def _blind_pattern(self, pattern: re.Pattern[str], origin: str, text: str) -> Vacancy | None:
        """Finds a pattern that captures nothing, or only the label in front of a number."""
        if not text.strip():
            return Vacancy("any answer", f"The pattern captures only empty text. {_ADD_GROUP}")
        label = text.split("\n")[0]
        is_fixed = label in pattern.pattern.replace("\\", "") and "|" not in pattern.pattern
        if not is_fixed or re.search(r"\d", text) or VERDICT.search(text) or _ENDED.search(text):
            return None
        block = next(output.blocks(self.workspace.path(origin, self.folder)))
        match = pattern.search(output.without_colour(block, pattern))
        spans = output.spans(match) if match else []
        if match and spans and (number := _NEXT_NUMBER.match(match.string, spans[-1][1])):
            cause = f"The pattern captures only the fixed text {label!r}. {_ADD_GROUP}"
            return Vacancy(f"any number in place of {number[1][:40]}", cause)
        return None

    def _unchecked(self) -> str | None:
        """A file or a stream that the run wrote to, and that no table compares."""
        table = self.workspace.table
        built = {word.text for word in table.build or ()}
        known = {*table.files, *built, *(expectation.origin for expectation in table.expect)}
        files = {
            path.name: path
            for path in sorted(self.folder.iterdir())
            if path.is_file() and not os.access(path, os.X_OK)
            if not any(path.match(kept) for kept in table.keep)
        }
        places = files | vars(self.workspace.streams)
        return next(
            (n for n, path in places.items() if n not in known and path.stat().st_size), None
        )

    def _hint(self) -> str:
        if place := self._unchecked():
            return f'The run wrote to {place}; if the answer is there, set from = "{place}".'
        return "Make the program print its answer, or name the file that holds it in `from`."


def _of_large_file(path: Path) -> str | None:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(2**20), b"")
        return "zeros" if all(block.count(0) == len(block) for block in blocks) else None


def _of_array(right: bytes, dtype: str) -> str | None:
    import numpy as np

    array = np.frombuffer(right, dtype, len(right) // np.dtype(dtype).itemsize)
    if not array.any():
        return "zeros"
    if (np.isfinite(array) & (array != 0)).any():
        return None
    return "NaN" if np.isnan(array).any() else "infinite"


def _of_text(right: bytes, selector: str | None) -> str | None:
    if b"\0" in right:
        return "zeros" if right.count(0) == len(right) >= MANY else None
    text = spoiling.sample(right)
    numbers = spoiling.Numbers(text)
    values = list(numbers.values.values())
    if not values or 20 * len(values) < len(text.split()):  # This is prose.
        return None
    if not any(map(math.isfinite, values)):
        is_limit = re.search(r"\d", text)  # An infinity beside other numbers may well be right.
        return "NaN" if any(map(math.isnan, values)) else None if is_limit else "infinite"
    is_count = not numbers.has_fractions and len(values) < 3
    is_meant = is_count or RESIDUAL.search(f"{selector} {text}") or VERDICT.search(text)
    return None if any(values) or is_meant or re.search(rb"[1-9]", right) else "zeros"
