"""How many times slower each unit is now than at the start of the study."""

from collections.abc import Iterable

from autotune.store.records import Reading


class Slowdowns:
    """Only the drift monitor changes these. Everything else reads them."""

    def __init__(self, readings: Iterable[Reading]) -> None:
        self._of_unit = {reading.unit: reading.slowdown for reading in readings}

    def of(self, unit: str) -> float:
        return self._of_unit.get(unit, 1.0)

    @property
    def largest(self) -> float:
        return max(self._of_unit.values(), default=1.0)

    def set(self, unit: str, slowdown: float) -> None:
        self._of_unit[unit] = slowdown
