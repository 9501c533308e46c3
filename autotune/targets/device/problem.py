"""One input on the device: its buffers, and the checks that follow every launch."""

from collections.abc import Iterator
from typing import Generic

import numpy as np

from autotune.errors import DeviceError, RunError, StudyError
from autotune.model import Status, spell
from autotune.targets.backend import Assignment, Rejection
from autotune.targets.device.buffers import marker, output_marker, poison, same_bits
from autotune.targets.device.checks import BufferT, Checker, ProbeT
from autotune.targets.device.comparison import Comparison
from autotune.targets.device.data import Data, check_fits, comparable
from autotune.targets.device.outputs import OutputCheck, blank_cause, zero_inputs
from autotune.targets.device.plans import LaunchList, Scratch
from autotune.targets.device.table import KernelTable
from autotune.targets.device.tolerance import Array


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
        self._checks: dict[str, OutputCheck[BufferT, ProbeT]] = {}
        self._comparison: Comparison | None = None
        if table.compare and data.expected is not None:
            self._comparison = Comparison(assignment, table, input, data)
        self._unread_checks: dict[str, OutputCheck[BufferT, ProbeT] | None] = {}
        self.unread_differences: dict[str, str] = {}
        """How each output that `compare` never reads has differed. The backend clears this."""
        for name, declared in table.buffers.items():
            if declared.role != "scratch":
                self._add(name)
        # This also makes the driver allocate and compile now, outside any trial's deadline.
        noticed = checker.failures([*self._integrity, *(c.probe for c in self._checks.values())])
        poisoned = [check.probe for n, check in self._checks.items() if n not in data.inputs]
        if set(noticed) & set(self._integrity) or set(poisoned) - set(noticed):
            raise DeviceError(
                f"the checks do not work on {assignment.device.name}; try another driver"
            )

    @property
    def buffers(self) -> dict[str, BufferT]:
        return self._fixed | {buffer.name: buffer for buffer, _ in self._scratch.values()}

    @property
    def is_settled(self) -> bool:
        """Until it is, the next result that passes will fix a tolerance for the whole run."""
        return all(check.is_settled for check in self._checks.values())

    def provide(self, planned: LaunchList) -> None:
        """Replaces the scratch buffers that differ from the last configuration's."""
        wanted = planned.scratch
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
        values = [check.probe for check in self._checks.values()]
        failed = self._checker.failures([*self._integrity, *guards, *values])
        # Every changed input is explained, because explaining it also restores it.
        rejections = [p.explain() for p in failed if p is failed[0] or p not in values]
        if rejections:
            raise max(rejections, key=lambda rejection: rejection.taints)
        if not self.is_settled:
            for check in self._checks.values():
                if not check.is_settled:
                    check.settle()
            self.verify()  # Another worker may have settled on a stricter tolerance meanwhile.
        if self._comparison:
            if reason := self._comparison.objection(self.outputs()):
                raise Rejection(Status.WRONG, reason)
            self._check_unread(self._comparison)

    def outputs(self) -> dict[str, Array]:
        return {name: self._fixed[name].read() for name in self._table.outputs}

    def as_reference(self) -> dict[str, Array]:
        """The outputs of the baseline, which must have written them unless `compare` judges."""
        outputs = self.outputs()
        for name in () if self._table.compare else outputs.keys() - self._data.inputs.keys():
            untouched = same_bits(outputs[name], self._fixed[name].before_launch())
            # A small integer can equal its poison by chance, but a float cannot.
            is_float = outputs[name].dtype.kind in "fc"
            if untouched.any() if is_float else untouched.all() and outputs[name].nbytes >= 4:
                raise RunError(
                    f"the baseline, which is the reference, never wrote {untouched.sum():,} of "
                    f"the {untouched.size:,} elements of `{name}`. Check `args` and `global`; if "
                    'it is meant to write only a part, use role = "inout"'
                )
        return outputs

    def audit(self) -> list[str]:
        """Warns of each check that passes a spoiled result. Call it after a launch has passed."""
        warnings = list(filter(None, self._audit_outputs()))
        inputs = [name for name, b in self._table.buffers.items() if b.role == "input"]
        zeros = list(zero_inputs(self._table, self._data))
        if not warnings and not self._input and inputs and zeros == inputs:
            warnings.append(
                f"The check cannot be trusted: every input ({', '.join(inputs)}) is all zeros, so "
                "a kernel that reads the wrong element passes. Use another `fill`."
            )
        return warnings

    def _audit_outputs(self) -> Iterator[str | None]:
        comparison, outputs = self._comparison, self._table.outputs
        right = self.outputs() if comparison else {}
        for name in outputs:
            subject, buffer = f"`{name}`{self._label()}", self._fixed[name]
            # A check input may be an edge case, and a lone integer may be a flag that stays 0.
            is_flag = len(outputs) > 1 and buffer.size == 1 and buffer.dtype.kind in "iu"
            may_be_blank = bool(self._input) or is_flag
            if comparison and name in comparison.read:
                if not (may_be_blank and blank_cause(self._table, self._data, name)):
                    yield comparison.audit(subject, name, right, buffer.before_launch())
            elif check := self._checks.get(name) or self._unread_checks.get(name):
                yield check.audit(subject, may_be_blank=may_be_blank)
            elif not self._input:
                yield (
                    f"Nothing checks `{name}`: {self._table.compare} never reads it, and the "
                    "reference gives no array of its shape and type. If it does not matter, give "
                    'it role = "scratch".'
                )

    def _label(self) -> str:
        timed, own = self._assignment.inputs[0], self._assignment.inputs[self._input]
        changes = [f"{name}={spell(value)}" for name, value in own.items() if timed[name] != value]
        return f" with {','.join(changes)}" if changes else ""

    def _check_unread(self, comparison: Comparison) -> None:
        """Gives the default check to the outputs that the function has not looked at."""
        for name in self._table.outputs:
            if name in comparison.read or name in self.unread_differences:
                continue
            if name not in self._unread_checks:
                expected = comparable(self._data, self._table, name)
                self._unread_checks[name] = None if expected is None else self._new(name, expected)
            if not (check := self._unread_checks[name]):
                continue
            if self._checker.failures([check.probe]):
                self.unread_differences[name] = str(check.probe.explain())
            elif not check.is_settled:
                check.settle()

    def _add(self, name: str) -> None:
        table, declared, data = self._table, self._table.buffers[name], self._data
        expected = None if table.compare or data.expected is None else data.expected.get(name)
        if name in data.inputs:
            start = data.inputs[name]
        elif expected is not None:
            start = poison(expected, name)
        else:
            start = output_marker(np.dtype(declared.dtype), name)
        buffer = self._fixed[name] = self._checker.allocate(name, data.shapes[name], start)
        self._integrity.append(self._checker.unchanged(buffer, writable=declared.role != "input"))
        if expected is not None:
            self._checks[name] = self._new(name, expected)

    def _new(self, name: str, expected: Array) -> OutputCheck[BufferT, ProbeT]:
        has_baseline = self._assignment.baseline is not None
        return OutputCheck(
            self._checker,
            self._table,
            self._data,
            self._fixed[name],
            expected,
            has_baseline=has_baseline,
        )
