"""The default check of one output: every element within a tolerance of the reference."""

from itertools import chain
from typing import Generic

import numpy as np

from autotune.model import Status
from autotune.targets.audit import check_warning
from autotune.targets.backend import Rejection
from autotune.targets.device.arguments.scalars import scalar_dtype
from autotune.targets.device.buffers.data import Data
from autotune.targets.device.buffers.kept import kept
from autotune.targets.device.buffers.placed import Placed
from autotune.targets.device.buffers.precision import rounded
from autotune.targets.device.checking import mixed_precision, spoiling
from autotune.targets.device.checking.blank import blank_cause
from autotune.targets.device.checking.checks import BufferT, Checker, ProbeT, at_fault
from autotune.targets.device.checking.magnitudes import magnitudes, ordinary_sizes, quantile
from autotune.targets.device.checking.tolerance import Array, Bounds, Tolerance, describe
from autotune.targets.device.checking.unwritten import Causes


class OutputCheck(Generic[BufferT, ProbeT]):
    """The tolerance belongs to the logical array, so it is the same for all layouts and types."""

    def __init__(
        self,
        checker: Checker[BufferT, ProbeT],
        data: Data,
        name: str,
        expected: Array,
        causes: Causes,
    ) -> None:
        self._checker = checker
        self._table = table = data.source.table
        self._data = data
        self._name = name
        self._expected = expected
        self._causes = causes
        self._has_baseline = data.source.assignment.baseline is not None
        self._placed: Placed[BufferT, ProbeT] | None = None
        self.probe: ProbeT | None = None
        """None where the device cannot compare, which leaves that to `objection`."""
        declared = table.buffers[name]
        rtol = table.rtol if declared.rtol is None else declared.rtol
        self._given_atol = table.atol if declared.atol is None else declared.atol
        self._is_default = rtol is None and self._given_atol is None and expected.dtype.kind in "fc"
        self._usual = expected
        """The expected values in the precision that the default tolerance is made for."""
        if expected.dtype.kind in "fc" and (standard := data.source.standard_type(name)):
            self._usual = rounded(expected, standard.scalar)
            rtol = mixed_precision.default_rtol(standard.scalar) if rtol is None else rtol
        self._bounds = Bounds.fit(self._usual, rtol, self._given_atol)
        self._stored = data.folder / f"tolerance-{table.outputs.index(name)}"
        # Without a baseline, the first result may be of a lower precision, and must not set it.
        self.is_settled = (
            table.trusts_baseline
            or self._bounds.strict == self._bounds.lenient
            or (not self._has_baseline and bool(mixed_precision.lower_precisions(data.source)))
        )
        """Until it is, the tolerance is the lenient one, and waits to see a right result."""
        if self.is_settled:
            self._use(self._bounds.for_own_result(self._usual))
        elif self._stored.exists():
            self.settle()
        else:
            self._use(self._bounds.lenient)

    def watch(self, placed: Placed[BufferT, ProbeT] | None) -> None:
        """Moves the check to the output's buffer in another layout, or lets go of the last one."""
        self._placed = placed
        self._use(self._tolerance)

    def settle(self) -> None:
        """Fixes the tolerance for the whole run, by a result in the buffer that has just passed."""

        def from_result() -> dict[str, Array]:
            assert self._placed
            fitted = self._bounds.for_result(self._placed.read(), self._expected)
            return {"atol": np.array([fitted.atol])}

        atol = float(kept(self._stored, from_result)["atol"][0])
        self._use(Tolerance(self._bounds.strict.rtol, atol))
        self.is_settled = True

    def objection(self) -> Rejection | None:
        """Compares on the device if there is a probe, and otherwise reads the buffer back."""
        assert self._placed
        if self.probe:
            is_wrong = bool(self._checker.failures([self.probe]))
        else:
            is_wrong = bool(self._tolerance.exceeded(self._placed.read(), self._expected).any())
        return self.explain() if is_wrong else None

    def explain(self) -> Rejection:
        """Reads a wrong result back, and says what is wrong in the logical order of elements."""
        assert self._placed
        got, expected = self._placed.read(), self._expected
        failed = at_fault(got, expected, self._tolerance)
        reason = describe(self._name, got, expected, failed)
        reason += self._causes.of_difference(self._placed, got, expected, int(np.argmax(failed)))
        if self._causes.is_low_precision and (advice := self.precision_advice()):
            reason += f". {advice}"
        return Rejection(Status.WRONG, reason)

    def audit(self, subject: str, *, may_be_blank: bool) -> str | None:
        """Shows the real check spoiled results. Returns a warning if it passes one."""
        assert self._placed
        expected, matters = self._expected, self._above_noise()
        if may_be_blank and not np.isnan(expected).all():
            blanks: spoiling.Spoiled = iter(())
        else:
            blanks = chain(
                spoiling.unwritten(self._placed.before_launch()), spoiling.blanks(expected)
            )
        cause = blank_cause(self._data, self._name) or self._loose_cause()
        errors = spoiling.small_error(expected, matters)
        if self._bounds.strict != self._tolerance and not self._is_baselines_rounding():
            errors = chain(errors, spoiling.small_values_lost(expected, matters))
        return check_warning(subject, blanks, self._accepts, cause) or check_warning(
            subject, errors, self._accepts, self._loose_cause()
        )

    def precision_advice(self) -> str | None:
        """Tells a user who has not said what error is acceptable that the study needs that."""
        if self._is_default and (lower := mixed_precision.lower_precisions(self._data.source)):
            return (
                f"`{self._name}` is held to rtol = {self._tolerance.rtol:.3g} in every precision, "
                f"which {' and '.join(lower)} will hardly meet. To let a lower precision win, set "
                "`rtol` to the error that you accept"
            )
        return None

    def _use(self, tolerance: Tolerance) -> None:
        self._tolerance, self.probe = tolerance, None
        if placed := self._placed:
            if not placed.comparison or placed.comparison[0] != tolerance:
                placed.comparison = None  # This frees the old probe's memory first.
                placed.comparison = tolerance, self._probe_for(placed)
            self.probe = placed.comparison[1]

    def _probe_for(self, placed: Placed[BufferT, ProbeT]) -> ProbeT | None:
        conversion = placed.conversion
        if not conversion.is_rearrangement:
            return None
        narrowed = mixed_precision.on_device(self._expected, conversion.scalar, self._tolerance)
        if not narrowed:
            return None
        expected = conversion.rearranged(self._expected).view(scalar_dtype(conversion.scalar))
        return self._checker.equal(placed.buffer, expected, narrowed, conversion.compared())

    def _accepts(self, result: Array) -> bool:
        assert self._placed
        if not self.probe:
            return not self._tolerance.exceeded(result, self._expected).any()
        self._placed.buffer.write(self._placed.conversion.rearranged(result))
        return not self._checker.failures([self.probe])

    def _is_baselines_rounding(self) -> bool:
        """Whether the baseline errs by the rounding of a typical value, as `1 + erf(x)` does."""
        typical = quantile(ordinary_sizes(self._expected), 0.5)
        rounding, atol = typical * float(np.finfo(self._usual.dtype).eps), self._tolerance.atol
        limit = min(1000 * rounding, self._bounds.lenient.atol)
        return self._has_baseline and rounding / 2 <= atol < limit

    def _above_noise(self) -> Array | None:
        """An `atol` may be set so that rounding noise is ignored, as beside a spectrum's peaks."""
        if not self._given_atol or not len(sizes := ordinary_sizes(self._expected)):
            return None
        return magnitudes(self._expected) > min(self._given_atol / 20, float(sizes.max()) / 1e5)

    def _loose_cause(self) -> str:
        rtol, atol = self._tolerance.rtol, self._tolerance.atol
        if self._bounds.strict != self._tolerance:
            return (
                "Its values span many orders of magnitude, and the small ones were not exact in "
                f"the first result, so the tolerance is atol = {atol:.3g}. Set `atol` to the "
                "error that you accept."
            )
        return (
            f"The tolerance, rtol = {rtol:.3g} and atol = {atol:.3g}, is too large for these "
            "values. Lower it, or remove it to get the default."
        )
