"""The trials that cannot win, grouped by why."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autotune.formats.dataset import Record
from autotune.model import Status
from autotune.report.analysis.grid import Grid
from autotune.report.analysis.rules import separating_rule

MAX_CAUSES = 20
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d[\d,]*\.?\d*(?:e[-+]?\d+)?|inf\b|nan\b)")


@dataclass(frozen=True)
class Cause:
    label: str
    count: int
    example: Record
    log: str | None
    rule: str | None


@dataclass(frozen=True)
class Rejections:
    causes: Sequence[Cause]
    """The most frequent first."""
    others: int
    """How many trials have a cause that is too rare to be listed."""


def label_of(record: Record) -> str:
    over_limit = record.status is Status.OK and record.objective is None
    return "over_limit" if over_limit else record.status.value


def rejections_of(grid: Grid, logs: Mapping[int, str]) -> Rejections:
    """`logs` are by the trial's number. Reasons that differ only in numbers are one cause."""
    groups = defaultdict(list)
    for row in np.flatnonzero(~grid.timed).tolist():
        record = grid.records[row]
        # On which input a fault showed is luck: only leaders run the checks.
        reason = re.sub(r"^with \w+=.*?: ", "", record.reason or "")
        groups[label_of(record), _NUMBER.sub("#", reason)].append(row)
    ordered = sorted(groups.values(), key=len, reverse=True)
    causes = []
    for rows in ordered[:MAX_CAUSES]:
        first = grid.records[rows[0]]
        log = logs.get(first.number)
        rule = separating_rule(grid, np.array(rows))
        causes.append(
            Cause(label_of(first), len(rows), first, log if log != first.reason else None, rule)
        )
    return Rejections(causes, sum(map(len, ordered[MAX_CAUSES:])))
