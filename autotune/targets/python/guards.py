"""Guard zones around numpy's arguments, since compiled code such as Numba's checks no bounds."""

from typing import Any

import numpy as np

from autotune.targets.pickled.frameworks import owner_of

GUARD_BYTES = 4096
ALIGNMENT = 64
_FILL = 0xFF
"""A float that is read from here is NaN."""
_INTACT = bytes([_FILL]) * GUARD_BYTES


class Guards:
    def __init__(self) -> None:
        self._blocks: dict[int, tuple[Any, Any, str]] = {}
        """By an owner's id: the owner, its guarded copy, and the first argument that lies in it."""
        self._moved: dict[int, tuple[Any, Any]] = {}

    def around(self, path: str, array: Any) -> Any:
        """The array in guarded memory, which it shares with all that it shared memory with."""
        if type(array) is not np.ndarray or not array.size or (owner := owner_of(array)) is None:
            return array
        if id(owner) not in self._blocks:
            self._blocks[id(owner)] = owner, _guarded_copy(owner), path
        if id(array) not in self._moved:
            offset = GUARD_BYTES + array.ctypes.data - owner.ctypes.data
            block = self._blocks[id(owner)][1]
            moved: Any = np.ndarray(array.shape, array.dtype, block, offset, array.strides)
            moved.flags.writeable = array.flags.writeable
            self._moved[id(array)] = array, moved
        return self._moved[id(array)][1]

    def seal(self) -> None:
        """Lets go of the unguarded arrays, once all have been moved."""
        self._moved.clear()
        self._blocks = {key: (None, block, path) for key, (_, block, path) in self._blocks.items()}

    def overrun(self) -> str | None:
        """Where a call has written outside an argument. The zone is made whole again."""
        for _, block, path in self._blocks.values():
            zones = {"before the start": block[:GUARD_BYTES], "past the end": block[-GUARD_BYTES:]}
            for where, zone in zones.items():
                if zone.tobytes() != _INTACT:
                    zone[:] = _FILL
                    return f"{where} of {path}"
        return None


def _guarded_copy(owner: Any) -> Any:
    size = owner.nbytes + 2 * GUARD_BYTES
    spare = np.full(size + ALIGNMENT, _FILL, np.uint8)
    block = spare[-spare.ctypes.data % ALIGNMENT :][:size]
    block[GUARD_BYTES:-GUARD_BYTES] = owner.ravel("K").view(np.uint8)
    return block
