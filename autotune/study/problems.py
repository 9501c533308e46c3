"""The `[[problems]]` of a study: the inputs that it is tuned for together."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from autotune.errors import StudyError, located
from autotune.model import Config, Value
from autotune.study.fields import by_device
from autotune.study.values import parameter_values, value

MAX_PROBLEMS = 10_000
WEIGHT = "weight"
FILE = "from"
"""The key of a CSV file. No problem value can have this name, because Python keeps it."""

ForDevices = Value | dict[str, Value]


@dataclass(frozen=True)
class Problem:
    values: Mapping[str, ForDevices]
    """These override the `[problem]` table."""
    weight: float = 1.0


@dataclass(frozen=True)
class ProblemsEntry:
    """One `[[problems]]` table. Its lists multiply out, with each other and with a file's rows."""

    choices: Mapping[str, Sequence[ForDevices]]
    weight: float = 1.0
    file: str | None = None

    @classmethod
    def read(cls, raw: object) -> "ProblemsEntry":
        if not isinstance(raw, dict):
            raise StudyError(f"should be a table such as {{ n = [64, 128] }}, not {raw!r:.80}")
        choices = {}
        for name in (name for name in raw if name not in (WEIGHT, FILE)):
            with located(key=name):
                choices[name] = _choices(raw[name])
        if not isinstance(file := raw.get(FILE), str | None):
            raise StudyError(f'`{FILE}` names one CSV file, as in {FILE} = "shapes.csv"')
        return cls(choices, read_weight(raw.get(WEIGHT, 1)), file)

    @property
    def count(self) -> int:
        return math.prod(map(len, self.choices.values()))

    def problems(self, rows: Sequence[Problem]) -> Iterator[Problem]:
        for row, chosen in product(rows, product(*self.choices.values())):
            own = dict(zip(self.choices, chosen, strict=True))
            yield Problem({**row.values, **own}, row.weight * self.weight)


def _choices(raw: object) -> Sequence[ForDevices]:
    if isinstance(raw, dict) and not raw.keys() & {"gpu", "cpu"}:
        return parameter_values(raw)
    if raw == []:
        raise StudyError("give at least one value")
    return list(map(by_device(value), raw if isinstance(raw, list) else [raw]))


def read_weight(raw: object) -> float:
    if isinstance(raw, bool) or not isinstance(raw, int | float) or not 0 < raw < 1e100:
        raise StudyError(f"a `{WEIGHT}` is one number above 0, not {raw!r:.80}")
    return float(raw)


def refuse_too_many(count: int) -> None:
    if count > MAX_PROBLEMS:
        raise StudyError(
            f"these are {count:,} problems, and a study has at most {MAX_PROBLEMS:,}. Keep the "
            "most frequent ones, or round the sizes; a dispatcher serves the sizes between"
        )


def merged(weighted: Iterable[tuple[Mapping[str, Value], float]]) -> dict[Config, float]:
    """A problem that is given more than once has the sum of its weights."""
    weights: dict[Config, float] = {}
    for values, weight in weighted:
        problem = Config(values)
        weights[problem] = weights.get(problem, 0.0) + weight
    return weights


def varying(problems: Sequence[Mapping[str, Value]]) -> list[str]:
    """The names whose values differ between these problems."""
    return [n for n, first in problems[0].items() if any(p[n] != first for p in problems)]
