"""Lists of pulses: as buffers, as text, and whether two are the same.

`python pulses.py FOUND EXPECTED` compares two files, and fails with the first difference.
"""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Place = tuple[int, int, int, int]
"""Dispersion, period (0 for a single pulse), start and width."""
Pulses = dict[Place, float]
"""Each with its power, in units of the threshold."""

TOLERANCE = 1e-4


def from_buffers(buffers: Mapping[str, Any]) -> Pulses:
    count, places, powers = int(buffers["count"][0]), buffers["places"], buffers["powers"]
    if count > len(powers):
        raise ValueError(f"{count:,} pulses were found, and there is room for {len(powers):,}")
    pulses = dict(zip(map(tuple, places[:count].tolist()), powers[:count].tolist(), strict=True))
    if len(pulses) < count:
        raise ValueError(f"{count - len(pulses):,} pulses were reported more than once")
    return pulses


def write(pulses: Pulses, path: Path) -> None:
    lines = [f"{' '.join(map(str, place))} {pulses[place]:.7f}\n" for place in sorted(pulses)]
    path.write_text("".join(["dispersion period start width power\n", *lines]))


def read(path: Path) -> Pulses:
    rows = [line.split() for line in path.read_text().splitlines()[1:]]
    return {(int(d), int(p), int(s), int(w)): float(power) for d, p, s, w, power in rows}


def difference(found: Pulses, expected: Pulses) -> str | None:
    """A pulse that only one list has must be so near its threshold that rounding explains it."""
    for place in expected.keys() | found.keys():
        power, right = found.get(place, 1.0), expected.get(place, 1.0)
        if abs(power - right) <= TOLERANCE * right:
            continue
        pulse = "the pulse at dispersion {}, period {}, start {}, width {}".format(*place)
        counts = f"({len(found):,} found, {len(expected):,} expected)"
        if place not in found:
            return f"missed {pulse} {counts}"
        if place not in expected:
            return f"made up {pulse} {counts}"
        return f"{pulse} has power {power:.5f}, expected {right:.5f}"
    return None


def same_pulses(actual: Mapping[str, Any], expected: Mapping[str, Any]) -> bool | str:
    try:
        found = from_buffers(actual)
    except ValueError as error:
        return str(error)
    return difference(found, from_buffers(expected)) or True


if __name__ == "__main__":
    sys.exit(difference(read(Path(sys.argv[1])), read(Path(sys.argv[2]))))
