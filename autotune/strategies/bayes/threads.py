"""Keeps linear algebra on the calling thread.

The matrices here are too small to gain from more, and OpenBLAS's threads spin while they wait,
on cores that the builders or the timed program need.
"""

import ctypes
import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

# numpy and scipy each bring their own copy of the library.
_LINKED_MODULES = ("numpy.linalg._umath_linalg", "scipy.linalg._flapack")


@cache
def _setters() -> list[Callable[[int], int]]:
    """Each takes a thread count and returns the previous one. Other libraries are left alone."""
    setters: list[Callable[[int], int]] = []
    for name in _LINKED_MODULES:
        with suppress(ImportError, OSError, AttributeError):
            library = ctypes.CDLL(importlib.import_module(name).__file__)
            setters.append(library.openblas_set_num_threads_local)
    return setters


@contextmanager
def one_thread() -> Iterator[None]:
    previous = [(setter, setter(1)) for setter in _setters()]
    try:
        yield
    finally:
        for setter, count in reversed(previous):
            setter(count)
