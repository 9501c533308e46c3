"""What a dispatcher can return, and untuned sizes to check that on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise, zip_longest
from typing import Any

from autotune.dispatch.dispatcher import Dispatcher
from autotune.dispatch.validity import Problem
from autotune.model import Config

MAX_PROPOSALS = 2000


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


def sizes_between(dispatcher: Dispatcher, count: int) -> list[Problem]:
    """Untuned problems within the tuned range, which take turns among the kept configurations.

    Each is a tuned problem with one size changed. Those across which the choice changes come
    first, because a timing there also shows which way to round.
    """
    tuned = [row.problem for row in dispatcher.rows.values() if row.weight]
    tuned = tuned[:: len(tuned) // MAX_PROPOSALS + 1]
    by_config: dict[Config, list[tuple[tuple[bool, int], Problem]]] = {}
    for name in dispatcher.rounding:
        values: list[Any] = sorted({problem[name] for problem in tuned})
        next_up = dict(pairwise(values))
        for problem in (problem for problem in tuned if problem[name] in next_up):
            above = next_up[problem[name]]
            is_same = dispatcher.choose(problem) == dispatcher.choose({**problem, name: above})
            for turn, size in enumerate(_inside(problem[name], above, dispatcher.kinds[name])):
                proposal = {**problem, name: size}
                if not dispatcher.row_of(proposal) and (config := dispatcher.choose(proposal)):
                    by_config.setdefault(config, []).append(((is_same, turn), proposal))
    queues = [sorted(queue, key=lambda entry: entry[0]) for queue in by_config.values()]
    in_turn = (entry[1] for entry in chain(*zip_longest(*queues)) if entry)
    return list({Config(problem): problem for problem in in_turn}.values())[:count]


def _inside(below: Any, above: Any, kind: type) -> Iterator[Any]:
    """An odd size finds missing bounds checks. The middle one tends to keep constraints."""
    if kind is float:
        yield below / 2 + above / 2
        return
    for size in (below + (above - below) // 4 | 1, (below + above) // 2):
        if below < size < above:
            yield size
