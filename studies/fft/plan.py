"""The launches of a batched FFT: each pass over each slice of the batch."""

from collections.abc import Mapping
from typing import Any


def launches(config: Mapping[str, Any], length: int, batch: int, inverse: bool) -> dict[str, Any]:
    radices = split(length, config["GLOBAL_RADIX"])
    size = min(config["SLICE"] or batch, batch)
    planned = []
    for first in range(0, batch, size):
        count = min(size, batch - first)
        source, span = ["x", f"uint32({first})"], 1
        for later, radix in zip(reversed(range(len(radices))), radices, strict=True):
            # The last pass runs in place, and those before it alternate so as to end in y.
            spare = later > 0 and later % 2 == 0
            target = ["spare", "uint32(0)"] if spare else ["y", f"uint32({first})"]
            rest = [f"uint32({length})", "roots", f"uint32({count})", f"int32({inverse:d})"]
            planned.append(
                {
                    "kernel": "fft_pass",
                    "global": count * length // min(config["LOCAL_RADIX"], radix),
                    "local": config["WG"],
                    "args": [*target, *source, *rest],
                    "defines": {"LENGTH": length, "RADIX": radix, "SPAN": span},
                }
            )
            source, span = target, span * radix
    scratch = {"spare": {"dtype": "complex64", "shape": [size, length]}}
    return {"launches": planned, "scratch": scratch if len(radices) > 2 else {}}


def split(length: int, radix: int) -> list[int]:
    """The radix as often as it fits, then what is left: 32,768 by 64 is 64, 64 and 8."""
    if length < 2 or length.bit_count() != 1:
        raise ValueError(f"length must be a power of two, 2 or more, not {length}")
    return [length] if length <= radix else [radix, *split(length // radix, radix)]
