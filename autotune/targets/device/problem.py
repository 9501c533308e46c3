"""One input on the device: its buffers, and the checks that follow every launch."""

import math
from collections.abc import Iterator, Mapping
from typing import Generic

import numpy as np

from autotune.errors import DeviceError, RunError, StudyError
from autotune.model import Config, Status, spell
from autotune.targets.backend import Assignment, Rejection
from autotune.targets.device.arguments.scalars import scalar_dtype
from autotune.targets.device.buffers.data import Data, comparable
from autotune.targets.device.buffers.guarded import marker
from autotune.targets.device.buffers.layouts import Layout, Layouts, failing_the_configuration
from autotune.targets.device.buffers.memory import check_fits, check_type
from autotune.targets.device.buffers.placed import Placed
from autotune.targets.device.buffers.spares import Spares
from autotune.targets.device.checking.blank import blank_cause, zero_inputs
from autotune.targets.device.checking.checks import BufferT, Checker, ProbeT
from autotune.targets.device.checking.comparison import Comparison
from autotune.targets.device.checking.mixed_precision import lower_precisions
from autotune.targets.device.checking.outputs import OutputCheck
from autotune.targets.device.checking.tolerance import Array
from autotune.targets.device.checking.unwritten import Causes
from autotune.targets.device.plans import LaunchList, Scratch
from autotune.targets.device.table import KernelTable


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
        self._layouts = Layouts(data.source)
        self._lower_precisions = lower_precisions(data.source)
        self._causes = Causes(table)
        self._placed: dict[str, Placed[BufferT, ProbeT]] = {}
        self._spares: Spares[BufferT, ProbeT] = Spares(assignment.device)
        self._scratch: dict[Scratch, tuple[BufferT, ProbeT]] = {}
        self._expected = {} if table.compare else data.expected or {}
        self._checks = {
            name: OutputCheck(checker, data, name, self._expected[name], self._causes)
            for name in table.outputs
            if name in self._expected
        }
        self._comparison = Comparison(data) if table.compare and data.expected is not None else None
        self._unread_checks: dict[str, OutputCheck[BufferT, ProbeT] | None] = {}
        self.unread_differences: dict[str, str] = {}
        """How each output that `compare` never reads has differed. The backend clears this."""
        self._place({self._layouts.of(name, {}): None for name in self._layouts.fixed})

    @property
    def buffers(self) -> dict[str, BufferT]:
        placed = {name: one.buffer for name, one in self._placed.items()}
        return placed | {buffer.name: buffer for buffer, _ in self._scratch.values()}

    @property
    def is_settled(self) -> bool:
        """Until it is, the next result that passes will fix a tolerance for the whole run."""
        return all(check.is_settled for check in self._checks.values())

    def provide(self, planned: LaunchList) -> None:
        """Replaces the buffers that differ from the last configuration's."""
        wanted = planned.scratch
        self._scratch = {old: held for old, held in self._scratch.items() if old in wanted}
        if self._layouts.varying:
            self._lay_out(planned.config)
        for scratch in wanted:
            if scratch not in self._scratch:
                self._scratch[scratch] = self._allocate(scratch)
        causes, placed = self._causes, self._placed
        causes.planned = planned
        causes.suspects_study = self._assignment.baseline in (None, planned.config)
        causes.padded = [name for name, one in placed.items() if one.conversion.has_marked_padding]
        if self._lower_precisions:
            types = {buffer.scalar for buffer in self.buffers.values()}
            causes.is_low_precision = not types.isdisjoint(self._lower_precisions)

    def reset(self) -> None:
        """Restores `inout` buffers and poisons outputs and scratch."""
        for name in self._table.outputs:
            self._placed[name].buffer.reset()
        for buffer, _ in self._scratch.values():
            buffer.reset()

    def verify(self) -> None:
        guards = [one.integrity for one in self._placed.values()]
        guards += [probe for _, probe in self._scratch.values()]
        values = [check.probe for check in self._checks.values() if check.probe]
        failed = self._checker.failures([*guards, *values])
        # Every changed input is explained, because explaining it also restores it.
        if rejections := [probe.explain() for probe in failed if probe not in values]:
            raise max(rejections, key=lambda rejection: rejection.taints)
        for check in self._checks.values():
            if check.probe in failed:
                raise check.explain()
            if not check.probe and (rejection := check.objection()):
                raise rejection
        if not self.is_settled:
            for check in self._checks.values():
                if not check.is_settled:
                    check.settle()
            self.verify()  # Another worker may have settled on a stricter tolerance meanwhile.
        if self._comparison:
            if reason := self._comparison.objection(self.outputs()):
                placed = [self._placed[name] for name in self._table.outputs]
                raise Rejection(Status.WRONG, reason + self._causes.of_objection(placed))
            self._check_unread(self._comparison)

    def outputs(self) -> dict[str, Array]:
        """The logical arrays."""
        return {name: self._placed[name].read() for name in self._table.outputs}

    def as_reference(self) -> dict[str, Array]:
        """The outputs of the baseline, which must have written them unless `compare` judges."""
        for name in () if self._table.compare else self._table.outputs:
            placed = self._placed[name]
            if self._causes.is_unwritten(placed, untouched := placed.untouched()):
                how = self._causes.never_wrote(placed, untouched)
                raise RunError(f"the baseline, which is the reference, {how}")
        try:
            return self.outputs()
        except Rejection as failure:
            raise RunError(f"the baseline, which is the reference, failed: {failure}") from None

    def audit(self) -> list[str]:
        """Warns of each check that passes a spoiled result. Call it after a launch has passed."""
        warnings = list(filter(None, self._audit_outputs()))
        inputs = [name for name, b in self._table.buffers.items() if b.role == "input"]
        zeros = list(zero_inputs(self._data))
        if not warnings and not self._input and inputs and zeros == inputs:
            warnings.append(
                f"The check cannot be trusted: every input ({', '.join(inputs)}) is all zeros, so "
                "a kernel that reads the wrong element passes. Use another `fill`."
            )
        advice = next(filter(None, (c.precision_advice() for c in self._checks.values())), None)
        return [*warnings, f"{advice}."] if advice and not self._input else warnings

    def _audit_outputs(self) -> Iterator[str | None]:
        comparison, outputs = self._comparison, self._table.outputs
        right = self.outputs() if comparison else {}
        for name in outputs:
            subject, placed = f"`{name}`{self._label()}", self._placed[name]
            # A check input may be an edge case, and a lone integer may be a flag that stays 0.
            is_flag = (
                len(outputs) > 1 and placed.buffer.size == 1 and "int" in placed.conversion.scalar
            )
            may_be_blank = bool(self._input) or is_flag
            if comparison and name in comparison.read:
                if not (may_be_blank and blank_cause(self._data, name)):
                    yield comparison.audit(subject, name, right, placed.before_launch())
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
                self._unread_checks[name] = None
                if (expected := comparable(self._data, name)) is not None:
                    own = OutputCheck(self._checker, self._data, name, expected, self._causes)
                    own.watch(self._placed[name])
                    self._unread_checks[name] = own
            if not (check := self._unread_checks[name]):
                continue
            if rejection := check.objection():
                self.unread_differences[name] = str(rejection)
            elif not check.is_settled:
                check.settle()

    def _lay_out(self, config: Config) -> None:
        with failing_the_configuration():
            wanted = [self._layouts.of(name, config) for name in self._layouts.varying]
            held = {placed.layout: placed.device_bytes for placed in self._placed.values()}
            if not (changed := [layout for layout in wanted if layout not in held]):
                return
            for name in (layout.name for layout in changed if layout.name in self._placed):
                self._spares.put(self._placed.pop(name))
                self._unread_checks.pop(name, None)
                if name in self._checks:
                    self._checks[name].watch(None)
            found = {layout: self._spares.take(layout) for layout in changed}
            # Large layouts are freed before the next ones are made.
            self._spares.trim(sum(held.values()))
            self._place(found)

    def _place(self, layouts: Mapping[Layout, Placed[BufferT, ProbeT] | None]) -> None:
        """Makes the buffer for each layout that comes without one."""
        guards: list[ProbeT] = []
        poisoned: list[ProbeT] = []
        others: list[ProbeT] = []
        for layout, spare in layouts.items():
            name = layout.name
            placed = spare or Placed(self._checker, self._data, layout, self._expected.get(name))
            self._placed[name] = placed
            guards.append(placed.integrity)
            if check := self._checks.get(name):
                check.watch(placed)
                if check.probe:
                    (others if name in self._data.inputs else poisoned).append(check.probe)
        # This also makes the driver allocate and compile now, outside any launch's deadline.
        noticed = set(self._checker.failures([*guards, *poisoned, *others]))
        if noticed & set(guards) or set(poisoned) - noticed:
            raise DeviceError(
                f"the checks do not work on {self._assignment.device.name}; try another driver"
            )

    def _allocate(self, scratch: Scratch) -> tuple[BufferT, ProbeT]:
        dtype, device = scalar_dtype(scratch.dtype), self._assignment.device
        try:
            check_type(scratch.dtype, device)
            check_fits(math.prod(scratch.shape) * dtype.itemsize, device)
        except StudyError as error:
            raise Rejection(Status.LAUNCH_FAILED, f"{scratch.name} {error}") from None
        start = np.zeros(1, dtype) if scratch.zeroed else marker(dtype, f"~{scratch.name}")
        buffer = self._checker.allocate(scratch.name, scratch.shape, start.view(dtype))
        return buffer, self._checker.unchanged(buffer, writable=True)
