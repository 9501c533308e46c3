"""The default check of one output: every element within a tolerance of the reference."""

from collections.abc import Iterator
from itertools import chain
from typing import Generic

import numpy as np

from autotune.targets.audit import check_warning
from autotune.targets.device import spoiling
from autotune.targets.device.buffers import output_marker, same_bits
from autotune.targets.device.checks import BufferT, Checker, ProbeT
from autotune.targets.device.data import Data
from autotune.targets.device.kept import kept
from autotune.targets.device.magnitudes import magnitudes, ordinary_sizes, quantile
from autotune.targets.device.table import KernelTable
from autotune.targets.device.tolerance import Array, Bounds, Tolerance


class OutputCheck(Generic[BufferT, ProbeT]):
    def __init__(
        self,
        checker: Checker[BufferT, ProbeT],
        table: KernelTable,
        data: Data,
        buffer: BufferT,
        expected: Array,
        *,
        has_baseline: bool,
    ) -> None:
        self._checker = checker
        self._table = table
        self._data = data
        self._buffer = buffer
        self._expected = expected
        self._has_baseline = has_baseline
        declared = table.buffers[buffer.name]
        self._given_rtol = table.rtol if declared.rtol is None else declared.rtol
        self._given_atol = table.atol if declared.atol is None else declared.atol
        self._bounds = Bounds.fit(expected, self._given_rtol, self._given_atol)
        self._stored = data.folder / f"tolerance-{table.outputs.index(buffer.name)}"
        self.is_settled = table.trusts_baseline or self._bounds.strict == self._bounds.lenient
        """Until it is, the tolerance is the lenient one, and waits to see a right result."""
        if self.is_settled:
            self._use(self._bounds.for_own_result(expected))
        elif self._stored.exists():
            self.settle()
        else:
            self._use(self._bounds.lenient)

    def settle(self) -> None:
        """Fixes the tolerance for the whole run, by a result in the buffer that has just passed."""

        def from_result() -> dict[str, Array]:
            fitted = self._bounds.for_result(self._buffer.read(), self._expected)
            return {"atol": np.array([fitted.atol])}

        atol = float(kept(self._stored, from_result)["atol"][0])
        self._use(Tolerance(self._bounds.strict.rtol, atol))
        self.is_settled = True

    def audit(self, subject: str, *, may_be_blank: bool) -> str | None:
        """Shows the device's own check spoiled results. Returns a warning if it passes one."""
        expected, matters = self._expected, self._above_noise()
        if may_be_blank and not np.isnan(expected).all():
            blanks: spoiling.Spoiled = iter(())
        else:
            blanks = chain(
                spoiling.unwritten(self._buffer.before_launch()), spoiling.blanks(expected)
            )
        cause = blank_cause(self._table, self._data, self._buffer.name) or self._loose_cause()
        errors = spoiling.small_error(expected, matters)
        if self._bounds.strict != self._tolerance and not self._is_baselines_rounding():
            errors = chain(errors, spoiling.small_values_lost(expected, matters))
        return check_warning(subject, blanks, self._accepts, cause) or check_warning(
            subject, errors, self._accepts, self._loose_cause()
        )

    def _use(self, tolerance: Tolerance) -> None:
        self._tolerance = tolerance
        self.probe = self._checker.equal(self._buffer, self._expected, tolerance)

    def _accepts(self, result: Array) -> bool:
        self._buffer.write(result)
        return not self._checker.failures([self.probe])

    def _is_baselines_rounding(self) -> bool:
        """Whether the baseline errs by the rounding of a typical value, as `1 + erf(x)` does."""
        typical = quantile(ordinary_sizes(self._expected), 0.5)
        rounding, atol = typical * float(np.finfo(self._expected.dtype).eps), self._tolerance.atol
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


def blank_cause(table: KernelTable, data: Data, name: str) -> str | None:
    """Says why an output's reference asks nothing of the kernel, if that is so."""
    expected = (data.expected or {}).get(name)
    if expected is None or expected.dtype.kind not in "biufc":
        return None
    source = "The baseline, which is the reference," if table.trusts_baseline else "The reference"
    before = data.inputs.get(name)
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
    if zeros := list(zero_inputs(table, data)):
        listed = " and ".join(f"`{input}`" for input in zeros)
        return f"{source} {what}, and there are only zeros in {listed}. Use another `fill`."
    return f"{source} {what}. Check it, the arguments and each input's `fill`."


def zero_inputs(table: KernelTable, data: Data) -> Iterator[str]:
    """A buffer that a kernel adds to rightly starts as zeros, so it counts only if it is alone."""
    inputs = [name for name in data.inputs if table.buffers[name].role == "input"]
    return (name for name in inputs or data.inputs if not data.inputs[name].any())
