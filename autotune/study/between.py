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
    for lower in _spread(problems, 2 * MAX_GAPS):
        above = (other for other in problems if _is_above(other, lower))
        if upper := min(above, key=lambda other: distance(lower, other), default=None):
            sizes = _inside(lower, upper) if recorded is None else recorded
            inside = (s for s in sizes if lies_among(s, [lower, upper]))
            gaps.append([size for size in dict.fromkeys(inside) if size not in weights][:2])
    return _spread([gap for gap in gaps if gap], MAX_GAPS)


def lies_among(size: Config, problems: Sequence[Config]) -> bool:
    return any(_is_above(size, p) for p in problems) and any(_is_above(p, size) for p in problems)


def distance(left: Mapping[str, Value], right: Mapping[str, Value]) -> float:
    """Sizes differ by their ratio, and any other difference counts as a large one."""
    pairs = ((own, right[name]) for name, own in left.items() if own != right[name])
    return sum(abs(math.log(int(a) / int(b))) if _are_sizes(a, b) else 10.0 for a, b in pairs)


def _spread(items: list[T], most: int) -> list[T]:
    return items[:: math.ceil(len(items) / most) or 1]


def _are_sizes(*values: Value) -> bool:
    return all(type(value) is int and value > 0 for value in values)


def _is_above(upper: Config, lower: Config) -> bool:
    pairs = [(own, lower[name]) for name, own in upper.items() if own != lower[name]]
    return bool(pairs) and all(_are_sizes(a, b) and int(a) > int(b) for a, b in pairs)


def _inside(lower: Config, upper: Config) -> Iterator[Config]:
    """An odd size comes first, because no tile divides it. Some kernels take only a round one."""
    ends = {name: (int(low), int(upper[name])) for name, low in lower.items() if low != upper[name]}
    odd = {name: min(math.isqrt(low * high) | 1, high) for name, (low, high) in ends.items()}
    yield Config({**lower, **odd})
    yield Config({**lower, **{name: sum(pair) // 2 for name, pair in ends.items()}})
