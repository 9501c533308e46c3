"""Keeps linear algebra on the calling thread.

The matrices here are too small to gain from more, and a BLAS's threads spin while they wait, on
cores that the builders or the timed program need.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# Finding the loaded libraries takes milliseconds, so it is done once.
_controller = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield
