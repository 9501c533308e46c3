"""Two questions that are asked of every study before its search, each by one mechanism.

Can the check fail? It is shown spoiled copies of a right result, and must reject each of them.
Does each parameter take effect? Changing it alone must change what is built or run.
"""

import itertools
import math
import random
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from autotune.model import Config, Value
from autotune.study.conditions import Conditions

T = TypeVar("T")

SMALL_ERROR = 0.1
"""A check is too loose if it lets a typical value be wrong by this share."""
CONTEXTS = 64
"""A parameter may matter only beside certain others, so it is varied in this many contexts."""
MIN_CONTEXTS = 8
MAX_VALUES = 12


def check_warning(
    subject: str, spoiled: Iterable[tuple[str, T]], accepts: Callable[[T], bool], cause: str
) -> str | None:
    """Words a warning for the first spoiled result that the check accepts, if there is one.

    Each result comes with the end of the sentence "It passes ...", the grossest first. `cause` is
    the likely reason with its remedy, in full sentences.
    """
    for how, result in spoiled:
        if accepts(result):
            return f"The check of {subject} cannot be trusted: it passes {how}. {cause}"
    return None


def idle_parameters(
    parameters: Mapping[str, Sequence[Value]],
    working: Config,
    effect: Callable[[Config], Hashable],
    contexts: int = CONTEXTS,
    *,
    budget_s: float = math.inf,
) -> list[str]:
    """The parameters whose value never changes `effect`, which stands for what is built and run.

    A parameter that does matter usually shows it at once, next to the `working` configuration.
    No further contexts are tried once this has taken `budget_s` of processor time.
    """

    def matters(name: str, context: Config) -> bool:
        first = effect(context)
        others = (value for value in spread(parameters[name]) if value != context[name])
        return any(effect(Config({**context, name: value})) != first for value in others)

    idle = [name for name, values in parameters.items() if len(values) > 1]
    deadline = time.process_time() + budget_s
    for tried, context in enumerate(_contexts(parameters, working, contexts), 1):
        idle = [name for name in idle if not matters(name, context)]
        if not idle or (tried >= MIN_CONTEXTS and time.process_time() > deadline):
            break
    return idle


def idle_where_active(
    conditions: Conditions,
    working: Config,
    effect: Callable[[Config], Hashable],
    contexts: int = CONTEXTS,
    *,
    budget_s: float = math.inf,
) -> list[str]:
    """Like `idle_parameters`, but a conditional parameter is judged only where it is active."""

    def idle(start: Config, contexts: int) -> list[str]:
        return idle_parameters(
            conditions.parameters,
            conditions.completed(start),
            lambda config: effect(conditions.active(config)),
            contexts,
            budget_s=budget_s,
        )

    def is_idle(name: str) -> bool:
        start = where_active(conditions, working, name)
        return start is not None and (start == working or name in idle(start, 1))

    return list(filter(is_idle, idle(working, contexts)))


def where_active(conditions: Conditions, working: Config, name: str) -> Config | None:
    """A configuration like the `working` one that has this parameter, if one can be found."""
    return next((config for config in switched(conditions, working, name) if name in config), None)


def switched(conditions: Conditions, working: Config, name: str) -> Iterator[Config]:
    """The `working` configuration with other values of whatever decides if `name` is active."""
    whole = conditions.completed(working)
    deciding = {other: conditions.parameters[other] for other in conditions.deciding([name])}
    return (conditions.active({**whole, **c}) for c in _contexts(deciding, whole, 8 * CONTEXTS))


def _contexts(
    parameters: Mapping[str, Sequence[Value]], working: Config, count: int
) -> Iterator[Config]:
    """All configurations if there are at most `count`, and otherwise a sample."""
    yield working
    rng, seen = random.Random(0), {working}
    rows: Iterable[Sequence[Value]]
    if math.prod(map(len, parameters.values())) <= count:
        rows = list(itertools.product(*parameters.values()))
        rng.shuffle(rows)
    else:
        rows = ([rng.choice(values) for values in parameters.values()] for _ in range(count - 1))
    for row in rows:
        context = Config(dict(zip(parameters, row, strict=True)))
        if context not in seen:
            seen.add(context)
            yield context


def spread(values: Sequence[Value]) -> list[Value]:
    """A few values from all over a list, starting with its two ends."""
    step = -(-len(values) // MAX_VALUES)
    return [values[-1], *values[:-1:step]]
