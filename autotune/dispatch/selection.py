"""Which few configurations to keep for many problems."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autotune.dispatch.subsets import Subsets
from autotune.dispatch.table import Cells, Row
from autotune.errors import StudyError
from autotune.model import Config

FURTHER_STEPS = 4
MAX_STEPS = 32
"""Without a limit on the configurations, the steps end here."""
MAX_NAMED = 3


@dataclass(frozen=True)
class Step:
    """What the best `count` configurations reach."""

    count: int
    share: float
    uncovered: int


@dataclass(frozen=True)
class Selection:
    configs: tuple[Config, ...]
    """The one that serves the most weight comes first."""
    serving: tuple[Config | None, ...]
    """For each row, the cheapest of `configs` that has passed on it."""
    share: float
    """The weighted geometric mean, over the served problems, of lowest cost / served cost."""
    uncovered: tuple[int, ...]
    """The rows that have a weight and are not served."""
    shortfall: str
    """Why those rows are not served, for the user. It is empty if all are."""
    steps: tuple[Step, ...]
    """From one configuration up to a few more than were allowed, while each gains something."""


def select(rows: Sequence[Row], max_configs: int | None) -> Selection:
    """Serving every problem comes first, and the weighted geometric mean of the costs second."""
    if max_configs is not None and max_configs < 1:
        raise StudyError(f"should be 1 or more, not {max_configs}", "search.max_configs")
    cells = Cells.of(rows)
    subsets = Subsets(cells)
    passed = np.zeros(len(rows), dtype=bool)
    passed[cells.row[np.isfinite(cells.regret)]] = True
    hopeless = np.flatnonzero(~passed & (cells.weights > 0)).tolist()
    chain: list[list[int]] = [[]]
    certain = True
    for count in range(1, (max_configs + FURTHER_STEPS if max_configs else MAX_STEPS) + 1):
        if (kept := subsets.grown(chain[-1])) == chain[-1]:
            break
        kept = subsets.swapped(kept)
        if count == max_configs:
            kept = subsets.restarted(kept)
            if subsets.outcome(kept)[1] > len(hopeless):
                cover, certain = subsets.covering(count)
                kept = subsets.swapped(cover) if cover else kept
        chain.append(kept)
    kept = chain[: max_configs + 1][-1] if max_configs else _winners(cells, chain[-1])
    serving = _serving(cells, kept)
    load = dict.fromkeys(sorted(kept), 0.0)
    for column, weight in zip(serving, cells.weights, strict=True):
        if column is not None:
            load[column] += weight
    useful = sorted((column for column in load if load[column]), key=lambda column: -load[column])
    serving = _serving(cells, useful)
    uncovered = [at for at, row in enumerate(rows) if row.weight and serving[at] is None]
    steps = tuple(Step(n, *subsets.outcome(kept)) for n, kept in enumerate(chain) if n)
    return Selection(
        tuple(cells.configs[column] for column in useful),
        tuple(None if column is None else cells.configs[column] for column in serving),
        subsets.outcome(useful)[0],
        tuple(uncovered),
        _shortfall(rows, hopeless, uncovered, len(kept), certain, steps),
        steps,
    )


def _winners(cells: Cells, kept: list[int]) -> list[int]:
    """Adds a cheapest column of each row that does not have one of its own among `kept`."""
    wins = (cells.regret == 0) & (cells.weights[cells.row] > 0)
    wins &= ~np.isin(cells.row, cells.row[wins & np.isin(cells.column, kept)])
    one_each = dict(zip(cells.row[wins].tolist(), cells.column[wins].tolist(), strict=True))
    return [*kept, *sorted(set(one_each.values()))]


def _serving(cells: Cells, kept: list[int]) -> list[int | None]:
    """Of equally cheap columns, the earlier in `kept` serves."""
    place = {column: at for at, column in enumerate(kept)}
    usable = np.isin(cells.column, kept) & np.isfinite(cells.regret)
    row, column = cells.row[usable].tolist(), cells.column[usable].tolist()
    worst_first = np.lexsort((np.array([place[one] for one in column]), cells.regret[usable]))[::-1]
    best = {row[at]: column[at] for at in worst_first.tolist()}
    return [best.get(at) for at in range(len(cells.weights))]


def _shortfall(
    rows: Sequence[Row],
    hopeless: list[int],
    uncovered: list[int],
    count: int,
    certain: bool,
    steps: Sequence[Step],
) -> str:
    def named(numbers: list[int]) -> str:
        more = f" and {len(numbers) - MAX_NAMED:,} more" if len(numbers) > MAX_NAMED else ""
        return "; ".join(str(Config(rows[at].problem)) for at in numbers[:MAX_NAMED]) + more

    sentences = [f"No configuration has passed on {named(hopeless)}."] if hopeless else []
    if left_out := sorted(set(uncovered) - set(hopeless)):
        subject = "single configuration" if count == 1 else f"set of {count} configurations"
        verb = "has passed" if certain else "was found that has passed"
        enough = (f" to {step.count}" for step in steps if step.uncovered == len(hopeless))
        sentences.append(
            f"No {subject} {verb} on every {'other ' * bool(hopeless)}problem, which leaves out "
            f"{named(left_out)}. Raise max_configs{next(enough, '')}, or measure more."
        )
    return " ".join(sentences)
