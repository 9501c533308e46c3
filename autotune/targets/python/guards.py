"""Guard zones around numpy's arguments, since compiled code such as Numba's checks no bounds."""

from typing import Any, NamedTuple

import numpy as np

from autotune.targets.pickled.frameworks import owner_of

GUARD_BYTES = 4096
ALIGNMENT = 64
_FILLS = range(0x51, 0x5F)
"""Each array has its own. They make large numbers, since arithmetic would not change a NaN."""


class _Block(NamedTuple):
    memory: Any
    intact: bytes
    path: str
    """The first argument that lies in it."""


class Guards:
    def __init__(self) -> None:
        self._blocks: dict[int, _Block] = {}
        # Each array is kept beside its copy, so that no other can take its address.
        self._moved: dict[int, tuple[Any, Any]] = {}

    def around(self, path: str, array: Any) -> Any:
        """The array in guarded memory, which it shares with all that it shared memory with."""
        if type(array) is not np.ndarray or not array.size or (owner := owner_of(array)) is None:
            return array
        if id(owner) not in self._blocks:
            fill = _FILLS[len(self._blocks) % len(_FILLS)]
            self._blocks[id(owner)] = _Block(
                _padded(owner, fill), bytes([fill]) * GUARD_BYTES, path
            )
        if id(array) not in self._moved:
            offset = GUARD_BYTES + array.ctypes.data - owner.ctypes.data
            memory = self._blocks[id(owner)].memory
            moved: Any = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
            moved.flags.writeable = array.flags.writeable
            self._moved[id(array)] = array, moved
        return self._moved[id(array)][1]

    def seal(self) -> None:
        """Lets go of the unguarded arrays, once all have been moved."""
        self._moved.clear()

    def overrun(self) -> str | None:
        """Where a call has written outside an argument. The zones are made whole again."""
        found = None
        for memory, intact, path in self._blocks.values():
            ends = {"before the start": memory[:GUARD_BYTES], "past the end": memory[-GUARD_BYTES:]}
            for where, zone in ends.items():
                if zone.tobytes() != intact:
                    zone[:], found = intact[0], found or f"{where} of {path}"
        return found


def _padded(owner: Any, fill: int) -> Any:
    size = owner.nbytes + 2 * GUARD_BYTES
    spare = np.full(size + ALIGNMENT, fill, np.uint8)
    memory = spare[-spare.ctypes.data % ALIGNMENT :][:size]
    memory[GUARD_BYTES:-GUARD_BYTES] = owner.ravel("K").view(np.uint8)
    return memory
