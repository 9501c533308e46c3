"""Finds out, by calling the reference, what is expected of a function on one input."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from autotune.errors import StudyError
from autotune.model import Status
from autotune.targets.backend import Rejection
from autotune.targets.python import decoys
from autotune.targets.python.arguments import Arguments, Values, names_among
from autotune.targets.python.arrays import library_of
from autotune.targets.python.calling import Call, Caller, Variant
from autotune.targets.python.comparing import Standard, rtol_of
from autotune.targets.python.expectation import Compare, Expectation, Judge, as_one
from autotune.targets.python.snapshots import (
    DELETED,
    LAZY,
    OPAQUE,
    RESULT,
    Snapshot,
    changed_paths,
    root_of,
    snapshot,
)
from autotune.targets.python.table import PythonTable
from autotune.targets.python.trees import mapped

QUICK_S = 0.2
PATIENCE = 20
"""The reference may take this many times as long on a decoy as it did on the real input."""


@dataclass
class Learner:
    table: PythonTable
    caller: Caller
    arguments: Arguments
    reference: Variant
    baseline: Variant | None
    """None also if the baseline is the reference."""
    compare: Compare | None
    load_again: Callable[[], Callable[..., Any]]
    """Gives a copy of the reference that has never been called."""
    _expected: Expectation = field(default_factory=Expectation, init=False)

    def learn(self) -> Expectation:
        """Raises `Rejection` if the reference fails."""
        expected, table, names = self._expected, self.table, list(self.arguments.original)
        expected.scratch = names_among(table.scratch, names, "python.scratch")
        named = names_among(table.outputs, names, "python.outputs")
        first = self._call(self.reference, self.arguments.original)
        expected.control_s, kept = first.seconds, _copied(first)
        limit_s = 10 + PATIENCE * first.seconds
        self.reference = replace(self.reference, timeout_s=self.reference.timeout_s or limit_s)
        written = self._written(self.reference, first)
        if not (named or written or self.baseline or table.trusts_baseline) and "out" in names:
            named = ["out"] * bool(library_of(first.arguments["out"]))  # This is numpy's custom.
        expected.outputs = list(dict.fromkeys([*named, *written]))
        expected.is_returned = bool(named) and not written and first.result is not None
        is_written = first.result is None or _are_outputs(first, expected.outputs)
        expected.needs_result = not (expected.is_returned or (expected.outputs and is_written))
        self._record(kept, self._run_baseline(kept))
        self._find_poison()
        self._find_decoys()
        if not expected.outputs and not expected.scratch and first.seconds < QUICK_S:
            twice = self.caller.call(
                self.reference, self.arguments, self.arguments.original, times=2
            )
            expected.is_repeatable = not self._objection(twice)
        return expected

    def _call(self, variant: Variant, values: Values) -> Call:
        return self.caller.call(variant, self.arguments, values)

    def _written(self, variant: Variant, call: Call) -> list[str]:
        """The arguments that the function changes."""
        after = snapshot(call.arguments, copies=False)
        paths = changed_paths(self.arguments.before, after)
        donated = {root_of(path, call.arguments) for path in after if after[path].label == DELETED}
        self._expected.scratch += sorted(donated)
        # An output may hold the right values already, from a call that the user has made.
        for _, values in self._decoys(most=1):
            with suppress(Rejection):
                before = snapshot(self.arguments.load(values))
                after = snapshot(self._probe(values, variant).arguments, copies=False)
                paths += changed_paths(before, after)
        roots = {root_of(path, call.arguments) for path in paths}
        return [name for name in call.arguments if name in roots - set(self._expected.scratch)]

    def _run_baseline(self, reference: Call) -> Snapshot:
        """It shows the types and the rounding that are normal, and may show the outputs."""
        expected = self._expected
        if not self.baseline:
            return {}
        try:
            call = self._call(self.baseline, self.arguments.original)
        except Rejection:  # Its own trial will report that.
            return {}
        expected.control_s, kept = call.seconds, _copied(call)
        is_in_place = call.result is None or _are_outputs(call, list(call.arguments))
        if is_in_place and not expected.outputs and reference.result is not None:
            written = self._written(self.baseline, call)
            count = len(reference.result) if isinstance(reference.result, tuple) else 1
            if len(written) == count and (call.result is None or _are_outputs(call, written)):
                expected.outputs, expected.is_returned, expected.needs_result = written, True, False
        return _on_host(snapshot(expected.answer_of(kept), copies=False))

    def _record(self, reference: Call, baseline: Snapshot) -> None:
        expected, table = self._expected, self.table
        count = len(expected.outputs)
        returned = reference.result if isinstance(reference.result, tuple | list) else [None]
        if expected.is_returned and 1 < count != len(returned):
            raise StudyError(
                f"names {count} arguments, so the reference must write them or return as many",
                "python.outputs",
            )
        answer = expected.answer_of_reference(reference)
        expected.leaves = _on_host(snapshot(answer))
        expected.whole = as_one(answer) if self.compare else None
        self._require_comparable(expected.leaves)
        floats = {leaf.dtype for leaf in self.arguments.before.values() if rtol_of(leaf.dtype)}
        inputs, is_own = min(floats, key=rtol_of, default=""), table.trusts_baseline
        own = expected.leaves if is_own else baseline
        expected.standard = Standard(table.rtol, table.atol, inputs, own, is_own)

    def _require_comparable(self, leaves: Snapshot) -> None:
        key = "python.function" if self.table.trusts_baseline else "python.reference"
        for path, leaf in leaves.items():
            if leaf.label == LAZY:
                raise StudyError(
                    f"{path} is {leaf}, which {LAZY}, so its work would not be timed. Return the "
                    "finished values, as list(), .result() or .compute() gives them",
                    key,
                )
        if self.compare:
            return
        opaque = {path: f"{path} is {x}" for path, x in leaves.items() if x.label == OPAQUE}
        if all(leaf.value is None for leaf in leaves.values()):
            what = next(iter(opaque.values()), None)
            raise StudyError(
                f"{what or 'it returns no value and changes no argument'}, so there is nothing to "
                "check. Return what it computes, or judge the result with `compare`",
                key,
            )
        roots = dict.fromkeys([RESULT, *self._expected.outputs])
        for path in (path for path in opaque if root_of(path, roots) == RESULT):
            raise StudyError(
                f"{opaque[path]}, which {OPAQUE}, so a wrong one could win. Return the values "
                "that it holds, leave it out, or judge the result with `compare`",
                key,
            )

    def _find_poison(self) -> None:
        """An output is poisoned if the reference gives the very same answer then."""
        expected, before = self._expected, self.arguments.before
        for name in expected.outputs:
            paths = [
                path
                for path, leaf in expected.leaves.items()
                if path in before
                and before[path].dtype
                and root_of(path, {name: 0, path: 0}) == name
                if leaf.dtype and leaf.value.size and leaf.value.dtype.kind in "biufc"
                if leaf.value.shape == tuple(before[path].value.shape)
            ]
            known, expected.poisoned = expected.poisoned, [*expected.poisoned, *paths]
            try:
                call = self._probe(expected.start(self.arguments))
                now = _on_host(snapshot(expected.answer_of_reference(call), copies=False))
            except Rejection:
                now = {}
            if changed_paths(expected.leaves, now):
                expected.poisoned = known

    def _find_decoys(self) -> None:
        expected = self._expected
        for way, values in self._decoys():
            with suppress(Rejection):
                differs = bool(self._objection(self._probe(values)))
                if differs or not expected.way:
                    expected.way, expected.decoys_differ = way, differs
                if differs:
                    return
        if expected.way and self._is_new_copy_different():
            reason = "returns a remembered answer: a new copy of it answers other values otherwise"
            raise Rejection(Status.WRONG, reason, taints=True)

    def _is_new_copy_different(self) -> bool:
        """The reference has given every decoy the real input's answer, which may be right."""
        copy = replace(self.reference, key="a new copy", function=self.load_again())
        for _, values in list(self._decoys())[::-1]:
            with suppress(Rejection):
                return bool(self._objection(self._call(copy, values))) and not self._objection(
                    self._call(self.reference, values)
                )
        return False

    def _decoys(self, most: float = math.inf) -> Iterator[tuple[str, Values]]:
        """Small arguments get several of each way, since one may have the same answer by chance."""
        expected, original = self._expected, self.arguments.original
        constant = names_among(self.table.constant, list(original), "python.constant")
        start, found = expected.start(self.arguments), 0
        constant += [name for name in original if name in expected.poisoned]
        for group in (decoys.DATA_WAYS, [way for way in decoys.LAST_RESORTS for _ in range(3)]):
            for way in group:
                if found < most and (values := decoys.decoy(start, way, constant)):
                    found += 1
                    yield way, values
            if found:
                return

    def _probe(self, values: Values, variant: Variant | None = None) -> Call:
        # If the call ends the worker, its log is all that the user will see.
        print(decoys.NOTICE, file=sys.stderr)
        return self._call(variant or self.reference, values)

    def _objection(self, call: Call) -> str | None:
        judge = Judge(self._expected, self.compare)
        return judge.objection(self._expected.answer_of_reference(call))


def _copied(call: Call) -> Call:
    """The next call writes the arguments, and may reuse the result's memory."""

    def copied(path: str, value: Any) -> Any:
        library = library_of(value)
        return library.copy(value) if library and not library.is_deleted(value) else value

    arguments = Arguments.mapped(call.arguments, copied)
    return replace(call, result=mapped(RESULT, call.result, copied), arguments=arguments)


def _are_outputs(call: Call, names: list[str]) -> bool:
    """Whether the call returns nothing but these arguments themselves, as numpy's `out` does."""
    returned = call.result if type(call.result) is tuple else (call.result,)
    return all(any(one is call.arguments[name] for name in names) for one in returned)


def _on_host(leaves: Snapshot) -> Snapshot:
    return {path: leaf.on_host() for path, leaf in leaves.items()}
