"""Recognises a reference that asks nothing of the kernel, and inputs that are all zeros."""

from collections.abc import Iterator

import numpy as np

from autotune.targets.device.buffers.arrays import numbers
from autotune.targets.device.buffers.data import Data
from autotune.targets.device.buffers.guarded import output_marker, same_bits


def blank_cause(data: Data, name: str) -> str | None:
    """Says why an output's reference asks nothing of the kernel, if that is so."""
    table, expected = data.source.table, (data.expected or {}).get(name)
    if expected is None or expected.dtype.kind not in "biufc":
        return None
    source = "The baseline, which is the reference," if table.trusts_baseline else "The reference"
    before = numbers(data.inputs[name]) if name in data.inputs else None
    if not expected.size:
        what = "gives an empty result"
    elif before is not None and np.array_equal(before.ravel(), expected.ravel(), equal_nan=True):
        what = "leaves this `inout` buffer as it was"
    elif table.trusts_baseline and same_bits(expected, output_marker(expected.dtype, name)).all():
        what = "never writes it"
    elif not expected.any():
        what = "gives only zeros"
    elif np.isnan(expected).all():
        what = "gives only NaN"
    elif not np.isfinite(expected).any():
        what = "gives no finite number"
    else:
        return None
    if zeros := list(zero_inputs(data)):
        listed = " and ".join(f"`{input}`" for input in zeros)
        return f"{source} {what}, and there are only zeros in {listed}. Use another `fill`."
    return f"{source} {what}. Check it, the arguments and each input's `fill`."


def zero_inputs(data: Data) -> Iterator[str]:
    """A buffer that a kernel adds to rightly starts as zeros, so it counts only if it is alone."""
    inputs = [name for name in data.inputs if data.source.table.buffers[name].role == "input"]
    return (name for name in inputs or data.inputs if not numbers(data.inputs[name]).any())
