"""The launches of the pulse search, for the in-process study and the stand-alone program alike."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from survey import CAPACITY, Survey

Launch = dict[str, Any]

_PULSES = ["count", "places", "powers", f"uint32({CAPACITY})"]
_COMPUTED = 2  # the value of `computed` in fft.h


def launches(config: Mapping[str, int], **problem: Any) -> dict[str, Any]:
    return Plan(Survey.of(problem), **config).described()


@dataclass(frozen=True)
class Plan:
    survey: Survey
    unroll: int
    ffa_block: int
    ffa_block_fetch: int
    fetch_x: int
    fetch_y: int
    compare_x: int
    fft_radix: int
    fft_local_radix: int
    fft_group: int

    def __post_init__(self) -> None:
        points = self.fft_group * self.fft_local_radix
        rules = {
            "-unroll is 2 or more": self.unroll >= 2,
            "-ffa_block is even and below 32768": self.ffa_block in range(2, 32768, 2),
            "-ffa_block_fetch divides -ffa_block": (
                self.ffa_block_fetch > 0 and self.ffa_block % self.ffa_block_fetch == 0
            ),
            "-tune takes sizes of 1 or more": min(self.fetch_x, self.fetch_y, self.compare_x) > 0,
            "the global radix is 32, 64, ... or 512": self.fft_radix in (32, 64, 128, 256, 512),
            "the local radix is 4, 8, 16 or 32": self.fft_local_radix in (4, 8, 16, 32),
            "the FFT's group size is a power of two, 32 or more": (
                self.fft_group >= 32 and self.fft_group.bit_count() == 1
            ),
            "group size times local radix is between 4 global radices and a chunk": (
                4 * self.fft_radix <= points <= self.survey.length
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(f"the search needs that {rule}")

    def described(self) -> dict[str, Any]:
        survey = self.survey
        transforms = min(self.unroll, survey.chunks) * survey.dispersions
        work = [max(transforms, survey.chunks), survey.length]
        complex_shapes = {"spectra": [survey.chunks, survey.length]}
        complex_shapes |= {self._work(step): work for step in range(len(self._radices) - 1)}
        real_shapes = {
            "run_sums": [survey.chunks, survey.dispersions, survey.length // self._run],
            "series": [self._quartets, survey.bins, 4],
            "profiles": [survey.dispersions, self._slots, survey.phases],
        }
        return {
            "launches": [*self._forward(), *self._single_pulses(), *self._repetitive_pulses()],
            "scratch": {
                name: {"dtype": dtype, "shape": shape}
                for dtype, shapes in (("complex64", complex_shapes), ("float32", real_shapes))
                for name, shape in shapes.items()
            },
        }

    @property
    def _radices(self) -> list[int]:
        """What is left over goes in the middle, if there is one: the fused passes do more work."""
        radices, left = [], self.survey.length
        while left > 1:
            radices.append(min(self.fft_radix, left))
            left //= radices[-1]
        if len(radices) > 2:
            radices.insert(1, radices.pop())
        return radices

    @property
    def _run(self) -> int:
        """How many adjacent samples a work-item can search within the last pass."""
        points = min(self.fft_local_radix, self._radices[-1])
        return min(points, self.fft_group * points // self._radices[-1])

    @property
    def _quartets(self) -> int:
        """Dispersions are folded four at a time."""
        return -(-self.survey.dispersions // 4)

    @property
    def _slots(self) -> int:
        return min(self.ffa_block, self.survey.periods)

    def _forward(self) -> Iterator[Launch]:
        survey, last = self.survey, len(self._radices) - 1
        yield self._plain_pass(0, self._work(0), "samples", survey.chunks, survey.kept)
        for step in range(1, last + 1):
            target = "spectra" if step == last else self._work(step)
            yield self._plain_pass(step, target, self._work(step - 1), survey.chunks, survey.length)

    def _single_pulses(self) -> Iterator[Launch]:
        survey, last = self.survey, len(self._radices) - 1
        for first in range(0, survey.chunks, self.unroll):
            count = min(self.unroll, survey.chunks - first) * survey.dispersions
            args = [self._work(0), "spectra", *_uints(first, survey.dispersions, survey.rate_step)]
            yield self._pass("dedisperse", 0, count, args)
            for step in range(1, last):
                source = self._work(step - 1)
                yield self._plain_pass(step, self._work(step), source, count, survey.length)
            args = ["run_sums", self._work(last - 1), *_uints(first, survey.dispersions)]
            args += ["single_thresholds", *_PULSES]
            narrow = self._pass("find_narrow_pulses", last, count, args, RUN=self._run)
            yield narrow
        args = ["series", "run_sums", *_uints(survey.bins, survey.dispersions)]
        yield {
            "kernel": "find_wide_pulses",
            "global": [survey.bins, survey.dispersions],
            "local": [64, 1],
            "args": [*args, "single_thresholds", *_PULSES],
            "defines": narrow["defines"],
        }

    def _repetitive_pulses(self) -> Iterator[Launch]:
        survey = self.survey
        for start in range(0, survey.periods, self.ffa_block):
            block = survey.trial_periods[start : start + self.ffa_block]
            for slot in range(0, len(block), self.ffa_block_fetch):
                part = block[slot : slot + self.ffa_block_fetch]
                sizes = _uints(survey.dispersions, survey.bins, survey.phases, survey.turns)
                trials = _uints(self._slots, slot, part[0], len(part))
                yield {
                    "kernel": "fetch_folds",
                    "global": [survey.phases, len(part), self._quartets],
                    "local": [self.fetch_x, self.fetch_y, 1],
                    "args": ["profiles", "series", *sizes, *trials],
                }
            sizes = _uints(survey.phases, self._slots, block[0], len(block))
            yield {
                "kernel": "compare_folds",
                "global": [len(block) * survey.phases // 4, survey.dispersions],
                "local": [self.compare_x, 1],
                "args": ["profiles", *sizes, "folded_thresholds", *_PULSES],
            }

    def _plain_pass(self, step: int, target: str, source: str, count: int, distance: int) -> Launch:
        span = math.prod(self._radices[:step])
        # Twiddles are computed, so any buffer can stand in for their table.
        args = [target, "uint32(0)", source, *_uints(0, distance), "samples", *_uints(count)]
        return self._pass("fft_pass", step, count, [*args, "int32(0)"], SPAN=span)

    def _pass(self, kernel: str, step: int, count: int, args: list[str], **defines: int) -> Launch:
        radix, length = self._radices[step], self.survey.length
        shared = {"LENGTH": length, "LOCAL_RADIX": self.fft_local_radix, "WG": self.fft_group}
        return {
            "kernel": kernel,
            "global": [count * length // min(self.fft_local_radix, radix)],
            "local": [self.fft_group],
            "args": args,
            "defines": {**shared, "PAD": 1, "TWIDDLES": _COMPUTED, "RADIX": radix, **defines},
        }

    @staticmethod
    def _work(step: int) -> str:
        return ("even_work", "odd_work")[step % 2]


def _uints(*values: int) -> list[str]:
    return [f"uint32({value})" for value in values]
