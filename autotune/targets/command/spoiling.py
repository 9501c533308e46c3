"""Spoiled copies of a right text, which a check that works must reject."""

import math
import re
from collections.abc import Callable, Iterator

from autotune.formats.numbers import LISTED_NUMBER, NUMBER, NumberError, read_number
from autotune.targets.audit import SMALL_ERROR
from autotune.targets.command.tolerance import has_lists

SAMPLE_BYTES = 2**15
SAMPLE_PIECES = 16


def sample(content: bytes) -> str:
    """The text or, of a long one, lines from all over it."""
    if len(content) > SAMPLE_BYTES:
        starts = range(0, len(content), len(content) // SAMPLE_PIECES)
        pieces = (content[start : start + SAMPLE_BYTES // SAMPLE_PIECES] for start in starts)
        content = b"\n".join(b" ".join(piece.split()[1:-1]) or piece for piece in pieces)
    return content.decode(errors="replace")


class Numbers:
    """The numbers in a text. If it has fractions, its integers are taken for counts and labels."""

    def __init__(self, text: str) -> None:
        self._pieces = (LISTED_NUMBER if has_lists(text) else NUMBER).split(text)
        found: dict[int, float] = {}
        for place in range(1, len(self._pieces), 2):
            if not self._pieces[place - 1][-1:].isalpha():  # Otherwise it is part of a name.
                found |= self._read(place)
        fractions = {p: n for p, n in found.items() if not re.fullmatch(r"-?\d+", self._pieces[p])}
        self.values = fractions or found
        self._real = {p: n for p, n in self.values.items() if n and math.isfinite(n)}

    def _read(self, place: int) -> dict[int, float]:
        try:
            return {place: float(read_number(self._pieces[place], "decimal"))}
        except NumberError:
            return {}

    def spoiled(self, *, every_number: bool = False) -> Iterator[tuple[str, str]]:
        """Yields each copy with words for what was done to it, as `check_warning` takes them."""
        if not self._real:
            return
        yield "a result that is all zeros", self._with(list(self._real), lambda _: 0)
        if every_number:
            how = f"a result in which every number is off by {SMALL_ERROR:.0%}"
            yield how, self._with(list(self._real), _slightly_off)
            return
        typical = sorted(self._real, key=lambda p: abs(self._real[p]))[len(self._real) // 2]
        how = f"{_slightly_off(self._real[typical]):.6g} in place of {self._pieces[typical][:40]}"
        yield how, self._with([typical], _slightly_off)

    def _with(self, places: list[int], change: Callable[[float], float]) -> str:
        pieces = self._pieces.copy()
        for place in places:
            number = change(self._real[place])
            is_whole = pieces[place].lstrip("-").isdigit()
            pieces[place] = str(int(number)) if is_whole else repr(float(number))
        return "".join(pieces)


def _slightly_off(number: float) -> float:
    return number * (1 - SMALL_ERROR)
