"""Which ranges are worth widening. `benchmarks/advice.py` back-tests this advice."""

from collections.abc import Mapping, Sequence

from autotune.model import Config, Value

AS_GOOD = 1.02
"""A trial that costs less than this many times the winner's cost is about as good."""


def worth_widening(
    winner: Config, parameters: Mapping[str, Sequence[Value]], ratios: Mapping[Config, float]
) -> list[str]:
    """The parameters whose winning value ends their range, and is clearly better than the rest.

    `ratios` gives the cost of other trials, divided by the winner's.
    """
    as_good = [config for config, ratio in ratios.items() if ratio < AS_GOOD]
    return [
        name
        for name, values in parameters.items()
        if name in winner
        and _is_at_edge(winner[name], values)
        # If another value does as well, the results have stopped improving towards the edge.
        # A trial in which the parameter is inactive says nothing about that.
        and all(config[name] == winner[name] for config in as_good if name in config)
    ]


def _is_at_edge(chosen: Value, values: Sequence[Value]) -> bool:
    numbers = [value for value in values if not isinstance(value, bool | str)]
    if len(numbers) < 3 or isinstance(chosen, bool):
        return False
    # A few numbers that count from 0 usually name modes, and then there is nothing beyond them.
    if len(numbers) < 5 and sorted(numbers) == list(range(len(numbers))):
        return False
    # Most parameters are sizes or counts, which cannot go below 1.
    return chosen == max(numbers) or chosen == min(numbers) > 1
