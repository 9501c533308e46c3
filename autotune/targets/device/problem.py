"""One input on the device: its buffers, and the checks that follow every launch."""

from collections.abc import Sequence
from typing import Generic

import numpy as np

from autotune.errors import DeviceError, StudyError
from autotune.model import Status
from autotune.targets import functions
from autotune.targets.backend import Assignment, Rejection
from autotune.targets.device.buffers import marker, poison
from autotune.targets.device.checks import BufferT, Checker, ProbeT
from autotune.targets.device.data import Data, check_fits
from autotune.targets.device.plans import Scratch
from autotune.targets.device.table import KernelTable
from autotune.targets.device.tolerance import Array, Tolerance


class Problem(Generic[BufferT, ProbeT]):
    def __init__(
        self,
        checker: Checker[BufferT, ProbeT],
        assignment: Assignment,
        table: KernelTable,
        input: int,
        data: Data,
    ) -> None:
        self._checker = checker
        self._assignment = assignment
        self._table = table
        self._input = input
        self._data = data
        self._fixed: dict[str, BufferT] = {}
        self._scratch: dict[Scratch, tuple[BufferT, ProbeT]] = {}
        self._integrity: list[ProbeT] = []
        self._values: list[ProbeT] = []
        for name, declared in table.buffers.items():
            if declared.role != "scratch":
                self._add(name)
        # This also makes the driver allocate and compile now, outside any trial's deadline.
        noticed = checker.failures([*self._integrity, *self._values])
        poisoned = [
            p for p, n in zip(self._values, table.outputs, strict=False) if n not in data.inputs
        ]
        if set(noticed) & set(self._integrity) or set(poisoned) - set(noticed):
            raise DeviceError(
                f"the checks do not work on {assignment.device.name}; try another driver"
            )

    @property
    def buffers(self) -> dict[str, BufferT]:
        return self._fixed | {buffer.name: buffer for buffer, _ in self._scratch.values()}

    def provide(self, wanted: Sequence[Scratch]) -> None:
        """Replaces the scratch buffers that differ from the last configuration's."""
        self._scratch = {old: held for old, held in self._scratch.items() if old in wanted}
        for scratch in wanted:
            if scratch not in self._scratch:
                try:
                    check_fits(scratch.dtype, scratch.shape, self._assignment.device)
                except StudyError as error:
                    raise Rejection(Status.LAUNCH_FAILED, f"{scratch.name} {error}") from None
                dtype = np.dtype(scratch.dtype)
                start = np.zeros(1, dtype) if scratch.zeroed else marker(dtype, f"~{scratch.name}")
                buffer = self._checker.allocate(scratch.name, scratch.shape, start)
                self._scratch[scratch] = buffer, self._checker.unchanged(buffer, writable=True)

    def reset(self) -> None:
        """Restores `inout` buffers and poisons outputs and scratch."""
        for name in self._table.outputs:
            self._fixed[name].reset()
        for buffer, _ in self._scratch.values():
            buffer.reset()

    def verify(self) -> None:
        guards = [probe for _, probe in self._scratch.values()]
        failed = self._checker.failures([*self._integrity, *guards, *self._values])
        # Every changed input is explained, because explaining it also restores it.
        rejections = [p.explain() for p in failed if p is failed[0] or p not in self._values]
        if rejections:
            raise max(rejections, key=lambda rejection: rejection.taints)
        if self._table.compare and self._data.expected is not None:
            offered = {
                **self._assignment.inputs[self._input],
                **self._data.inputs,
                "actual": self.outputs(),
                "expected": self._data.expected,
            }
            folder, key = self._assignment.folder, f"{self._table.key}.compare"
            verdict = functions.call(self._table.compare, folder, key, offered)
            if isinstance(verdict, str):
                raise Rejection(Status.WRONG, verdict)
            if not isinstance(verdict, bool | np.bool_):
                raise StudyError("must return True, False or the reason as text", key)
            if not verdict:
                raise Rejection(Status.WRONG, f"{self._table.compare} returned False")

    def outputs(self) -> dict[str, Array]:
        return {name: self._fixed[name].read() for name in self._table.outputs}

    def _add(self, name: str) -> None:
        table, declared, data = self._table, self._table.buffers[name], self._data
        expected = None if table.compare or data.expected is None else data.expected.get(name)
        if name in data.inputs:
            start = data.inputs[name]
        elif expected is not None:
            start = poison(expected, name)
        else:
            start = marker(np.dtype(declared.dtype), f"poison {name}")
        buffer = self._fixed[name] = self._checker.allocate(name, data.shapes[name], start)
        self._integrity.append(self._checker.unchanged(buffer, writable=declared.role != "input"))
        if expected is not None:
            rtol = table.rtol if declared.rtol is None else declared.rtol
            atol = table.atol if declared.atol is None else declared.atol
            tolerance = Tolerance.fit(expected, rtol, atol)
            self._values.append(self._checker.equal(buffer, expected, tolerance))
