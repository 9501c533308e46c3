"""The launches of a batched FFT: which passes, over which slice of the batch, between what."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Launch = dict[str, Any]


def launches(config: Mapping[str, Any], length: int, batch: int, inverse: bool) -> dict[str, Any]:
    if length < 2 or length & (length - 1):
        raise ValueError(f"length must be a power of two, not {length}")
    plan = Plan(length, inverse, config["GLOBAL_RADIX"], config["LOCAL_RADIX"], config["WG"])
    size = min(config["SLICE"] or batch, batch)
    slices = [range(first, min(first + size, batch)) for first in range(0, batch, size)]
    if config["OVERLAP"] and len(plan.radices) == 2:
        return {"launches": list(plan.overlapped(slices))}
    spare = {"spare": {"dtype": "complex64", "shape": [size, length]}}
    return {
        "launches": [launch for transforms in slices for launch in plan.passes(transforms)],
        "scratch": spare if len(plan.radices) > 2 else {},
    }


@dataclass(frozen=True)
class Plan:
    length: int
    inverse: bool
    global_radix: int
    local_radix: int
    group_size: int

    @property
    def radices(self) -> list[int]:
        """The global radix as often as it fits, then what is left."""
        radices, left = [], self.length
        while left > 1:
            radices.append(min(self.global_radix, left))
            left //= radices[-1]
        return radices

    def passes(self, transforms: range) -> Iterator[Launch]:
        signal, spectrum = (f"{name} uint32({transforms.start})" for name in ("x", "y"))
        source, span = signal, 1
        for left, radix in zip(reversed(range(len(self.radices))), self.radices, strict=True):
            # The last pass runs in place, and those before it alternate so as to end in y.
            target = "spare uint32(0)" if left and left % 2 == 0 else spectrum
            args = (
                f"{target} {source} uint32({self.length}) roots uint32({len(transforms)}) "
                f"int32({self.inverse:d})"
            )
            groups = self._groups(radix, transforms)
            yield self._launch("fft_pass", groups, args, RADIX=radix, SPAN=span, OVERLAP=0)
            source, span = target, span * radix

    def overlapped(self, slices: list[range]) -> Iterator[Launch]:
        """Each launch does the second pass of one slice and the first pass of the next."""
        first, second = self.radices
        for ending, beginning in zip([range(0), *slices], [*slices, range(0)], strict=True):
            args = (
                f"y x roots uint32({ending.stop}) uint32({len(ending)}) uint32({len(beginning)}) "
                f"int32({self.inverse:d})"
            )
            groups = self._groups(second, ending) + self._groups(first, beginning)
            yield self._launch("fft_both_passes", groups, args, RADIX=first, OVERLAP=1)

    def _groups(self, radix: int, transforms: range) -> int:
        points_per_group = self.group_size * min(self.local_radix, radix)
        return -(-len(transforms) * self.length // points_per_group)

    def _launch(self, kernel: str, groups: int, args: str, **defines: int) -> Launch:
        return {
            "kernel": kernel,
            "global": groups * self.group_size,
            "local": self.group_size,
            "args": args.split(),
            "defines": {"LENGTH": self.length, **defines},
        }
