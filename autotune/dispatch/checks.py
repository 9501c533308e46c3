"""What a dispatcher can return, so that the caller can check it."""

from collections.abc import Iterable
from dataclasses import dataclass

from autotune.dispatch.dispatcher import Dispatcher
from autotune.dispatch.validity import Problem
from autotune.model import Config


@dataclass(frozen=True)
class Route:
    config: Config
    problem: Problem
    fallback: bool
    """Whether it serves only similar problems, on which a better one breaks a constraint."""
    passed: bool
    """Whether the dispatcher's rows say that it has passed on this problem."""


def routes(dispatcher: Dispatcher, between: Iterable[Problem] = ()) -> list[Route]:
    """Each choice and each fall-back, on the tuned problems and on those `between`."""
    found = []
    for problem in [*(row.problem for row in dispatcher.rows.values()), *between]:
        numbers = dispatcher.reachable(dispatcher.numbers(problem))
        row = dispatcher.row_of(problem)
        for place, config in enumerate(dispatcher.configs[number] for number in numbers):
            found.append(Route(config, problem, place > 0, bool(row and config in row.costs)))
    return found
