"""Says why an output was left unwritten or holds NaN, where the study is the likely cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autotune.targets.device.buffers.guarded import output_marker
from autotune.targets.device.buffers.placed import Placed
from autotune.targets.device.checking.tolerance import Array, element
from autotune.targets.device.plans import LaunchList
from autotune.targets.device.table import KernelTable

_AS_INOUT = 'give it role = "inout" and a `fill`, such as zeros'


@dataclass
class Causes:
    """What is known of the configuration that runs now."""

    table: KernelTable
    planned: LaunchList | None = None
    suspects_study: bool = False
    """A baseline is taken to be right. Where there is one, others fail by their own fault."""
    padded: Sequence[str] = field(default_factory=list)
    """The inputs whose padding is poisoned."""
    is_low_precision: bool = False

    def of_difference(
        self, placed: Placed[Any, Any], got: Array, expected: Array, first: int
    ) -> str:
        """The end of a reason that has described the element at `first`."""
        is_output = self.table.buffers[placed.layout.name].role == "output"
        untouched = placed.untouched()
        is_logical = placed.conversion.is_rearrangement
        is_unwritten = is_logical and bool(untouched.flat[first])
        is_nan = bool(np.isnan(got.flat[first]))
        causes = []
        if is_output and self.suspects_study:
            if self._adds_to_poison(placed, got, expected, first) and not untouched.all():
                causes.append(self._reads_output(placed))
            elif is_unwritten or (not is_logical and is_nan and untouched.any()):
                causes.append(self.of_unwritten(placed, untouched))
            elif is_nan and not self.padded:
                causes += [self._reads_output(placed), *self._reads_scratch()]
        elif self.suspects_study and is_unwritten and untouched.all():
            causes.append(self._nothing_written(placed.layout.name))
        if self.padded and not is_unwritten and (is_nan or got.dtype.kind in "iu"):
            causes.append(
                f"The padding of {_listed(self.padded)} is poisoned; if the kernel is meant to "
                "read it, set `padding = 0` there"
            )
        return "; it was never written" * is_unwritten + "".join(f". {one}" for one in causes)

    def of_objection(self, outputs: Sequence[Placed[Any, Any]]) -> str:
        """The end of a reason that a study's own comparison gave."""
        for placed in outputs if self.suspects_study else ():
            if self.is_unwritten(placed, untouched := placed.untouched()):
                return f". The kernel {self.never_wrote(placed, untouched)}"
        return ""

    def is_unwritten(self, placed: Placed[Any, Any], untouched: Array) -> bool:
        """A small integer can equal its poison by chance, but a float cannot."""
        if self.table.buffers[placed.layout.name].role != "output":
            return False
        if "int" in placed.conversion.scalar or not placed.conversion.is_rearrangement:
            return bool(untouched.all()) and untouched.size * placed.buffer.dtype.itemsize >= 4
        return bool(untouched.any())

    def never_wrote(self, placed: Placed[Any, Any], untouched: Array) -> str:
        return (
            f"never wrote {untouched.sum():,} of the {untouched.size:,} elements of "
            f"`{placed.layout.name}`. {self.of_unwritten(placed, untouched)}"
        )

    def of_unwritten(self, placed: Placed[Any, Any], untouched: Array) -> str:
        name = placed.layout.name
        if untouched.all():
            return self._nothing_written(name)
        remedy = f"If the kernel is meant to write only a part of `{name}`, {_AS_INOUT}"
        first = int(np.argmax(untouched))
        if untouched.flat[first:].all():
            return (
                f"Nothing is written from {element(name, first, untouched.shape)} on, so check "
                f"that `global` and the sizes in `args` cover all of it. {remedy}"
            )
        ends = [(axis.min(), axis.max() + 1) for axis in np.nonzero(~untouched)]
        if untouched[tuple(slice(*pair) for pair in ends)].any():
            return f"Check `args` and `global`. {remedy}"
        if any(start for start, _ in ends):
            return f"Its border is left out. {remedy}"
        written = " x ".join(str(end) for _, end in ends)
        return (
            f"Only the first {written} elements are written, so check `global` and the sizes in "
            f"`args`. If the rest is padding, give `{name}` a `logical_shape`. {remedy}"
        )

    def _nothing_written(self, name: str) -> str:
        launches = self.planned.launches if self.planned else ()
        texts = [argument.text for launch in launches for argument, _ in launch.args]
        if not any(re.search(rf"\b{name}\b", text) for text in texts):
            return f"No launch has `{name}` in its `args`; pass it, or give it another `role`"
        return "Check the order of `args`, the sizes among them, and `global`"

    def _adds_to_poison(
        self, placed: Placed[Any, Any], got: Array, expected: Array, first: int
    ) -> bool:
        if got.dtype.kind not in "iu":
            # The baseline first found NaN in the buffer, and now finds zeros.
            return self.table.trusts_baseline and bool(np.isnan(expected.flat[first]))
        if not placed.conversion.is_plain or got.dtype != placed.buffer.dtype:
            return False
        if self.table.trusts_baseline:
            expected = expected - output_marker(got.dtype, placed.layout.name)
        return np.array_equal(got.ravel() - placed.buffer.before_launch().ravel(), expected.ravel())

    def _reads_output(self, placed: Placed[Any, Any]) -> str:
        return (
            "An output is poisoned before each launch; if the kernel adds to "
            f"`{placed.layout.name}` or reads it, {_AS_INOUT}"
        )

    def _reads_scratch(self) -> Iterator[str]:
        scratch = self.planned.scratch if self.planned else ()
        if names := [buffer.name for buffer in scratch if not buffer.zeroed]:
            yield f'So is scratch; if the kernel adds to {_listed(names)}, set fill = "zeros" there'


def _listed(names: Sequence[str]) -> str:
    return " and ".join(f"`{name}`" for name in names)
