"""The result of a study of several problems: the configurations that are kept, and where."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import TypeAdapter

from autotune.model import Config, Finalist
from autotune.store import schema


@dataclass(frozen=True)
class Entry:
    """One problem of a portfolio."""

    problem: Config
    weight: float
    """It is 0 for a size between the problems, which was only checked."""
    search: str | None = None
    """The fingerprint of its search, unless it could not even be tried."""
    served: Finalist | None = None
    failure: str | None = None
    """Why it was left out, if it was."""
    judged_by: str = ""
    """A digest of its own terms, and of the constraints."""


@dataclass(frozen=True)
class Portfolio:
    device: str
    terms: str
    """A digest of the problems, their weights and `max_configs`."""
    entries: tuple[Entry, ...]
    kind: Literal["winner", "baseline", "unconfirmed", "none"] = "none"
    configs: tuple[Config, ...] = ()
    """The one that serves the most weight comes first."""
    speedup_interval: tuple[float, float] | None = None
    shares: tuple[tuple[int, float], ...] = ()
    """For some numbers of configurations, how close they come to each problem's best."""
    warnings: tuple[str, ...] = ()
    rule: dict[str, Any] | None = None
    """What picks one of the configurations for any problem, as `dispatch.Rule` stores it."""
    trials: int = 0
    """How many trials it was chosen from."""

    @property
    def problems(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.weight]

    @property
    def speedup(self) -> float | None:
        """The weighted geometric mean over the problems that are served."""
        gains = [(e.weight, e.served.speedup) for e in self.problems if e.served]
        if not gains or not all(gain for _, gain in gains):
            return None
        total = sum(weight * math.log(gain or 1) for weight, gain in gains)
        return math.exp(total / sum(weight for weight, _ in gains))


_PORTFOLIO = TypeAdapter(Portfolio)


def portfolios(connection: sa.Connection) -> list[Portfolio]:
    """The one that was run last comes first."""
    query = sa.select(schema.portfolios.c.content).order_by(schema.portfolios.c.id.desc())
    return list(map(_PORTFOLIO.validate_python, connection.scalars(query)))


def save_portfolio(connection: sa.Connection, portfolio: Portfolio) -> None:
    row = {"device": portfolio.device, "terms": portfolio.terms}
    insert = schema.portfolios.insert().prefix_with("OR REPLACE")
    connection.execute(insert, row | {"content": _PORTFOLIO.dump_python(portfolio)})
    connection.commit()
