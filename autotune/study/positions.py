"""Where a value is among a parameter's values, however many those are."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from autotune.model import Value

# A longer list is usually a range, in which bisection saves making a large dict.
MAX_SHORT = 10_000


class Positions:
    """Maps a value to its index. Unlike in a dict, 1, 1.0 and true are three values."""

    def __init__(self, values: Sequence[Value]) -> None:
        self._values = values
        self._by_type: dict[type, dict[Value, int]] = {}

    def __getitem__(self, value: Value) -> int:
        kind = type(value)
        if kind not in self._by_type:
            if len(self._values) > MAX_SHORT:
                with suppress(TypeError, IndexError):
                    found = self._values[at := bisect_left(self._values, value)]
                    if type(found) is kind and found == value:
                        return at
            self._by_type[kind] = {v: at for at, v in enumerate(self._values) if type(v) is kind}
        return self._by_type[kind][value]

    @cached_property
    def objects(self) -> NDArray[np.object_]:
        """The values, for looking up many indices at once."""
        return np.array(self._values, dtype=object)

    def nearest(self, value: Value) -> int | None:
        """The index of this text or of the closest number, if there is one."""
        try:
            return self[value]
        except KeyError:
            if isinstance(value, str):
                return None
        gaps = np.abs(self._numbers - value)
        closest = int(gaps.argmin())
        return closest if gaps[closest] < np.inf else None

    @cached_property
    def _numbers(self) -> NDArray[np.float64]:
        return np.array([np.inf if isinstance(v, str) else v for v in self._values], dtype=float)
