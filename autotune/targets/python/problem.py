"""One input inside a worker: a checked call of a function on it."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.device.checking.tolerance import Tolerance
from autotune.targets.python.arguments import Arguments, Values
from autotune.targets.python.arrays import library_of
from autotune.targets.python.calling import Call, Caller, Variant
from autotune.targets.python.comparing import Comparer, Standard
from autotune.targets.python.expectation import Judge
from autotune.targets.python.snapshots import (
    RESULT,
    Snapshot,
    StillWrittenError,
    changed_paths,
    root_of,
    snapshot,
)

LATE_S = 0.25
FREED_BLOCKS = 3
"""A result is freed with its copies, so this many blocks of its size may hold right values."""
MANY_ARRAYS = 32
_LATE = "was still being written after the function had returned"


class _Exactly(Standard):
    def tolerance(self, *_: object) -> Tolerance:
        return Tolerance()


@dataclass
class Problem:
    caller: Caller
    arguments: Arguments
    judge: Judge
    constant: list[str]
    """The arguments that decoys leave as they are."""
    start: Values = field(init=False)
    _passed: Snapshot = field(default_factory=dict, init=False)
    """The last right answer. One with the same bits needs no further look, and no transfer."""

    def __post_init__(self) -> None:
        expectation = self.judge.expectation
        self.start = expectation.start(self.arguments)
        writable = {*expectation.outputs, *expectation.scratch}
        self._inputs = [name for name in self.start if name not in writable]
        self._before = snapshot({name: self.start[name] for name in self._inputs}, copies=False)
        self._threads = threading.active_count()

    def checked(
        self, variant: Variant, *, times: int = 1, waits: bool = True
    ) -> tuple[float, float]:
        """The seconds and processor seconds of one call. Raises `Rejection`."""
        self._poison_free_memory()
        call = self.caller.call(variant, self.arguments, self.start, times=times, waits=waits)
        answer = self.judge.expectation.answer_of(call)
        try:
            leaves = snapshot(answer)
        except StillWrittenError as error:
            raise Rejection(Status.WRONG, f"{error} {_LATE}", taints=True) from None
        except Exception as error:  # Reading a result may run its own code.
            reason = f"its result cannot be read: {type(error).__name__}: {error}"
            raise Rejection(Status.WRONG, reason, taints=True) from None
        self._require_intact(call)
        if self.judge.compare or not self._passed or changed_paths(self._passed, leaves):
            if objection := self.judge.objection(answer, leaves):
                raise self._wrong(objection, answer, leaves, waits)
            self._passed = leaves
        self.arguments.confirm(self.start, self._inputs)
        return call.seconds, call.cpu_s

    def _require_intact(self, call: Call) -> None:
        inputs = {name: call.arguments[name] for name in self._inputs}
        after = snapshot(inputs, copies=False)
        for path in changed_paths(self._before, after):
            was = {path: self._before[path].on_host()} if path in self._before else {}
            now = {path: after[path]} if path in after else {}
            reason = Comparer(was, _Exactly()).difference(now) or path
            name = root_of(path, inputs)
            advice = ""
            if not self._passed:
                advice = f". If that is meant, list `{name}` in `outputs` or in `scratch`"
            # It may have changed more than the values, such as the array's shape.
            reason = f"changed its input: {reason.replace(', expected', ', was')}{advice}"
            raise Rejection(Status.WRONG, reason, taints=True)

    def _wrong(
        self, reason: str, answer: Mapping[str, Any], leaves: Snapshot, waits: bool
    ) -> Rejection:
        """A thread that the function has left may go on to write during the next trial."""
        taints = threading.active_count() > self._threads
        if not waits:
            return Rejection(
                Status.WRONG, f"left its work on another stream: {reason}", taints=True
            )
        if taints:
            time.sleep(LATE_S)
        with suppress(Exception):  # Reading a result may run its own code.
            if late := changed_paths(leaves, snapshot(answer, copies=False)):
                reason, taints = f"{late[0]} {_LATE}: {reason}", True
        return Rejection(Status.WRONG, reason + self._unwritten(leaves), taints=taints)

    def _unwritten(self, leaves: Snapshot) -> str:
        expectation = self.judge.expectation
        start = snapshot({name: self.start[name] for name in expectation.outputs}, copies=False)
        for path in expectation.poisoned:
            if (
                path in leaves
                and leaves[path].dtype
                and leaves[path].host.shape == start[path].host.shape
            ):
                if count := np.count_nonzero(leaves[path].host == start[path].host):
                    return f"; {count:,} elements of {path} were never written"
                if self.judge.comparer.leaf_difference(
                    path, leaves[path], expectation.leaves[path]
                ):
                    return f"; {path} starts with wrong values, since the reference never reads it"
        return ""

    def _poison_free_memory(self) -> None:
        """An allocator would hand the last right result to a function that writes none."""
        results = [leaf.value for path, leaf in self._passed.items() if path.startswith(RESULT)]
        arrays = [(library, one) for one in results if (library := library_of(one))][:MANY_ARRAYS]
        for library, array in arrays:
            with suppress(MemoryError, RuntimeError):  # A card may have no room for them all.
                _ = [library.poisoned_like(array) for _ in range(FREED_BLOCKS)]
