"""The map of which configuration serves which problem, for the terminal and the page alike."""

from dataclasses import dataclass
from string import ascii_uppercase

from autotune.model import Config, spell
from autotune.report.problems.overview import Overview
from autotune.store.portfolios import Entry

MAX_COLUMNS = 6
LEAST_FOR_GRID = 9


@dataclass(frozen=True)
class ProblemMap:
    corner: str
    """The names of the values that head the rows."""
    columns: list[str]
    """There is only one, without a heading, unless the problems form a grid."""
    rows: list[tuple[str, list[Entry | None]]]


def letters(overview: Overview) -> dict[Config, str]:
    """A short name for each kept configuration."""
    rounds = (divmod(number, len(ascii_uppercase)) for number in range(len(overview.configs)))
    names = (f"{ascii_uppercase[place]}{round or ''}" for round, place in rounds)
    return dict(zip(overview.configs, names, strict=True))


def problem_map(overview: Overview) -> ProblemMap:
    entries, names = overview.portfolio.problems, overview.names
    down = max(names, key=lambda name: len({entry.problem[name] for entry in entries}), default="")

    def place(entry: Entry) -> tuple[str, str]:
        across = Config({name: entry.problem[name] for name in names if name != down})
        return spell(entry.problem[down]), str(across)

    if len(entries) >= LEAST_FOR_GRID and len(names) > 1:
        cells = {place(entry): entry for entry in entries}
        rows, columns = (list(dict.fromkeys(side)) for side in zip(*cells, strict=True))
        if len(columns) <= MAX_COLUMNS and 2 * len(cells) > len(rows) * len(columns):
            grid = [(row, [cells.get((row, column)) for column in columns]) for row in rows]
            return ProblemMap(down, columns, grid)
    return ProblemMap("", [""], [(overview.label(entry.problem), [entry]) for entry in entries])
