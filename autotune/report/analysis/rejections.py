"""The rejected trials, grouped by why."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autotune.formats.dataset import Record
from autotune.report.analysis.grid import Grid
from autotune.report.analysis.outcomes import label_of
from autotune.report.analysis.rules import Rule, separating_rule

MAX_CAUSES = 20
_NUMBER = r"(?<![\w.])-?(?:\d[\d,]*\.?\d*(?:e[-+]?\d+)?|inf\b|nan\b)"
NEAR_MISS = 0.01
"""A wrong number within this share of the right one suggests rounding, and not a bug."""
_QUOTED = re.compile(rf"({_NUMBER}), (?:expected|where [^\d-]*) ?({_NUMBER})")
_OTHER_INPUT = re.compile(r"^with \w+=.*?: ")


@dataclass(frozen=True)
class Cause:
    label: str
    rows: Sequence[int]
    """The places of its trials in the grid."""
    example: Record
    log: str | None
    rule: Rule | None
    only_checked: bool
    """Whether the rule was tested only against the trials that ran on the other inputs."""

    @property
    def count(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class Rejections:
    causes: Sequence[Cause]
    """The most frequent first."""
    others: int
    """How many trials have a cause that is too rare to be listed."""


def rejections_of(grid: Grid, logs: Mapping[int, str], sizes: Mapping[str, int]) -> Rejections:
    """`logs` are by a trial's place in the grid."""
    groups, details = defaultdict(list), _details(grid)
    for row in np.flatnonzero(grid.rejected).tolist():
        record = grid.records[row]
        reason = _OTHER_INPUT.sub("", record.reason or "")
        groups[label_of(record), details.sub("#", reason)].append(row)
    parts = (part for rows in groups.values() for part in _by_size_of_error(grid, rows, sizes))
    ordered = sorted(parts, key=len, reverse=True)
    causes = [_cause(grid, rows, logs.get(rows[0]), sizes) for rows in ordered[:MAX_CAUSES]]
    return Rejections(causes, sum(map(len, ordered[MAX_CAUSES:])))


def _details(grid: Grid) -> re.Pattern[str]:
    """Reasons are one cause if they differ only in numbers, or in the parameter values they quote.

    The input on which a fault showed is left out too, since only leaders run on every input.
    """
    texts = {value for axis in grid.axes for value in axis.values if isinstance(value, str)}
    words = map(re.escape, sorted(filter(None, texts), key=len, reverse=True))
    return re.compile("|".join([*(rf"(?<!\w){word}(?!\w)" for word in words), _NUMBER]))


def _by_size_of_error(grid: Grid, rows: list[int], sizes: Mapping[str, int]) -> list[list[int]]:
    """Parts the near misses from the gross errors, if their parameters also tell them apart.

    A reason quotes one element, and a single bug may miss that by little or by much.
    """
    near = [row for row in rows if _is_near_miss(grid.records[row].reason or "")]
    far = sorted(set(rows) - set(near))
    if not (near and far):
        return [rows]
    passing = np.flatnonzero(grid.timed)
    for own, others in ((near, far), (far, near)):
        if not separating_rule(grid, np.array(own), np.append(passing, others), sizes):
            return [rows]
    return [near, far]


def _is_near_miss(reason: str) -> bool:
    if not (quoted := _QUOTED.search(reason)):
        return False
    got, expected = (float(text.replace(",", "")) for text in quoted.groups())
    return abs(got - expected) < NEAR_MISS * abs(expected)


def _cause(grid: Grid, rows: list[int], log: str | None, sizes: Mapping[str, int]) -> Cause:
    first, members, passing = grid.records[rows[0]], np.array(rows), np.flatnonzero(grid.timed)
    rule = separating_rule(grid, members, passing, sizes)
    # A trial that never ran on the input that shows the fault says nothing against a rule.
    only_checked = not rule and all(_OTHER_INPUT.match(grid.records[r].reason or "") for r in rows)
    if only_checked:
        checked = [row for row in passing.tolist() if grid.records[row].checked]
        rule = separating_rule(grid, members, np.array(checked, dtype=np.intp), sizes)
    return Cause(
        label_of(first), rows, first, log if log != first.reason else None, rule, only_checked
    )
