"""Spoiled copies of a program's right result, which a check that works must reject."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from autotune.formats.numbers import LISTED_NUMBER, NUMBER, NumberError, read_number
from autotune.targets.audit import SMALL_ERROR
from autotune.targets.command.tolerance import has_lists

SAMPLE_BYTES = 2**15
SAMPLE_PIECES = 16
SAMPLE_ELEMENTS = 100_000
HEAD_BYTES = 2**18
MANY = 8
HALF_ZEROS = "a result whose later part is all zeros"

VERDICT = re.compile(
    r"\b(pass|ok|succe|correct|valid|verif|true|yes|match|equal|same|identical|good|right|"
    r"converged|no err)",
    re.I,
)
"""A program that prints such a word has checked its own result."""
RESIDUAL = re.compile(r"err|resid|diff|delta|deviat|mismatch|\br?mse\b|\brms\b|fail|wrong", re.I)
"""A figure with such a name is meant to be small, so a tolerance may well exceed it."""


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
        self.has_fractions = bool(fractions)
        self.values = fractions or found
        self._real = {p: n for p, n in self.values.items() if n and math.isfinite(n)}

    def _read(self, place: int) -> dict[int, float]:
        try:
            return {place: float(read_number(self._pieces[place], "thousands"))}
        except NumberError:
            return {}

    def spoiled(self) -> Iterator[tuple[str, str]]:
        """Yields each copy with words for what was done to it, as `check_warning` takes them."""
        if not self._real:
            return
        yield "a result that is all zeros", self._with(list(self._real), lambda _: 0)
        typical = sorted(self._real, key=lambda p: abs(self._real[p]))[len(self._real) // 2]
        if not self.has_fractions and len(self._real) < MANY:
            typical = max(self._real)  # Among a few integers, the answer usually comes last.
        how = f"{_slightly_off(self._real[typical]):.6g} in place of {self._pieces[typical][:40]}"
        yield how, self._with([typical], _slightly_off)

    def spoiled_broadly(self) -> Iterator[tuple[str, str]]:
        """These are for a check that may rightly skip a number here and there."""
        places = list(self._real)
        if places:
            yield "a result that is all zeros", self._with(places, lambda _: 0)
            how = f"a result in which every number is off by {SMALL_ERROR:.0%}"
            yield how, self._with(places, _slightly_off)
        if len(places) >= 2 * MANY:
            yield HALF_ZEROS, self._with(places[len(places) // 2 :], lambda _: 0)

    def _with(self, places: list[int], change: Callable[[float], float]) -> str:
        pieces = self._pieces.copy()
        for place in places:
            number = change(self._real[place])
            is_whole = pieces[place].lstrip("-").isdigit()
            pieces[place] = str(int(number)) if is_whole else repr(float(number))
        return "".join(pieces)


def _slightly_off(number: float) -> float:
    return number * (1 - SMALL_ERROR)


def spoiled_array(content: bytes, dtype: str) -> tuple[bytes, list[tuple[str, bytes]]]:
    """An even sample of the numbers, and spoiled copies of that."""
    import numpy as np

    from autotune.targets.device.checking.spoiling import blanks, small_error

    array = np.frombuffer(content, dtype, len(content) // np.dtype(dtype).itemsize)
    sample = array[:: len(array) // SAMPLE_ELEMENTS | 1].copy()
    copies = [*blanks(sample), *small_error(sample)] if len(sample) else []
    return sample.tobytes(), [(how, copy.tobytes()) for how, copy in copies]


def spoiled_files(right: Path, *, has_expected: bool) -> Iterator[tuple[str, tuple[bytes, int]]]:
    """Each copy is its first bytes and its size, and the rest of it is zeros.

    A program that is given no expected result may mean to look at only a part of the file.
    """
    size = right.stat().st_size
    with right.open("rb") as file:
        head = file.read(HEAD_BYTES)
        file.seek(size // 2)
        middle = file.read(HEAD_BYTES)
    if (head + middle).strip(b"\0"):
        yield "a file of zero bytes", (b"", size)
    text = head.decode(errors="surrogateescape")
    is_binary = b"\0" in head or bool(re.search("[\udc80-\udcff]", text[:-4]))
    is_report = size < 2000 and (VERDICT.search(text) or RESIDUAL.search(text))
    if has_expected and is_binary and 2 * middle.count(0) < len(middle):
        yield HALF_ZEROS, (head[: size // 16 * 8], size)
    elif has_expected and not is_binary and size == len(head) and not is_report:
        for how, copy in Numbers(text).spoiled_broadly():
            content = copy.encode(errors="surrogateescape")
            yield how, (content, len(content))
