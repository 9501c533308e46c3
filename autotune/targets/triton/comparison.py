"""Compares what a launch left in a region with one expected result, on the device."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch

from autotune.targets.triton.regions import INTEGERS, Region, bits
from autotune.targets.triton.tolerance import (
    QUANTISED_SHARE,
    SINGLE,
    STEPS,
    TYPICAL_SHARE,
    Tolerance,
)

CHUNK = 1 << 24
"""This many elements are compared at once, which bounds the memory that it takes."""
BLOCK = 64
SAMPLE = 4096


@dataclass(frozen=True)
class Mismatch:
    reason: str
    is_other_layout: bool
    """Whether it wrote another number of elements, and other values where both wrote."""
    has_same_total: bool
    """Whether its layout differs but its sum does not, as with one partial sum for each block."""


class Expected:
    def __init__(self, region: Region, values: torch.Tensor, tolerance: Tolerance) -> None:
        self._region = region
        self._values = values
        self._bits = bits(values), bits(region.values)
        self._tolerance = tolerance
        self._wide = torch.float64 if values.element_size() == 8 else torch.float32

    def is_met(self) -> bool:
        """Whether the region now holds this result."""
        if self._bits[0].dtype == self._bits[1].dtype and torch.equal(*self._bits):
            return True
        squares = 0.0
        for part in self._parts():
            errors = self._errors(part)
            worst, norm = torch.stack([errors.max(), torch.linalg.vector_norm(errors)]).tolist()
            if worst > 1:
                return False
            squares += norm**2
        if self._tolerance.is_given or not squares:
            return True
        if not self._region.is_float:
            return squares <= max(QUANTISED_SHARE * self.written, 4.5)
        # The errors of a few elements do not average out.
        return squares <= max(TYPICAL_SHARE**2 * self.written, 16)

    def mismatch(self, whose: str) -> Mismatch:
        """Describes how the region differs. `whose` is as in "where the reference gives"."""
        counts = torch.zeros(5, dtype=torch.int64, device=self._values.device)
        worst, position = -1.0, 0
        for part in self._parts():
            errors = self._errors(part)
            differs, theirs = errors > 1, self._is_written(self._values, part)
            ours = self._is_written(self._region.values, part)
            masks = differs, differs & ~ours, differs & ~theirs, differs & ours & theirs, ours
            counts += torch.stack([mask.sum() for mask in masks])
            if float(errors.max()) > worst:
                worst, position = float(errors.max()), part.start + int(errors.argmax())
        differing, unwritten, extra, shared, written = counts.tolist()
        found, wanted = (values[position].item() for values in (self._region.values, self._values))
        example = f"{self._region.element(position)} = {found:.7g}, where {whose} {wanted:.7g}"
        if not differing:
            cause = "its errors are each small, but too large as a whole for rounding"
        elif not self.written:
            cause = "it changed an input"
        elif unwritten == differing:
            cause = f"{unwritten:,} of {self.written:,} elements were never written"
        elif extra == differing:
            cause = f"it wrote {extra:,} elements too many"
        else:
            cause = f"{differing:,} of {max(self.written, differing):,} elements differ"
        is_other_size = abs(written - self.written) > 0.05 * self.written
        is_other_layout = is_other_size and shared > 0
        return Mismatch(
            f"{example}; {cause}", is_other_layout, is_other_layout and self._has_same_total()
        )

    @cached_property
    def written(self) -> int:
        """How many elements differ from what the launch started with."""
        return sum(int(self._is_written(self._values, part).sum()) for part in self._parts())

    @cached_property
    def is_blank(self) -> bool:
        """Whether all that was written is zero, infinite or NaN."""
        return not any(self._magnitudes(part).any() for part in self._parts())

    def _has_same_total(self) -> bool:
        difference = squares = 0.0
        for part in self._parts():
            found, wanted = (
                values[part].double().masked_fill(~self._is_written(values, part), 0.0)
                for values in (self._region.values, self._values)
            )
            difference += float(found.sum() - wanted.sum())
            squares += float(found.square().sum() + wanted.square().sum())
        if not self._region.is_float:
            return not difference
        share = max(STEPS * SINGLE, 2 * torch.finfo(self._values.dtype).eps)
        return bool(abs(difference) <= share * math.sqrt(squares) < math.inf)

    @cached_property
    def _is_quantised(self) -> bool:
        """Quantised floats fill the range of a byte, which flags and small indices do not."""
        dtypes = {argument.tensor.dtype for argument in self._region.arguments}
        is_bytes = dtypes in ({torch.int8}, {torch.uint8}) and self._tolerance.has_floats
        return is_bytes and any(self._magnitudes(part).max() >= 100 for part in self._parts())

    def _errors(self, part: slice) -> torch.Tensor:
        """Each element's error, as a multiple of what is allowed."""
        found, wanted = self._region.values[part], self._values[part]
        tolerance = self._tolerance
        if not self._region.is_float and not tolerance.is_given:
            if self._is_quantised:
                return (found.float() - wanted.float()).abs_()
            return (found != wanted) * 2.0
        found, wanted = found.to(self._wide), wanted.to(self._wide)
        if tolerance.is_given:
            allowed = wanted.abs() * (tolerance.rtol or 0.0) + (tolerance.atol or 0.0)
        else:
            own = torch.finfo(self._values.dtype)
            scales = self._scales[part.start // CHUNK].repeat_interleave(BLOCK)[: len(wanted)]
            allowed = torch.maximum(wanted.abs(), scales).clamp_(min=own.smallest_normal)
            allowed *= max(STEPS * tolerance.step, 2 * own.eps)
        errors = ((found - wanted).abs_() / allowed).nan_to_num_(nan=math.inf, posinf=math.inf)
        return errors.masked_fill_((found == wanted) | (found.isnan() & wanted.isnan()), 0.0)

    @cached_property
    def _scales(self) -> list[torch.Tensor]:
        """For each block of elements, the size of the terms that they are likely to be sums of.

        An element that is small because its terms cancel has the rounding error of those terms.
        A block's largest value is left out, because it may be a mark such as -1e30.
        """
        scales = []
        for part in self._parts():
            magnitudes = self._magnitudes(part)
            padded = torch.nn.functional.pad(magnitudes, (0, -len(magnitudes) % BLOCK))
            blocks = padded.view(-1, BLOCK)
            blocks.masked_fill_(blocks == blocks.amax(1, keepdim=True), 0.0)
            scales.append((blocks.sum(1) / blocks.count_nonzero(1).clamp_(min=1)).nan_to_num_(0, 0))
        means = torch.cat(scales)
        means = means[means > 0]
        sample = sorted(means[:: len(means) // SAMPLE + 1].tolist())
        # A whole block can cancel too, so none counts as smaller than the lower quartile.
        return [scale.clamp_(min=sample[len(sample) // 4] if sample else 0.0) for scale in scales]

    def _magnitudes(self, part: slice) -> torch.Tensor:
        """Zero stands for an element that is not finite, or holds what was there before."""
        magnitudes = self._values[part].to(self._wide).abs().nan_to_num_(0.0, 0.0)
        return magnitudes * self._is_written(self._values, part)

    def _is_written(self, values: torch.Tensor, part: slice) -> torch.Tensor:
        integers = INTEGERS[values.element_size()]
        return values[part].view(integers) != self._region.initial(part).view(integers)

    def _parts(self) -> Iterator[slice]:
        return (slice(start, start + CHUNK) for start in range(0, len(self._values), CHUNK))
