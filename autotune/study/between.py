"""Sizes between the tuned ones, on which the configurations that a dispatcher keeps are checked."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from autotune.model import Config, Value

T = TypeVar("T")
MAX_GAPS = 24


def sizes_between(
    weights: Mapping[Config, float], recorded: Sequence[Config] | None = None
) -> list[list[Config]]:
    """For each gap between neighbouring problems, the sizes to try until the target can run one.

    A recording can run only the sizes that it has `recorded`.
    """
    problems, gaps = list(weights), []
    for problem in _spread(problems, 2 * MAX_GAPS):
        if other := _neighbour(problem, problems):
            sizes = _inside(problem, other) if recorded is None else recorded
            inside = (s for s in sizes if lies_among(s, [problem, other]))
            gap = [size for size in dict.fromkeys(inside) if size not in weights][:2]
            if gap and gap not in gaps:  # Two problems may be each other's neighbour.
                gaps.append(gap)
    return _spread(gaps, MAX_GAPS)


def lies_among(size: Config, problems: Sequence[Config]) -> bool:
    """Whether each of its values is within the range of the problems that differ only in size."""
    alike = [problem for problem in problems if _differences(size, problem)]
    return bool(alike) and all(
        any(p[name] == own for p in alike)
        or min(int(p[name]) for p in alike) < int(own) < max(int(p[name]) for p in alike)
        for name, own in size.items()
    )


def distance(left: Mapping[str, Value], right: Mapping[str, Value]) -> float:
    """Sizes differ by their ratio, and any other difference counts as a large one."""
    pairs = ((own, right[name]) for name, own in left.items() if own != right[name])
    return sum(abs(math.log(int(a) / int(b))) if _are_sizes(a, b) else 10.0 for a, b in pairs)


def _spread(items: list[T], most: int) -> list[T]:
    return items[:: math.ceil(len(items) / most) or 1]


def _are_sizes(*values: Value) -> bool:
    return all(type(value) is int and value > 0 for value in values)


def _differences(one: Config, other: Config) -> list[int]:
    """By how much each differing size of `other` is larger. Empty if anything else differs."""
    pairs = [(own, other[name]) for name, own in one.items() if own != other[name]]
    is_size = all(type(value) is int and value >= 0 for pair in pairs for value in pair)
    return [int(theirs) - int(own) for own, theirs in pairs] if is_size else []


def _neighbour(problem: Config, problems: Sequence[Config]) -> Config | None:
    """The nearest larger problem. In a log, one size often rises as another falls, and a problem
    that has neither a larger nor a smaller one takes the nearest of the others."""
    steps = {other: own for other in problems if (own := _differences(problem, other))}
    larger = [other for other, own in steps.items() if min(own) > 0]
    has_smaller = any(max(own) < 0 for own in steps.values())
    able = larger if larger or has_smaller else steps
    return min(able, key=lambda other: distance(problem, other), default=None)


def _inside(one: Config, other: Config) -> Iterator[Config]:
    """An odd size comes first, because no tile divides it. Some kernels take only a round one."""
    ends = {n: sorted([int(own), int(other[n])]) for n, own in one.items() if own != other[n]}
    odd = {n: min(math.isqrt(max(low, 1) * high) | 1, high) for n, (low, high) in ends.items()}
    yield Config({**one, **odd})
    yield Config({**one, **{name: sum(pair) // 2 for name, pair in ends.items()}})
