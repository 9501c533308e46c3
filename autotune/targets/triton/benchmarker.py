"""Deals with a `do_bench` that only wraps Triton's default benchmarker.

fla-core gives one to every kernel, to free the device's stack memory afterwards. Such a function
says nothing about how to time, and the default benchmarker takes 125 ms for each timing.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import triton.testing

T = TypeVar("T")
_QUANTILES = (0.5, 0.2, 0.8)


def only_wraps_default(do_bench: Callable[..., object]) -> bool:
    """Whether it hands the launch to the driver's benchmarker once, and returns the answer."""
    # Any other function is spared a call that Triton would not have made.
    if "get_benchmarker" in getattr(getattr(do_bench, "__code__", None), "co_names", ()):
        with suppress(Exception):
            figures = [1.0] * len(_QUANTILES)
            results, answer = _call(do_bench, lambda: None, figures)
            return len(results) == 1 and answer is figures
    return False


def run_inside(do_bench: Callable[..., object], work: Callable[[], T]) -> T:
    """Has such a wrapper call `work` in the benchmarker's place, so that it still does its job."""
    (result,), _ = _call(do_bench, work, [1.0] * len(_QUANTILES))
    return result


def _call(
    do_bench: Callable[..., object], work: Callable[[], T], figures: list[float]
) -> tuple[list[T], object]:
    """Returns what each call of `work` has returned, and then what `do_bench` has."""
    default, results = triton.testing.do_bench, []

    def launch() -> None:
        raise RuntimeError("this do_bench times the launch in its own way")

    def benchmarker(call: Callable[[], object], *args: Any, **kwargs: Any) -> object:
        if call is not launch or args or kwargs != {"quantiles": _QUANTILES}:
            return default(call, *args, **kwargs)
        results.append(work())
        return figures

    # A driver looks this up whenever it is asked for its benchmarker.
    triton.testing.do_bench = benchmarker
    try:
        return results, do_bench(launch, quantiles=_QUANTILES)
    finally:
        triton.testing.do_bench = default
