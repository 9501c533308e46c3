"""What the reference shows about one input, and the judging of a call by that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autotune.errors import StudyError
from autotune.targets.python.arguments import Arguments, Values
from autotune.targets.python.arrays import library_of
from autotune.targets.python.calling import Call, users_traceback
from autotune.targets.python.comparing import Comparer, Standard, unfinished
from autotune.targets.python.snapshots import RESULT, Snapshot, snapshot

Compare = Callable[[Any, Any], object]


@dataclass
class Expectation:
    """One worker works this out, and the others read it from the work folder."""

    outputs: list[str] = field(default_factory=list)
    """The arguments that a call must leave as the reference does."""
    scratch: list[str] = field(default_factory=list)
    is_returned: bool = False
    """Whether the reference returns what the function is to write into its outputs."""
    leaves: Snapshot = field(default_factory=dict)
    """The result, and the outputs after the call, on the host."""
    needs_result: bool = True
    """False if the outputs say it all, so that a function may return them or None."""
    whole: Any = None
    """What `compare` gets as `expected`."""
    standard: Standard = field(default_factory=Standard)
    poisoned: list[str] = field(default_factory=list)
    """The arrays that the reference only writes. Each call finds wrong values in them."""
    way: str | None = None
    """How decoys are made, if they can be."""
    decoys_differ: bool = False
    """Whether the reference gives a decoy another answer."""
    is_repeatable: bool = False
    """Whether calls can follow each other with nothing restored between them."""
    control_s: float = 0.0
    """How long the baseline takes or, without one, the reference."""

    def answer_of(self, call: Call) -> dict[str, Any]:
        """What a call of the tuned function is judged by."""
        outputs = {name: call.arguments[name] for name in self.outputs}
        return {RESULT: call.result, **outputs} if self.needs_result else outputs

    def answer_of_reference(self, call: Call) -> dict[str, Any]:
        if not self.is_returned:
            return self.answer_of(call)
        returned = call.result if len(self.outputs) > 1 else [call.result]
        outputs = dict(zip(self.outputs, returned, strict=True))
        return {RESULT: call.result, **outputs} if self.needs_result else outputs

    def start(self, arguments: Arguments) -> Values:
        """The values that each checked call begins with."""

        def poison(path: str, array: Any) -> Any:
            library = library_of(array)
            if not library or path not in self.poisoned:
                return array
            return library.like(array, np.asarray(_unlike(self.leaves[path].host)))

        return arguments.mapped(arguments.original, poison) if self.poisoned else arguments.original


def _unlike(right: Any) -> Any:
    """It stays finite, and integers stay in their range, in case the reference does read it."""
    if right.dtype.kind == "b":
        return ~right
    if right.dtype.kind in "iu":
        low, high = right.min(), right.max()
        return np.where(right == high, low if low < high else high ^ 1, high)
    sizes = np.nan_to_num(abs(right), nan=0, posinf=0).astype(float)
    return np.where(right.real > 0, -1, 1) * (sizes / 2 + np.median(sizes) / 2 + 0.75)


def as_one(answer: Mapping[str, Any]) -> Any:
    """What `compare` gets: the result and the outputs, as a tuple if there are several."""
    values = tuple(answer.values())
    return values[0] if len(values) == 1 else values


class Judge:
    def __init__(self, expectation: Expectation, compare: Compare | None) -> None:
        self.expectation = expectation
        self.compare = compare
        self.comparer = Comparer(expectation.leaves, expectation.standard)

    def objection(self, answer: Mapping[str, Any], leaves: Snapshot | None = None) -> str | None:
        """Why the answer is not the expected one. `leaves` are its snapshot, if one was taken."""
        leaves = snapshot(answer, copies=False) if leaves is None else leaves
        if not self.compare:
            try:
                return self.comparer.difference(leaves)
            except (TypeError, ValueError, OverflowError) as error:
                return f"its result cannot be compared with the expected one: {error}"
        expected = self.expectation.leaves
        known = {"", *(leaf.special for leaf in expected.values())}
        for path, leaf in leaves.items():
            if leaf.special not in known:
                return unfinished(path, leaf, expected.get(path))
        if RESULT in leaves and leaves[RESULT].label and expected[RESULT].dtype:
            return f"{RESULT} is {leaves[RESULT]}, expected {expected[RESULT]}"
        return self.objection_of_compare(as_one(answer))

    def objection_of_compare(self, actual: Any) -> str | None:
        assert self.compare
        try:
            verdict: Any = self.compare(actual, self.expectation.whole)
        except Exception as error:  # A result may be too malformed to be read.
            lines = " ".join(str(error).split())
            return (
                f"`compare` raised {type(error).__name__}: {lines:.300}{users_traceback(error)[0]}"
            )
        if isinstance(verdict, str):
            return verdict or "`compare` returned empty text, which rejects as any text does"
        if not isinstance(verdict, bool) and getattr(verdict, "shape", None) != ():
            how = (
                "end it with `return True`" if verdict is None else "reduce an array with `.all()`"
            )
            raise StudyError(
                f"must return True, False or the reason as text; {how}", "python.compare"
            )
        return None if verdict else "`compare` returned False"
