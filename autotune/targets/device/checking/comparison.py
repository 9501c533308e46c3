"""A study's own `compare` function, and whether it can fail."""

from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from itertools import chain
from typing import Any

import numpy as np

from autotune.errors import AutotuneError, StudyError
from autotune.targets import functions
from autotune.targets.audit import check_warning
from autotune.targets.device.buffers.data import Data, offered_to_judge
from autotune.targets.device.buffers.guarded import same_bits
from autotune.targets.device.checking import spoiling
from autotune.targets.device.checking.blank import blank_cause
from autotune.targets.device.checking.tolerance import Array


class Comparison:
    def __init__(self, data: Data) -> None:
        table = data.source.table
        assert table.compare
        self._function = table.compare
        self._folder = data.source.assignment.folder
        self._table = table
        self._data = data
        offered = offered_to_judge(
            data.source, table.compare, f"{table.key}.compare", ("actual", "expected")
        )
        self._offered = offered | {"expected": data.expected}
        self.read: set[str] = set()
        """The outputs that the function has looked at before passing a result."""

    def objection(self, outputs: Mapping[str, Array]) -> str | None:
        """The reason why the function rejects the outputs, if it does."""
        key = f"{self._table.key}.compare"
        actual = _Outputs(outputs)
        offered = {**self._offered, "actual": actual}
        verdict = functions.call(self._function, self._folder, key, offered)
        if isinstance(verdict, str):
            return (
                verdict or f"{self._function} returned empty text, which rejects as any text does"
            )
        if not isinstance(verdict, bool | np.bool_):
            raise StudyError(
                f"must return True, False or the reason as text, but {_mistake(verdict)}", key
            )
        if not verdict:
            return f"{self._function} returned False"
        self.read |= actual.read
        return None

    def audit(
        self, subject: str, name: str, right: Mapping[str, Array], before_launch: Array | None
    ) -> str | None:
        """Spoils one output of a result that has passed. Returns a warning if it still passes."""

        def accepts(spoiled: Array) -> bool:
            # The function gets copies, since it may sort them in place.
            outputs = {other: values.copy() for other, values in right.items()} | {name: spoiled}
            try:
                return self.objection(outputs) is None
            except AutotuneError:
                return False

        # A list with a count beside it leaves the rest of its buffer unwritten, or as padding.
        own = right[name]
        if before_launch is None or before_launch.shape != own.shape:
            matters = np.ones(own.size, bool)
        else:
            matters = ~same_bits(own, before_launch)
        expected = (self._data.expected or {}).get(name)
        if expected is not None and expected.dtype.kind in "biufc":
            matters[expected.size :] = False
            if expected.size == own.size:
                matters &= expected.ravel() != 0
        spoiled = chain(
            spoiling.unwritten(before_launch),
            spoiling.blanks(own),
            spoiling.small_error(own, matters),
        )
        cause = blank_cause(self._data, name) or (
            f"Make {self._function} return False for that. It must look at every element, and "
            "must not let NaN pass, since an element that was never written is NaN."
        )
        return check_warning(subject, spoiled, accepts, cause)


class _Outputs(dict[str, Array]):
    """The dict that a function gets as `actual`. It notes which outputs are taken from it."""

    def __init__(self, outputs: Mapping[str, Array]) -> None:
        super().__init__(outputs)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Array:
        self.read.add(name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        # With this, `dict(actual)` and `**actual` go through `__getitem__` too.
        return super().__iter__()

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().get(name, default)

    def pop(self, name: str, *default: Any) -> Any:
        self.read.add(name)
        return super().pop(name, *default)

    def values(self) -> Any:
        return ValuesView(self)

    def items(self) -> Any:
        return ItemsView(self)


def _mistake(verdict: object) -> str:
    if verdict is None:
        return "returned None; end it with `return True`"
    if isinstance(verdict, np.ndarray):
        return "returned an array; reduce it with `.all()`"
    return f"returned {verdict!r:.60}"
